package discovery

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/jvmtap/jvmtap/internal/jvm/rootfs"
)

// OpenInRoot opens a regular file as the process could, by the rules of package rootfs. The caller closes it.
func (p *Process) OpenInRoot(path string) (opened *os.File, err error) {
	err = p.withThread(func(t thread) (err error) {
		if opened != nil {
			opened.Close() // From a thread that exited meanwhile.
		}
		opened, err = rootfs.Read(t.id, func(files *rootfs.FS) (*os.File, error) {
			file, err := files.Open(path)
			opened, _ := file.(*os.File) // It is nil after an error.
			return opened, err
		})
		return err
	})
	if err != nil && opened != nil {
		opened.Close()
	}
	return opened, err
}

// PathInRoot returns a mapping's path as the process knows it. The kernel shows us a chroot's files with the
// chroot's own path before them.
func (p *Process) PathInRoot(m Mapping) string {
	root, err := p.openRoot()
	if err != nil {
		return m.Path
	}
	defer root.Close()
	prefix, _ := os.Readlink(fmt.Sprintf("/proc/self/fd/%d", root.Fd())) // An empty prefix cuts nothing.
	if rest, ok := strings.CutPrefix(m.Path, prefix+"/"); ok {
		return "/" + rest
	}
	return m.Path
}

func (p *Process) openRoot() (root *os.File, err error) {
	err = p.withThread(func(t thread) (err error) {
		if root != nil {
			root.Close() // From a thread that exited meanwhile.
		}
		root, err = t.open("root", unix.O_PATH|unix.O_DIRECTORY)
		return err
	})
	if err != nil && root != nil {
		root.Close()
	}
	return root, err
}

var kernelFileSystems = []int64{
	unix.PROC_SUPER_MAGIC, unix.SYSFS_MAGIC, unix.DEBUGFS_MAGIC, unix.TRACEFS_MAGIC, unix.SECURITYFS_MAGIC, unix.EFIVARFS_MAGIC,
}

// OpenStored opens a file in our own root whose name a process could influence. It refuses devices, pipes and the
// kernel's own files, since opening or reading those can block or have side effects.
func OpenStored(path string) (*os.File, error) {
	fd, err := openWithoutMagicLinks(path)
	if err != nil {
		return nil, err
	}
	handle := os.NewFile(uintptr(fd), path)
	defer handle.Close()
	var stat unix.Stat_t
	var system unix.Statfs_t
	if err := errors.Join(unix.Fstat(fd, &stat), unix.Fstatfs(fd, &system)); err != nil {
		return nil, err
	}
	// Nearly all of the kernel's other files claim to be empty.
	if stat.Size == 0 || slices.Contains(kernelFileSystems, system.Type) {
		return nil, errors.New("not a regular file with contents")
	}
	return reopenRegular(handle, path)
}

// openWithoutMagicLinks returns an O_PATH descriptor. It reads each link as text, so that none of /proc leads out of our root.
// openat2 can do that too, but systemd denies it to a service with DynamicUser.
func openWithoutMagicLinks(path string) (int, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		return 0, err
	}
	start := "."
	if filepath.IsAbs(resolved) {
		start = "/"
	}
	// With O_NOFOLLOW, a link that has appeared since is a dead end.
	const flags = unix.O_PATH | unix.O_NOFOLLOW | unix.O_CLOEXEC
	fd, err := unix.Open(start, flags, 0)
	for name := range strings.SplitSeq(strings.TrimPrefix(resolved, "/"), "/") {
		if err != nil {
			break
		}
		folder := fd
		fd, err = unix.Openat(folder, name, flags, 0)
		_ = unix.Close(folder) // It was not written.
	}
	return fd, err
}

// HoldFiles keeps the process's files readable beyond its end.
func (p *Process) HoldFiles() (held *rootfs.Held, err error) {
	err = p.withThread(func(t thread) (err error) {
		if held != nil {
			held.Close() // From a thread that exited meanwhile.
		}
		held, err = rootfs.Hold(t.id)
		return err
	})
	if err != nil && held != nil {
		held.Close()
		return nil, err
	}
	return held, err
}
