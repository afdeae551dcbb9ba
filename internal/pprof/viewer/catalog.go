package viewer

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/google/pprof/profile"

	"github.com/jvmtap/jvmtap/internal/pprof/store"
)

// file is one profile on disk.
type file struct {
	store.Name
	service string
	// path is relative to folder, unless that is empty.
	folder, path string
}

// catalog knows which profiles exist.
type catalog struct {
	// folders are listed anew for every page, by file names alone.
	folders []string
	// files were read once, to learn what they hold.
	files []file
}

func newCatalog(paths []string) (catalog, error) {
	var c catalog
	for _, path := range paths {
		path, err := filepath.Abs(path)
		if err != nil {
			return c, err
		}
		info, err := os.Stat(path)
		if err != nil {
			return c, fmt.Errorf("%w; name a pprof file, or a folder that `jvmtap record` or the pprof exporter wrote", err)
		}
		if info.IsDir() {
			c.folders = append(c.folders, path)
			continue
		}
		f := file{path: path}
		p, _, err := f.read()
		if err != nil {
			return c, err
		}
		f.service = cmp.Or(attribute(p, "service.name"), filepath.Base(path))
		f.Type = p.SampleType[mainColumn(p)].Type
		f.PID, _ = strconv.ParseInt(attribute(p, "process.pid"), 10, 64)
		if f.Start = time.Unix(0, p.TimeNanos).UTC(); p.TimeNanos <= 0 {
			f.Start = info.ModTime().UTC()
		}
		c.files = append(c.files, f)
	}
	return c, nil
}

// each visits one service's files, or all when service is empty.
func (c catalog) each(service string, visit func(file)) error {
	for _, f := range c.files {
		if service == "" || service == f.service {
			visit(f)
		}
	}
	for _, folder := range c.folders {
		root, err := os.OpenRoot(folder)
		if err == nil {
			err = errors.Join(walk(root, ".", service, visit), root.Close())
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("listing the profiles: %w", err)
		}
	}
	return nil
}

// walk visits the files in the root and in the folders directly under it.
func walk(root *os.Root, dir, wanted string, visit func(file)) error {
	service := store.ServiceOf(filepath.Base(filepath.Join(root.Name(), dir)))
	matches := wanted == "" || wanted == service
	if !matches && dir != "." {
		return nil
	}
	for entry, err := range store.Entries(root, dir) {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && dir == ".":
			// A folder that is gone or unreadable must not hide the others.
			_ = walk(root, entry.Name(), wanted, visit)
		case entry.Type().IsRegular() && matches:
			if name, ok := store.ParseName(entry.Name()); ok {
				visit(file{Name: name, service: service, folder: root.Name(), path: filepath.Join(dir, entry.Name())})
			}
		}
	}
	return nil
}

// read returns the profile and its decompressed size.
func (f file) read() (*profile.Profile, int, error) {
	data, err := f.content()
	if err != nil {
		return nil, 0, fmt.Errorf("reading %q: %w", f.path, err)
	}
	p, err := profile.ParseUncompressed(data)
	if err == nil {
		err = p.CheckValid()
	}
	if err == nil && len(p.SampleType) == 0 {
		err = errors.New("no sample type")
	}
	if err != nil {
		return nil, len(data), fmt.Errorf("%q is not a pprof file: %w", f.path, err)
	}
	return p, len(data), nil
}

func (f file) content() ([]byte, error) {
	open := os.OpenFile
	if f.folder != "" {
		root, err := os.OpenRoot(f.folder)
		if err != nil {
			return nil, err
		}
		defer root.Close()
		open = root.OpenFile
	}
	// Opening a named pipe would block.
	opened, err := open(f.path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	data, err := readLimited(opened)
	if err != nil || !bytes.HasPrefix(data, []byte{0x1f, 0x8b}) {
		return data, err
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return readLimited(unzipped)
}

func readLimited(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxFileBytes+1))
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("it holds more than %d MiB; open it with go tool pprof", maxFileBytes>>20)
	}
	return data, err
}

// attribute returns a resource attribute from the profile's comments.
func attribute(p *profile.Profile, key string) string {
	for _, comment := range p.Comments {
		if value, ok := strings.CutPrefix(comment, key+"="); ok {
			return value
		}
	}
	return ""
}

// mainColumn is the index of the sample type that pprof shows first.
func mainColumn(p *profile.Profile) int {
	index, _ := p.SampleIndexByName("") // The empty name cannot fail.
	return index
}
