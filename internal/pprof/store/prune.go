package store

import (
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"strings"
	"syscall"
	"time"
)

// Entries yields a folder's entries, unsorted, without holding them all in memory.
func Entries(root *os.Root, folder string) iter.Seq2[fs.DirEntry, error] {
	return func(yield func(fs.DirEntry, error) bool) {
		// A FIFO in the folder's place must not block.
		dir, err := root.OpenFile(folder, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if err != nil {
			yield(nil, err)
			return
		}
		defer dir.Close()
		for err == nil {
			var batch []fs.DirEntry
			batch, err = dir.ReadDir(256)
			for _, entry := range batch {
				if !yield(entry, nil) {
					return
				}
			}
		}
		if !errors.Is(err, io.EOF) {
			yield(nil, err)
		}
	}
}

// Prune deletes the files that a Dir wrote before the cutoff, and the folders that this empties.
// It carries on after an error and returns the first.
func (d *Dir) Prune(ctx context.Context, cutoff time.Time) error {
	root, err := d.open()
	if err != nil {
		return err
	}
	defer root.Close()
	var first error
	for entry, err := range Entries(root, ".") {
		if err == nil && entry.IsDir() {
			err = d.pruneFolder(ctx, root, entry.Name(), cutoff)
		}
		first = cmp.Or(first, err)
	}
	return first
}

func (d *Dir) pruneFolder(ctx context.Context, root *os.Root, name string, cutoff time.Time) error {
	folder, err := root.OpenRoot(name)
	if errors.Is(err, fs.ErrPermission) {
		return nil // Somebody else's, such as lost+found.
	} else if err != nil {
		return err
	}
	defer folder.Close()
	var first error
	deleted := false
	for entry, err := range Entries(folder, ".") {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		info, err := entry.Info()
		if err == nil && info.Mode().IsRegular() && info.ModTime().Before(cutoff) && isOurs(folder, entry.Name()) {
			first, deleted = cmp.Or(first, folder.Remove(entry.Name())), true
		}
	}
	if deleted {
		d.mu.Lock()
		defer d.mu.Unlock()
		_ = root.Remove(name) // Fails unless the folder is empty.
	}
	return first
}

func isOurs(folder *os.Root, name string) bool {
	if strings.HasPrefix(name, tempPrefix) {
		return true
	}
	if _, ok := ParseName(name); !ok {
		return false
	}
	file, err := folder.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	reader, err := gzip.NewReader(file)
	return err == nil && reader.Comment == signature
}
