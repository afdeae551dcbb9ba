package discovery

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// maxOpenAttempts limits the retries for a mapping that keeps changing, as it does during dlopen.
const maxOpenAttempts = 8

// OpenMapped opens the very file that a mapping shows, even if it was deleted or replaced or lies in
// another mount namespace. It opens only regular files. The caller closes the file.
// It needs CAP_CHECKPOINT_RESTORE or CAP_SYS_ADMIN.
func (p *Process) OpenMapped(m Mapping) (*os.File, error) {
	if m.File == (FileID{}) {
		return nil, fmt.Errorf("process %d: %q has no file", p.Resource.PID, m.Path)
	}
	var handle *os.File
	err := p.withThread(func(t thread) (err error) {
		if handle != nil {
			handle.Close() // From a thread that exited meanwhile.
		}
		handle, err = t.locate(m)
		return err
	})
	if handle != nil {
		defer handle.Close()
	}
	if !p.running() {
		err = ErrNoProcess
	}
	var file *os.File
	if err == nil {
		file, err = reopenRegular(handle, m.Path)
	}
	if err != nil {
		return nil, explain(p.Resource.PID, fmt.Errorf("mapped file %q: %w", m.Path, err))
	}
	return file, nil
}

// locate returns an O_PATH handle on the mapping's file, which calls no driver and never blocks.
// map_files wants the exact range, which may since have been split, or given to another file.
func (t thread) locate(m Mapping) (*os.File, error) {
	for range maxOpenAttempts {
		handle, err := t.open(fmt.Sprintf("map_files/%x-%x", uint64(m.Start), uint64(m.End)), unix.O_PATH)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if handle != nil && isFile(handle, m.File) {
			return handle, nil
		}
		now, err := t.mappings()
		// Where stat and maps number files differently, only maps can confirm the file.
		if handle != nil && slices.Contains(now, m) {
			return handle, nil
		}
		if handle != nil {
			handle.Close()
		}
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(now, func(part Mapping) bool {
			return part.File == m.File && part.Start < m.End && m.Start < part.End
		})
		if i < 0 {
			break
		}
		m = now[i]
	}
	return nil, ErrUnmapped
}

func isFile(handle *os.File, id FileID) bool {
	var stat unix.Stat_t
	return unix.Fstat(int(handle.Fd()), &stat) == nil && FileID{Device: stat.Dev, Inode: stat.Ino} == id
}

func reopenRegular(handle *os.File, name string) (*os.File, error) {
	info, err := handle.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New("not a regular file")
	}
	// O_NONBLOCK: do not wait for the holder of a lease.
	fd, err := unix.Open(fmt.Sprintf("/proc/self/fd/%d", handle.Fd()), unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), name), nil
}
