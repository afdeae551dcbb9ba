// Package dirlist lists folders that may be very large, and may change meanwhile.
package dirlist

import (
	"errors"
	"io"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// Names yields a folder's entries, unsorted, without holding them all in memory.
func Names(root *os.Root, folder string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		// A FIFO in the folder's place must not block.
		dir, err := root.OpenFile(folder, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if err != nil {
			yield("", err)
			return
		}
		defer dir.Close()
		for err == nil {
			var batch []string
			batch, err = dir.Readdirnames(256)
			for _, name := range batch {
				if !yield(name, nil) {
					return
				}
			}
		}
		if !errors.Is(err, io.EOF) {
			yield("", err)
		}
	}
}

// IsSettled reports whether any later change of a folder will get another time than this one.
func IsSettled(changed time.Time) bool {
	tick := 50 * time.Millisecond
	if changed.Nanosecond() == 0 {
		tick = 2 * time.Second // Some file systems count no finer.
	}
	return time.Since(changed) > tick
}

// CommonParent returns the innermost folder that all paths are in, with a separator at its end.
func CommonParent(paths []string) string {
	if len(paths) == 0 {
		return ""
	}
	parent, _ := filepath.Split(paths[0])
	for _, path := range paths {
		for !strings.HasPrefix(path, parent) {
			parent, _ = filepath.Split(parent[:len(parent)-1])
		}
	}
	return parent
}
