package store

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/jvmtap/jvmtap/internal/store/deflate"
	"github.com/jvmtap/jvmtap/internal/store/dirlist"
)

// blockBytes is a file system's unit of allocation.
const blockBytes = 4096

func onDisk(size int64) int64 { return (size + blockBytes - 1) / blockBytes * blockBytes }

// Written is the space that this Dir's writes have taken so far, in bytes.
func (d *Dir) Written() int64 { return d.written.Load() }

// Prune deletes the files that a Dir wrote before the cutoff, and the folders that this empties.
// It carries on after an error and returns the first.
func (d *Dir) Prune(ctx context.Context, cutoff time.Time) error {
	return d.sweep(ctx, cutoff, func(info fs.FileInfo) bool { return info.ModTime().Before(cutoff) })
}

// Shrink deletes the oldest files if together they take more than limit bytes, until a tenth of the limit is free. It
// returns the size that is left, and the time before which files were deleted, if any were.
func (d *Dir) Shrink(ctx context.Context, limit int64) (size int64, since time.Time, err error) {
	type usage struct{ written, size int64 }
	var files []usage
	err = d.sweep(ctx, time.Time{}, func(info fs.FileInfo) bool {
		files, size = append(files, usage{info.ModTime().UnixNano(), onDisk(info.Size())}), size+onDisk(info.Size())
		return false
	})
	if size <= limit {
		return size, since, err
	}
	slices.SortFunc(files, func(a, b usage) int { return cmp.Compare(a.written, b.written) })
	var cutoff int64
	for _, f := range files {
		if size <= limit-limit/10 && f.written >= cutoff {
			break
		}
		size, cutoff = size-f.size, f.written+1
	}
	since = time.Unix(0, cutoff)
	return size, since, cmp.Or(err, d.Prune(ctx, since))
}

// sweep deletes each file that has a name of ours and for which expired returns true, and the profiles without samples
// from before the cutoff.
func (d *Dir) sweep(ctx context.Context, cutoff time.Time, expired func(fs.FileInfo) bool) error {
	root, err := d.open()
	if err != nil {
		return err
	}
	defer root.Close()
	var first error
	for service, err := range serviceFolders(root) {
		if err != nil {
			return err
		}
		deleted, err := d.trimEmpties(root, service, cutoff)
		first = cmp.Or(first, err)
		for _, folder := range []string{filepath.Join(service, timelineFolder), service} {
			count, err := sweepFolder(ctx, root, folder, expired)
			first, deleted = cmp.Or(first, err), deleted || count > 0
			if deleted {
				d.mu.Lock()
				_ = root.Remove(folder) // Fails unless the folder is empty.
				d.mu.Unlock()
			}
		}
	}
	return first
}

func sweepFolder(ctx context.Context, root *os.Root, name string, expired func(fs.FileInfo) bool) (deleted int, first error) {
	folder, err := root.OpenRoot(name)
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) {
		return 0, nil // Somebody else's, such as lost+found, or a service without a timeline.
	} else if err != nil {
		return 0, err
	}
	defer folder.Close()
	for base, err := range dirlist.Names(folder, ".") {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return deleted, err
		}
		_, isProfile := ParseName(base)
		if !isProfile && !strings.HasPrefix(base, tempPrefix) && (filepath.Base(name) != timelineFolder || !isTimelineName(base)) {
			continue
		}
		info, err := folder.Lstat(base)
		if err != nil || !info.Mode().IsRegular() || !expired(info) || isProfile && !isSigned(folder, base) {
			continue
		}
		if err := folder.Remove(base); !errors.Is(err, fs.ErrNotExist) {
			first, deleted = cmp.Or(first, err), deleted+1
		}
	}
	return deleted, first
}

func isSigned(folder *os.Root, name string) bool {
	file, err := folder.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	return deflate.IsSigned(file)
}
