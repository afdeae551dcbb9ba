// Package rootfs opens files by the paths that an untrusted process would use. It stays inside the process's root,
// opens only what the process's user may read, and does not wait for a file system that someone else serves.
package rootfs

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jvmtap/jvmtap/internal/model"
)

const (
	// maxLookups bounds the names that one FS looks up, in all of its paths.
	maxLookups = 1 << 15
	maxDepth   = 64
	// maxLinks is the kernel's limit for one path.
	maxLinks     = 40
	maxProcBytes = 2 << 20
	patience     = 5 * time.Second
)

var (
	errNotLocal   = errors.New("it is not on a local file system")
	errNotRegular = errors.New("not a regular file")
	errForbidden  = errors.New("the JVM's user may not read it")
	errTooMany    = fmt.Errorf("more than %d names were looked up", maxLookups)
	errNoFolder   = errors.New("the JVM's working directory is outside of its root")
)

// FS is the files of one process. It is not safe for concurrent use.
type FS struct {
	root *os.File
	// workdir is inside root, or empty.
	workdir string
	user    user
	mounts  []Mount
	// local holds the ids of the mounts that may be entered, with their types.
	local   map[mountID]string
	lookups int
}

// Read calls read with the files of a process, and times out after a few seconds. read may then still be running, so it
// must change nothing but its result. The process is found by PID, so the caller must check afterwards that the PID was
// not reused.
func Read[T any](pid model.PID, read func(*FS) (T, error)) (T, error) {
	f, err := open("/proc/" + strconv.Itoa(int(pid)))
	if err != nil {
		var none T
		return none, err
	}
	return guarded(&readers, f.user.id, patience, func() (T, error) { return read(f) }, func() { _ = f.root.Close() })
}

func open(proc string) (*FS, error) {
	user, userErr := readUser(proc)
	mounts, mountsErr := readMounts(proc)
	rootPath, rootErr := os.Readlink(proc + "/root")
	workdir, workdirErr := os.Readlink(proc + "/cwd")
	if err := errors.Join(userErr, mountsErr, rootErr, workdirErr); err != nil {
		return nil, err
	}
	f := &FS{user: user, mounts: mounts, local: map[mountID]string{}}
	if inside, ok := strings.CutPrefix(workdir+"/", strings.TrimSuffix(rootPath, "/")+"/"); ok {
		f.workdir = "/" + inside
	}
	if rootPath != "/" {
		// After chroot a process's table lacks the mount that its root lies in. Ours may have it.
		ours, _ := readMounts("/proc/self")
		mounts = append(ours, mounts...)
	}
	for _, mount := range mounts {
		if localTypes[mount.Type] {
			f.local[mount.id] = mount.Type
		}
	}
	root, err := unix.Open(proc+"/root", unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: proc + "/root", Err: err}
	}
	f.root = os.NewFile(uintptr(root), "root")
	return f, nil
}

func readProc(file string) (string, error) {
	f, err := os.Open(file)
	if err != nil {
		return "", err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, maxProcBytes))
	return string(text), err
}

// Open opens a regular file or a directory. The name is absolute, or relative to the process's working directory.
// The file is an *os.File.
func (f *FS) Open(name string) (fs.File, error) {
	file, err := f.open(name)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return file, nil
}

func (f *FS) open(name string) (*os.File, error) {
	switch {
	case len(name) >= unix.PathMax:
		return nil, unix.ENAMETOOLONG
	case path.IsAbs(name):
	case f.workdir == "":
		return nil, errNoFolder
	default:
		name = f.workdir + name
	}
	w := walk{FS: f}
	defer w.retreat(0)
	last, err := w.follow(name)
	switch {
	case err != nil:
		return nil, err
	// Reading sysfs calls drivers. It is only the way to the cgroups.
	case !last.is(unix.S_IFREG) && !last.is(unix.S_IFDIR), f.local[last.mount()] == "sysfs":
		return nil, errNotRegular
	case !f.user.may(unix.R_OK, last):
		return nil, errForbidden
	}
	// O_NONBLOCK: do not wait for the holder of a lease.
	fd, err := unix.Open(last.path(), unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), name), nil
}
