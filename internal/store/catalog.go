package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"syscall"

	"github.com/jvmtap/jvmtap/internal/bounded"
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
	// files were read once, to learn what they hold.
	files []File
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
		listed:  newFolderCache(),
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

// Forget frees what is cached.
func (c *Catalog) Forget() {
	c.indexes.Clear()
	c.listed.folders.Clear()
}

// Each visits one service's profiles, or all when service is empty. It leaves out the roll-ups.
func (c *Catalog) Each(service string, visit func(File)) error {
	return c.walk(service, visitor{profile: visit})
}

// EachJournal visits all services' journals of events and of metrics.
func (c *Catalog) EachJournal(visit func(File)) error {
	return c.walk("", visitor{journals: map[string]func(File){journalLayout: visit, metricsLayout: visit}})
}

// visitor has a callback for each kind of file that the caller wants.
type visitor struct {
	profile, rollup func(File)
	// journals are by the layout of their names.
	journals map[string]func(File)
	listed   *folderCache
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
	root, folder, service := in.root, in.name, in.service
	if v.profile != nil {
		err := v.listed.each(in, func(f storedFile) {
			v.profile(File{Name: f.Name, Service: service, Separate: in.separate, Folder: root.Name(), Path: f.path})
		})
		if err != nil {
			return err
		}
	}
	if v.rollup == nil && v.journals == nil {
		return nil
	}
	folder = filepath.Join(folder, timelineFolder)
	for base := range names(root, folder) { // Most folders have none.
		f := File{Service: service, Separate: in.separate, Folder: root.Name(), Path: filepath.Join(folder, base)}
		if name, ok := parseRollupName(base); ok && v.rollup != nil {
			f.Type, f.Start, f.rollup = name.profileType, name.start.Time(), name
			v.rollup(f)
		} else {
			v.journal(f)
		}
	}
	return nil
}

// serviceFolders yields the names of the folders in the root.
func serviceFolders(root *os.Root) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for name, err := range names(root, ".") {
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

// names yields a folder's entries, unsorted, without holding them all in memory.
func names(root *os.Root, folder string) iter.Seq2[string, error] {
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
