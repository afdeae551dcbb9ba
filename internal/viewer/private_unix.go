//go:build unix

package viewer

import (
	"io/fs"
	"os"
	"syscall"
)

// isPrivate reports whether a file is ours, and no other user may read or write it.
func isPrivate(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Geteuid() && info.Mode().Perm()&0o077 == 0
}
