package discovery

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/jvmtap/jvmtap/internal/model"
)

const (
	maxAuxvBytes = 4096
	// maxThreadsTried bounds the search for a live thread once the leader has exited.
	maxThreadsTried = 16
)

// checkProc fails unless /proc shows our own PID namespace, where we have exactly one PID.
func checkProc() error {
	self, err := procfs.Self()
	if errors.Is(err, fs.ErrNotExist) {
		return ErrForeignProc
	}
	if err != nil {
		return fmt.Errorf("reading /proc: %w", err)
	}
	status, err := self.NewStatus()
	if err != nil {
		return fmt.Errorf("reading /proc: %w", err)
	}
	if len(status.NSpids) > 1 {
		return ErrForeignProc
	}
	return nil
}

func readStat(pid model.PID) (procfs.ProcStat, error) {
	proc, err := procfs.NewProc(int(pid))
	if err != nil {
		return procfs.ProcStat{}, err
	}
	return proc.Stat()
}

// procDir is an open /proc/PID directory. Once its task is reaped, nothing can be opened through it, even if the PID is
// reused.
type procDir struct{ *os.File }

func openProcDir(pid model.PID) (procDir, error) {
	file, err := os.Open("/proc/" + strconv.Itoa(int(pid)))
	return procDir{file}, err
}

// at runs a system call on a name in the directory, and keeps Close from freeing the descriptor meanwhile.
func (d procDir) at(name string, call func(dirfd int) error) error {
	conn, err := d.SyscallConn()
	if err != nil {
		return err
	}
	if conn.Control(func(fd uintptr) { err = call(int(fd)) }) != nil {
		return ErrNoProcess
	}
	if err != nil {
		return &fs.PathError{Op: "open", Path: d.Name() + "/" + name, Err: err}
	}
	return nil
}

func (d procDir) open(name string, flags int) (file *os.File, err error) {
	err = d.at(name, func(dirfd int) error {
		fd, err := unix.Openat(dirfd, name, flags|unix.O_CLOEXEC, 0)
		if err == nil {
			file = os.NewFile(uintptr(fd), d.Name()+"/"+name)
		}
		return err
	})
	return file, err
}

func (d procDir) has(name string) bool {
	return !isGone(d.at(name, func(dirfd int) error { return unix.Fstatat(dirfd, name, new(unix.Stat_t), 0) }))
}

// read returns the first limit bytes of a file.
func (d procDir) read(name string, limit int64) ([]byte, error) {
	file, err := d.open(name, unix.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit))
}

// executable fails with fs.ErrNotExist for a task without an address space.
func (d procDir) executable() (path string, err error) {
	err = d.at("exe", func(dirfd int) error {
		var buffer [unix.PathMax]byte
		n, err := unix.Readlinkat(dirfd, "exe", buffer[:])
		if err == nil {
			path = strings.TrimSuffix(string(buffer[:n]), deletedSuffix)
		}
		return err
	})
	return path, err
}

// thread is a task through which /proc shows the address space of its process.
type thread struct {
	procDir
	id model.PID
}

// withThread calls read with the thread-group leader. A leader that has exited shows no memory, mappings or command
// line, so another thread is used instead. read is called again if its thread exits during the call.
func (p *Process) withThread(read func(thread) error) error {
	if exited, err := tryThread(thread{p.dir, p.Resource.PID}, read); !exited {
		return err
	}
	tasks, err := p.dir.open("task", unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	defer tasks.Close()
	names, _ := tasks.Readdirnames(maxThreadsTried) // No names: no process.
	for _, name := range names {
		id, err := strconv.ParseInt(name, 10, 32)
		if err != nil {
			return err
		}
		// /proc/TID has map_files, which /proc/PID/task/TID lacks.
		dir, err := openProcDir(model.PID(id))
		if err != nil {
			continue
		}
		exited := !p.dir.has("task/" + name)
		if !exited {
			exited, err = tryThread(thread{dir, model.PID(id)}, read)
		}
		dir.Close()
		if !exited {
			return err
		}
	}
	return ErrNoProcess
}

func tryThread(t thread, read func(thread) error) (exited bool, err error) {
	if _, err := t.executable(); err != nil {
		return isGone(err), err
	}
	err = read(t)
	_, after := t.executable()
	return isGone(after), err
}
