package store

import (
	"io/fs"
	"os"
	"strings"

	"github.com/jvmtap/jvmtap/internal/store/dirlist"
)

// Profiles name a program's methods, threads and requests, so only their owner may read them.
const (
	fileMode   fs.FileMode = 0o600
	folderMode fs.FileMode = 0o700
)

// TokenFile is the file in a directory that holds its viewer's token.
const TokenFile = ".viewer-token"

// tidy deletes the partial files that a killed writer left, and makes private what an earlier release left readable.
// The directory may be one that holds other things, such as a home: a folder's mode changes only if it has profiles
// and nothing that is not ours. It does what it can, since other users' files cannot be changed.
func tidy(root *os.Root) {
	services, shared := 0, false
	for name, err := range dirlist.Names(root, ".") {
		switch {
		case err != nil:
			return
		case strings.HasPrefix(name, tempPrefix):
			_ = root.Remove(name)
		case name == TokenFile:
		case tidyFolder(root, name):
			services++
		default:
			shared = true
		}
	}
	if services > 0 && !shared {
		makePrivate(root, ".")
	}
}

// tidyFolder tidies a service's folder or its timeline, and reports whether that is ours.
func tidyFolder(root *os.Root, name string) bool {
	info, err := root.Lstat(name)
	if err != nil || !info.IsDir() {
		return false
	}
	folder, err := root.OpenRoot(name)
	if err != nil {
		return false
	}
	defer folder.Close()
	exposed, ours, shared := info.Mode().Perm()&^folderMode != 0, false, false
	for base, err := range dirlist.Names(folder, ".") {
		_, isProfile := ParseName(base)
		switch {
		case err != nil:
			return false
		case strings.HasPrefix(base, tempPrefix):
			_ = folder.Remove(base)
		case base == timelineFolder && name != timelineFolder:
			ours = tidyFolder(folder, base) || ours
		case isProfile || name == timelineFolder && isTimelineName(base):
			ours = true
			if exposed {
				makePrivate(folder, base)
			}
		case exposed && strings.HasSuffix(base, extension) && isSigned(folder, base):
			makePrivate(folder, base) // A profile that was renamed, to keep it.
		default:
			shared = shared || exposed
		}
	}
	if ours && !shared {
		makePrivate(root, name)
	}
	return ours && !shared
}

// makePrivate takes away the rights of the group and of others. It follows no symbolic link.
func makePrivate(root *os.Root, name string) {
	if info, err := root.Lstat(name); err == nil && (info.IsDir() || info.Mode().IsRegular()) && info.Mode().Perm()&^folderMode != 0 {
		_ = root.Chmod(name, info.Mode().Perm()&folderMode)
	}
}
