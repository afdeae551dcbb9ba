package store

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jvmtap/jvmtap/internal/format/pprof"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store/dirlist"
	"github.com/jvmtap/jvmtap/internal/store/foldername"
)

// NewCatalog takes pprof files of any name and origin, directories that a Dir wrote, and services' folders in those.
// What several paths lead to counts once. Profiles of one service from different places are not added up: each place is
// then a service of its own, named by its path.
func NewCatalog(paths ...string) (*Catalog, error) {
	c := newCatalog()
	var files []string
	for _, given := range paths {
		path, info, err := resolve(given)
		switch {
		case err != nil:
			return nil, err
		case !info.IsDir():
			files = append(files, path)
		case !slices.Contains(c.folders, path):
			if err := checkReadable(path); err != nil {
				return nil, fmt.Errorf("%w; profiles are private to the user who wrote them, so run this as that user, or with sudo", err)
			}
			c.folders = append(c.folders, path)
		}
	}
	slices.Sort(files)
	for _, path := range slices.DeleteFunc(slices.Compact(files), c.lists) {
		f, err := identify(path)
		// A stored file among others is reported as damaged when it is shown, as in its folder.
		if err != nil && (f.Type == "" || len(paths) == 1) {
			return nil, fmt.Errorf("%w; a saved page opens in a browser, and a JFR file in Mission Control", err)
		}
		c.files = append(c.files, f)
	}
	c.separateFiles()
	byPlace := map[string][]File{}
	for _, f := range c.files {
		byPlace[f.place()] = append(byPlace[f.place()], f)
	}
	for folder, named := range byPlace {
		c.addEmpties(folder, named)
	}
	return c, nil
}

// resolve returns a path without symbolic links, so that two names for one thing are equal.
func resolve(given string) (path string, info fs.FileInfo, err error) {
	path, err = filepath.Abs(given)
	if err == nil {
		info, err = os.Stat(path)
	}
	if err == nil && (info.IsDir() || info.Mode().IsRegular()) {
		path, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		return "", nil, fmt.Errorf("%w; name a pprof file, or a folder that `jvmtap record` or the pprof exporter wrote", err)
	}
	return path, info, nil
}

// lists reports whether one of the catalog's folders has a file.
func (c *Catalog) lists(path string) bool {
	_, stored := ParseName(filepath.Base(path))
	folder := filepath.Dir(path)
	return stored && (slices.Contains(c.folders, folder) || slices.Contains(c.folders, filepath.Dir(folder)))
}

// identify reads a file to learn what it holds. With an error it returns what the file's path says, if that is a stored file's.
func identify(path string) (File, error) {
	name, stored := ParseName(filepath.Base(path))
	f := File{Name: name, Path: path, Service: filepath.Base(path), Separate: !stored}
	if stored {
		f.Service = foldername.Service(filepath.Base(filepath.Dir(path)))
	}
	p, _, err := f.Read()
	if err != nil {
		return f, err
	}
	f.Service = cmp.Or(pprof.Attribute(p, model.ServiceKey), f.Service)
	if stored {
		return f, nil
	}
	info, err := os.Stat(path)
	if err != nil {
		return f, err
	}
	f.Name = Name{Type: model.ProfileType(p.SampleType[pprof.MainColumn(p)].Type), JVMID: pprof.JVMOf(p), Start: startOf(p, info.ModTime())}
	return f, nil
}

// place is the folder of a file with a stored name, and otherwise the file itself.
func (f File) place() string {
	if _, stored := ParseName(filepath.Base(f.Path)); stored {
		return filepath.Dir(f.Path)
	}
	return f.Path
}

// separateFiles names files by their places where they would otherwise be added to those of another place.
func (c *Catalog) separateFiles() {
	type series struct {
		service     string
		profileType model.ProfileType
	}
	first, clashing := map[series]string{}, map[string]bool{}
	places := slices.Clone(c.folders)
	for _, f := range c.files {
		key := series{f.Service, f.Type}
		first[key], places = cmp.Or(first[key], f.place()), append(places, f.place())
		clashing[f.Service] = clashing[f.Service] || first[key] != f.place() || len(c.folders) > 0
	}
	parent := dirlist.CommonParent(places)
	for i, f := range c.files {
		if clashing[f.Service] {
			c.files[i].Service, c.files[i].Separate = strings.TrimPrefix(f.place(), parent), true
		}
	}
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
