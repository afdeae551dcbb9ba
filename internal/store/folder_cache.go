package store

import (
	"path/filepath"
	"sync"
	"time"

	"github.com/jvmtap/jvmtap/internal/bounded"
)

const (
	maxCachedFolders     = 1000
	maxCachedFolderBytes = 16 << 20
	storedFileBytes      = 160
)

// storedFile is a profile in a service's folder. path is relative to the root.
type storedFile struct {
	Name
	path string
}

// folderCache keeps the names in folders until those change, since a page asks several questions at once and then polls.
type folderCache struct {
	// mu makes a second reader wait for the first one's listing.
	mu      sync.Mutex
	folders *bounded.Cache[string, listedFolder]
}

type listedFolder struct {
	changed time.Time
	files   []storedFile
}

func newFolderCache() *folderCache {
	size := func(l listedFolder) int { return storedFileBytes * len(l.files) }
	return &folderCache{folders: bounded.NewSized[string](maxCachedFolders, maxCachedFolderBytes, size)}
}

// each visits a folder's profiles, in no order. A nil cache keeps nothing.
func (c *folderCache) each(in serviceFolder, visit func(storedFile)) error {
	if c == nil {
		return eachStored(in, visit)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	info, err := in.root.Stat(in.name)
	if err != nil {
		return err
	}
	key := in.root.Name() + "\x00" + in.name
	if listed, known := c.folders.Get(key); known && listed.changed.Equal(info.ModTime()) {
		for _, f := range listed.files {
			visit(f)
		}
		return nil
	}
	listed, keep := listedFolder{changed: info.ModTime()}, isSettled(info.ModTime())
	err = eachStored(in, func(f storedFile) {
		keep = keep && storedFileBytes*len(listed.files) < maxCachedFolderBytes
		if keep {
			listed.files = append(listed.files, f)
		}
		visit(f)
	})
	if err == nil && keep {
		c.folders.Put(key, listed)
	}
	return err
}

// isSettled reports whether any later change of a folder will get another time than this one.
func isSettled(changed time.Time) bool {
	tick := 50 * time.Millisecond
	if changed.Nanosecond() == 0 {
		tick = 2 * time.Second // Some file systems count no finer.
	}
	return time.Since(changed) > tick
}

func eachStored(in serviceFolder, visit func(storedFile)) error {
	for base, err := range names(in.root, in.name) {
		if err != nil {
			return err
		}
		if name, ok := ParseName(base); ok {
			visit(storedFile{name, filepath.Join(in.name, base)})
		}
	}
	return nil
}
