package store

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/jvmtap/jvmtap/internal/bounded"
	"github.com/jvmtap/jvmtap/internal/store/dirlist"
	"github.com/jvmtap/jvmtap/internal/store/empty"
)

const (
	// maxCachedFolders has room for two of each of 1,000 services, and for a day of their journals.
	maxCachedFolders     = 26_000
	maxCachedFolderBytes = 16 << 20
	storedFileBytes      = 160
)

// storedFile is a profile in a service's folder, or a file in its timeline folder. path is relative to the root.
type storedFile struct {
	Name
	path string
	// timeline is nil for a profile.
	timeline *timelineEntry
	empty    *empty.Interval
}

// timelineEntry has the name of a roll-up, or the layout of a journal's.
type timelineEntry struct {
	rollup rollupName
	layout string
}

// entryParser reads the base name of a file, and reports whether it is one of ours.
type entryParser func(base string) (storedFile, bool)

func parseProfileEntry(base string) (storedFile, bool) {
	name, ok := ParseName(base)
	return storedFile{Name: name}, ok
}

func parseTimelineEntry(base string) (storedFile, bool) {
	if name, ok := parseRollupName(base); ok {
		return storedFile{Name: Name{Type: name.profileType, Start: name.start.Time()}, timeline: &timelineEntry{rollup: name}}, true
	}
	layout, name := parseJournalName(base)
	return storedFile{Name: name, timeline: &timelineEntry{layout: layout}}, layout != ""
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
	bytes   int
}

func newFolderCache() *folderCache {
	size := func(l listedFolder) int { return l.bytes }
	return &folderCache{folders: bounded.NewSized[string](maxCachedFolders, maxCachedFolderBytes, size)}
}

// each visits a folder's files, in no order. A nil cache keeps nothing.
func (c *folderCache) each(root *os.Root, folder string, parse entryParser, visit func(storedFile)) error {
	return c.cached(root, folder, visit, func(visit func(storedFile)) error { return eachStored(root, folder, parse, visit) })
}

// eachEmpty visits the profiles in a journal of those without samples.
func (c *folderCache) eachEmpty(root *os.Root, journal File, visit func(storedFile)) error {
	return c.cached(root, journal.Path, visit, func(visit func(storedFile)) error { return eachEmpty(journal, visit) })
}

// cached visits what list does, which it calls only if a path has changed.
func (c *folderCache) cached(root *os.Root, path string, visit func(storedFile), list func(visit func(storedFile)) error) error {
	if c == nil {
		return list(visit)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	info, err := root.Stat(path)
	if err != nil {
		return err
	}
	key := root.Name() + "\x00" + path
	if listed, known := c.folders.Get(key); known && listed.changed.Equal(info.ModTime()) {
		for _, f := range listed.files {
			visit(f)
		}
		return nil
	}
	listed, keep := listedFolder{changed: info.ModTime()}, dirlist.IsSettled(info.ModTime())
	err = list(func(f storedFile) {
		listed.bytes += storedFileBytes + f.empty.Size()
		keep = keep && listed.bytes < maxCachedFolderBytes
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

func eachStored(root *os.Root, folder string, parse entryParser, visit func(storedFile)) error {
	// Cleaning each path would take longer than reading its name.
	prefix := strings.TrimSuffix(filepath.Join(folder, "_"), "_")
	for base, err := range dirlist.Names(root, folder) {
		if err != nil {
			return err
		}
		if f, ok := parse(base); ok {
			f.path = prefix + base
			visit(f)
		}
	}
	return nil
}
