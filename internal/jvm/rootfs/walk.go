package rootfs

import (
	"path"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// node is an O_PATH handle, whose opening calls no driver.
type node struct {
	fd   int
	stat unix.Statx_t
}

func (n *node) is(kind uint16) bool { return n.stat.Mode&unix.S_IFMT == kind }
func (n *node) mount() mountID      { return mountID(n.stat.Mnt_id) }
func (n *node) path() string        { return "/proc/self/fd/" + strconv.Itoa(n.fd) }

// walk resolves a path one name at a time. The kernel could keep it in the root, but would check our rights
// and not the process's, and would ask a FUSE server for a name before we knew that there is one.
type walk struct {
	*FS
	// trail holds the folders from the root to the current one. ".." goes back along it, and so never leaves the root.
	trail []*node
}

func (w *walk) here() *node { return w.trail[len(w.trail)-1] }

func (w *walk) retreat(length int) {
	for _, n := range w.trail[length:] {
		_ = unix.Close(n.fd) // It was not written.
	}
	w.trail = w.trail[:length]
}

func (w *walk) follow(rest string) (*node, error) {
	root, err := unix.FcntlInt(w.root.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err := w.advance(root, err); err != nil {
		return nil, err
	}
	for links := 0; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		if name == "" {
			continue
		}
		if err := w.step(name); err != nil {
			return nil, err
		}
		if !w.here().is(unix.S_IFLNK) {
			continue
		}
		links++
		if links > maxLinks {
			return nil, unix.ELOOP
		}
		var buffer [unix.PathMax]byte
		length, err := unix.Readlinkat(w.here().fd, "", buffer[:])
		if err != nil {
			return nil, err
		}
		w.retreat(len(w.trail) - 1)
		rest = string(buffer[:length]) + "/" + rest
		if path.IsAbs(rest) {
			w.retreat(1)
		}
	}
	return w.here(), nil
}

func (w *walk) step(name string) error {
	w.lookups++
	switch {
	case w.lookups > maxLookups:
		return errTooMany
	case len(w.trail) > maxDepth:
		return unix.ENAMETOOLONG
	case !w.here().is(unix.S_IFDIR):
		return unix.ENOTDIR
	case !w.user.may(unix.X_OK, w.here()):
		return errForbidden
	case name == ".":
		return nil
	case name == "..":
		w.retreat(max(len(w.trail)-1, 1))
		return nil
	}
	return w.advance(unix.Openat(w.here().fd, name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0))
}

// advance takes a handle that was just opened.
func (w *walk) advance(fd int, err error) error {
	if err != nil {
		return err
	}
	n := &node{fd: fd}
	w.trail = append(w.trail, n)
	// AT_STATX_DONT_SYNC avoids contacting a file server, which statfs would do.
	const wanted = unix.STATX_TYPE | unix.STATX_MODE | unix.STATX_UID | unix.STATX_GID | unix.STATX_MNT_ID
	if err := unix.Statx(fd, "", unix.AT_EMPTY_PATH|unix.AT_SYMLINK_NOFOLLOW|unix.AT_STATX_DONT_SYNC, wanted, &n.stat); err != nil {
		return err
	}
	if n.stat.Mask&wanted != wanted || w.local[n.mount()] == "" {
		return errNotLocal
	}
	return nil
}
