package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/jvmtap/jvmtap/internal/format/pprof"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store/dirlist"
	"github.com/jvmtap/jvmtap/internal/store/foldername"
)

// serviceFolder is a folder that may have a service's files.
type serviceFolder struct {
	root *os.Root
	// name is relative to root, and is "." for that itself.
	name, service string
	// separate means that service is a path, since another folder has the same service.
	separate bool
}

func (f serviceFolder) path() string { return filepath.Join(f.root.Name(), f.name) }

// eachFolder visits each root and the folders directly under it, once.
func (c *Catalog) eachFolder(visit func(serviceFolder) error) error {
	var folders []serviceFolder
	seen := map[string]bool{}
	add := func(root *os.Root, name string) {
		if f := (serviceFolder{root: root, name: name}); !seen[f.path()] {
			f.service = c.serviceIn(f)
			seen[f.path()], folders = true, append(folders, f)
		}
	}
	for _, path := range c.folders {
		root, err := os.OpenRoot(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		defer root.Close()
		for name, err := range serviceFolders(root) {
			if err != nil {
				return err
			}
			add(root, name)
		}
		add(root, ".")
	}
	if len(c.folders) > 1 {
		separateFolders(folders, dirlist.CommonParent(c.folders))
	}
	for _, f := range folders {
		// One that is gone or unreadable must not hide the others.
		if err := visit(f); err != nil && f.name == "." {
			return err
		}
	}
	return nil
}

// separateFolders names the folders by their paths where several have the same service.
func separateFolders(folders []serviceFolder, parent string) {
	counts := map[string]int{}
	for _, f := range folders {
		counts[f.service]++
	}
	for i, f := range folders {
		if counts[f.service] > 1 {
			folders[i].service, folders[i].separate = filepath.Join(strings.TrimPrefix(filepath.Dir(f.path())+"/", parent), f.service), true
		}
	}
}

// serviceIn returns a folder's service. If its name was too long for the folder's, it is read from a profile.
func (c *Catalog) serviceIn(f serviceFolder) string {
	const maxTries = 3
	base := filepath.Base(f.path())
	if len(base) <= foldername.MaxBytes {
		return foldername.Service(base)
	}
	if service, known := c.longNames.Get(base); known {
		return service
	}
	tries := 0
	for name := range dirlist.Names(f.root, f.name) {
		if _, stored := ParseName(name); !stored {
			continue
		}
		p, _, err := File{Folder: f.root.Name(), Path: filepath.Join(f.name, name)}.Read()
		if err == nil {
			if service := pprof.Attribute(p, model.ServiceKey); foldername.Of(service) == base && foldername.IsShown(service) {
				c.longNames.Put(base, service)
				return service
			}
			c.longNames.Put(base, foldername.Service(base))
		}
		tries++
		if err == nil || tries == maxTries {
			break
		}
	}
	return foldername.Service(base)
}
