package store

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"syscall"

	"github.com/jvmtap/jvmtap/internal/bounded"
	"github.com/jvmtap/jvmtap/internal/format/pprof"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

const (
	// The cache has room for a day of files without an index, each of which must otherwise be read whole.
	maxCachedIndexes = 50_000
	maxCachedBytes   = 16 << 20
)

// Catalog knows which files exist.
type Catalog struct {
	// folders are listed again for every query, using only the files' names.
	folders []string
	// files were read once, to learn what they hold.
	files []File
	// journals are those of a Memory.
	journals []File
	indexes  *bounded.Cache[[2]string, index.Index]
}

func newCatalog() *Catalog {
	return &Catalog{indexes: bounded.NewSized[[2]string](maxCachedIndexes, maxCachedBytes, index.Index.Size)}
}

// NewCatalog takes pprof files of any name and origin, directories that a Dir wrote, and services' folders in those.
func NewCatalog(paths ...string) (*Catalog, error) {
	c := newCatalog()
	for _, path := range paths {
		path, err := filepath.Abs(path)
		if err != nil {
			return nil, err
		}
		info, err := os.Stat(path)
		if err != nil {
			return nil, fmt.Errorf("%w; name a pprof file, or a folder that `jvmtap record` or the pprof exporter wrote", err)
		}
		if info.IsDir() {
			if err := checkReadable(path); err != nil {
				return nil, fmt.Errorf("%w; profiles are private to the user who wrote them, so run this as that user, or with sudo", err)
			}
			c.folders = append(c.folders, path)
			continue
		}
		f := File{Path: path}
		p, _, err := f.Read()
		if err != nil {
			return nil, fmt.Errorf("%w; a saved page opens in a browser, and a JFR file in Mission Control", err)
		}
		f.Service = cmp.Or(pprof.Attribute(p, model.ServiceKey), filepath.Base(path))
		f.Type = model.ProfileType(p.SampleType[pprof.MainColumn(p)].Type)
		f.JVMID = pprof.JVMOf(p)
		f.Start = startOf(p, info.ModTime())
		c.files = append(c.files, f)
	}
	return c, nil
}

// checkReadable fails if we may not read a directory, or any of the folders in it.
func checkReadable(path string) (denied error) {
	root, err := os.OpenRoot(path)
	if err != nil {
		return err
	}
	defer root.Close()
	for name, err := range serviceFolders(root) {
		if err != nil {
			return err
		}
		folder, err := root.Open(name)
		if err == nil {
			return folder.Close()
		}
		if errors.Is(err, fs.ErrPermission) && name != "lost+found" {
			denied = fmt.Errorf("%s: %w", path, err)
		}
	}
	return denied
}

// Index returns a file's index.
func (c *Catalog) Index(f File) (index.Index, error) {
	key := [2]string{f.Folder, f.Path}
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

// Forget frees the cached indexes.
func (c *Catalog) Forget() { c.indexes.Clear() }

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
	for _, folder := range c.folders {
		root, err := os.OpenRoot(folder)
		if err == nil {
			err = errors.Join(v.directory(root, service), root.Close())
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("listing the profiles: %w", err)
		}
	}
	return nil
}

// directory visits the root and the folders directly under it.
func (v visitor) directory(root *os.Root, wanted string) error {
	wants := func(folder string) bool { return wanted == "" || wanted == serviceIn(root, folder) }
	for folder, err := range serviceFolders(root) {
		if err != nil {
			return err
		}
		if wants(folder) {
			_ = v.folder(root, folder) // One that is gone or unreadable must not hide the others.
		}
	}
	if wants(".") {
		return v.folder(root, ".")
	}
	return nil
}

func serviceIn(root *os.Root, folder string) string {
	return ServiceOf(filepath.Base(filepath.Join(root.Name(), folder)))
}

// folder visits one service's folder.
func (v visitor) folder(root *os.Root, folder string) error {
	service := serviceIn(root, folder)
	if v.profile != nil {
		for base, err := range names(root, folder) {
			if err != nil {
				return err
			}
			if name, ok := ParseName(base); ok {
				v.profile(File{Name: name, Service: service, Folder: root.Name(), Path: filepath.Join(folder, base)})
			}
		}
	}
	if v.rollup == nil && v.journals == nil {
		return nil
	}
	folder = filepath.Join(folder, timelineFolder)
	for base := range names(root, folder) { // Most folders have none.
		f := File{Service: service, Folder: root.Name(), Path: filepath.Join(folder, base)}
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
