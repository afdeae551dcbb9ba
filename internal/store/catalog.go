package store

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"time"

	"github.com/jvmtap/jvmtap/internal/bounded"
	"github.com/jvmtap/jvmtap/internal/format/pprof"
	"github.com/jvmtap/jvmtap/internal/store/dirlist"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

const (
	// The cache has room for a day of files without an index, each of which must otherwise be read whole.
	maxCachedIndexes = 50_000
	maxCachedBytes   = 16 << 20
	maxLongNames     = 1000
)

// Catalog knows which files exist.
type Catalog struct {
	// folders are listed again whenever they have changed, using only the files' names.
	folders []string
	listed  *folderCache
	// files were read once, to learn what they hold. unread has the Listing.unread of their services.
	files  []File
	unread map[string]map[index.Range]error
	// journals are those of a Memory.
	journals []File
	indexes  *bounded.Cache[indexKey, index.Index]
	// longNames has the services of folders whose names were cut.
	longNames *bounded.Cache[string, string]
}

// indexKey has the size, so that a file that is cut short is noticed.
type indexKey struct {
	folder, path string
	size         int64
}

func newCatalog() *Catalog {
	return &Catalog{
		listed: newFolderCache(), unread: map[string]map[index.Range]error{},
		indexes: bounded.NewSized[indexKey](maxCachedIndexes, maxCachedBytes, index.Index.Size), longNames: bounded.New[string, string](maxLongNames),
	}
}

// Index returns a file's index.
func (c *Catalog) Index(f File) (index.Index, error) {
	key := indexKey{f.Folder, f.Path, f.Size()}
	x, known := c.indexes.Get(key)
	if known {
		return x, nil
	}
	x, err := f.index()
	if err == nil {
		c.indexes.Put(key, x)
	}
	return x, err
}

// Load returns a file's profile and its index. It gives only the index of an interval that lacks a trace, whose id is in the
// string table only if a sample has it.
func (c *Catalog) Load(f File, traceID string) (p *pprof.Flat, x index.Index, err error) {
	err = f.borrowContent(func(content []byte) (err error) {
		var indexErr error
		switch {
		case f.IsRollup(): // Its index is large, and was read to choose it.
			x, indexErr = c.Index(f)
			p, err = f.parse(content)
		case bytes.Contains(content, []byte(traceID)):
			p, x, err = f.parseWithIndex(content)
		default:
			x, err = c.Index(f)
		}
		return cmp.Or(indexErr, err)
	})
	return p, x, err
}

// Forget frees what is cached.
func (c *Catalog) Forget() {
	c.indexes.Clear()
	c.listed.folders.Clear()
}

// Each visits one service's profiles, or all when service is empty. It leaves out the roll-ups.
func (c *Catalog) Each(service string, visit func(File)) error {
	return c.walk(service, visitor{profile: visit})
}

// EachJournal visits one service's journals of events and of metrics, or all when service is empty.
func (c *Catalog) EachJournal(service string, visit func(File)) error {
	return c.walk(service, visitor{journals: map[string]func(File){journalLayout: visit, metricsLayout: visit}})
}

// visitor has a callback for each kind of file that the caller wants.
type visitor struct {
	profile, rollup func(File)
	// journals are by the layout of their names.
	journals map[string]func(File)
	listed   *folderCache
	// emptiesFrom leaves out the profiles without samples of earlier hours, and unread takes a journal of them that cannot be read.
	emptiesFrom time.Time
	unread      func(File, error)
}

func (v visitor) journal(f File) {
	if layout, name := parseJournalName(filepath.Base(f.Path)); v.journals[layout] != nil {
		f.Name, f.layout = name, layout
		v.journals[layout](f)
	}
}

func (c *Catalog) walk(service string, v visitor) error {
	for _, f := range c.files {
		if v.profile != nil && (service == "" || service == f.Service) {
			v.profile(f)
		}
	}
	for _, f := range c.journals {
		if service == "" || service == f.Service {
			v.journal(f)
		}
	}
	v.listed = c.listed
	err := c.eachFolder(func(folder serviceFolder) error {
		if service != "" && service != folder.service {
			return nil
		}
		return v.folder(folder)
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("listing the profiles: %w", err)
	}
	return nil
}

// folder visits one service's folder.
func (v visitor) folder(in serviceFolder) error {
	fileOf := func(f storedFile) File {
		return File{Name: f.Name, Service: in.service, Separate: in.separate, Folder: in.root.Name(), Path: f.path, empty: f.empty}
	}
	if v.profile != nil {
		if err := v.listed.each(in.root, in.name, parseProfileEntry, func(f storedFile) { v.profile(fileOf(f)) }); err != nil {
			return err
		}
	}
	var empties []File
	// Most folders have none.
	_ = v.listed.each(in.root, filepath.Join(in.name, timelineFolder), parseTimelineEntry, func(stored storedFile) {
		f := fileOf(stored)
		f.rollup, f.layout = stored.timeline.rollup, stored.timeline.layout
		if f.IsRollup() && v.rollup != nil {
			v.rollup(f)
		} else if visit := v.journals[f.layout]; visit != nil {
			visit(f)
		} else if f.layout == emptiesLayout && v.profile != nil && !f.Start.Before(v.emptiesFrom) {
			empties = append(empties, f)
		}
	})
	for _, journal := range empties {
		if err := v.listed.eachEmpty(in.root, journal, func(f storedFile) { v.profile(fileOf(f)) }); err != nil && v.unread != nil {
			v.unread(journal, err)
		}
	}
	return nil
}

// serviceFolders yields the names of the folders in the root.
func serviceFolders(root *os.Root) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for name, err := range dirlist.Names(root, ".") {
			if err == nil {
				if _, isProfile := ParseName(name); isProfile || name == timelineFolder {
					continue
				}
				if info, err := root.Lstat(name); err != nil || !info.IsDir() {
					continue
				}
			}
			if !yield(name, err) {
				return
			}
		}
	}
}
