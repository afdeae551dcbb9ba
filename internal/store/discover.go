package store

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/jvmtap/jvmtap/internal/store/dirlist"
)

// The limits of a search; docs/viewer.md lists them.
const (
	maxSearchDepth   = 4
	maxSearchEntries = 50_000
	maxForeignFiles  = 1000
)

var foreignName = regexp.MustCompile(`\.(pprof|prof|pb|out)(\.gz)?$`)

// Discover is NewCatalog for paths that a person has typed. It also searches each folder, for directories of profiles and
// for other programs' pprof files. It fails for a folder that has neither, unless that is empty and so may yet be filled.
func Discover(paths ...string) (*Catalog, error) {
	if _, err := NewCatalog(slices.DeleteFunc(slices.Clone(paths), isNoFolder)...); err != nil {
		return nil, err
	}
	all := slices.Clone(paths)
	for _, path := range paths {
		if isNoFolder(path) {
			continue
		}
		var s search
		s.folder(path, 0)
		switch {
		case s.entries > maxSearchEntries || s.foreign > maxForeignFiles:
			return nil, fmt.Errorf("%s has too many files to search; name the folder that holds the profiles, or the files themselves", path)
		case len(s.found) == 0 && s.entries > 0:
			return nil, fmt.Errorf("%s has no profiles, down to %d folders deep; name the folder that `jvmtap record` or the pprof exporter "+
				"writes to, or pprof files by their names", path, maxSearchDepth)
		case !slices.Contains(s.found, path) && len(s.found) > 0:
			all = slices.DeleteFunc(all, func(other string) bool { return other == path })
		}
		all = append(all, s.found...)
	}
	return NewCatalog(all...)
}

func isNoFolder(path string) bool {
	info, err := os.Stat(path)
	return err != nil || !info.IsDir()
}

// search gathers the paths of directories and of other programs' files.
type search struct {
	found            []string
	entries, foreign int
}

// folder searches one, and reports whether it is a service's. It leaves out what is hidden or unreadable.
func (s *search) folder(path string, depth int) (isService bool) {
	root, err := os.OpenRoot(path)
	if err != nil {
		return false
	}
	defer root.Close()
	var others []string
	for name := range dirlist.Names(root, ".") {
		if _, stored := ParseName(name); stored || name == timelineFolder {
			if depth == 0 {
				s.found = append(s.found, path)
			}
			return true
		}
		if name != "" && !strings.HasPrefix(name, ".") && name != "lost+found" && len(others) <= maxSearchEntries {
			others = append(others, name)
		}
	}
	s.entries += len(others)
	for _, name := range others {
		info, err := root.Lstat(name)
		switch inner := filepath.Join(path, name); {
		case err != nil || s.entries > maxSearchEntries || s.foreign > maxForeignFiles:
		case info.IsDir() && depth < maxSearchDepth:
			if s.folder(inner, depth+1) {
				s.found = append(s.found, path)
			}
		case info.Mode().IsRegular() && foreignName.MatchString(name):
			if _, err := identify(inner); err == nil {
				s.found, s.foreign = append(s.found, inner), s.foreign+1
			}
		}
	}
	return false
}
