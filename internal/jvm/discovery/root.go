package discovery

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// OpenInRoot opens a file as the process would: no link and no ".." leads out of its root. Like OpenStored, it
// opens only regular files with stored contents. The caller closes the file.
func (p *Process) OpenInRoot(path string) (*os.File, error) {
	root, err := p.openRoot()
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return openStored(int(root.Fd()), path, unix.RESOLVE_IN_ROOT)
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

// OpenStored opens a file of our own root whose name a process has had a say in. It refuses devices, pipes and the
// kernel's own files, since opening or reading those can block or have effects.
func OpenStored(path string) (*os.File, error) { return openStored(unix.AT_FDCWD, path, 0) }

var kernelFileSystems = []int64{
	unix.PROC_SUPER_MAGIC, unix.SYSFS_MAGIC, unix.DEBUGFS_MAGIC, unix.TRACEFS_MAGIC, unix.SECURITYFS_MAGIC, unix.EFIVARFS_MAGIC,
}

func openStored(dir int, path string, resolve uint64) (*os.File, error) {
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: resolve | unix.RESOLVE_NO_MAGICLINKS}
	fd, err := unix.Openat2(dir, path, &how)
	// A rename or a mount anywhere on the host makes the kernel doubt a "..".
	for tries := 1; errors.Is(err, unix.EAGAIN) && tries < maxOpenAttempts; tries++ {
		fd, err = unix.Openat2(dir, path, &how)
	}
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
