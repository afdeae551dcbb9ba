package store

import (
	"cmp"
	"crypto/rand"
	"os"
	"path/filepath"
	"time"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store/empty"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

// maxTrimmedBytes is an hour of about 200 idle JVMs. A larger journal is deleted whole, and its hour then counts as not observed.
const maxTrimmedBytes = 16 << 20

// AddEmpty stores profiles without samples. A catalog lists each as it would a file of its own.
func (d *Dir) AddEmpty(entries []empty.Entry) error {
	if len(entries) == 0 {
		return nil
	}
	return d.appendMade(func(root *os.Root) map[string][]byte {
		lines, sizes := map[string][]byte{}, map[string]int64{}
		for _, entry := range entries {
			path := journalPath(entry.Service, emptiesLayout, entry.Start)
			if lines[path] == nil {
				sizes[path] = sizeIn(root, path)
			}
			writer, known := d.empties.Get(path)
			if !known {
				writer = &empty.Writer{}
				d.empties.Put(path, writer)
			}
			lines[path] = writer.Append(lines[path], sizes[path], entry)
		}
		return lines
	})
}

// eachEmpty visits the profiles in a journal. Their paths name no file, but are as lasting and as distinct as if they did.
func eachEmpty(journal File, visit func(storedFile)) error {
	var reader empty.Reader
	return journal.eachLine(func(line []byte) {
		if interval, ok := reader.Line(line); ok {
			visit(storedFile{Name: Name{interval.Type, interval.JVMID, interval.Start}, path: journal.Path + "#" + string(line), empty: &interval})
		}
	})
}

// addEmpties adds the profiles without samples from the first to the last of some files of a folder, of each JVM and type
// whose files of that time are all among them. Without those, a rate would be that of the busy intervals.
func (c *Catalog) addEmpties(folder string, named []File) {
	var span index.Range
	byName := map[string]File{}
	for _, f := range named {
		span, byName[filepath.Base(f.Path)] = span.Union(index.Instant(index.At(f.Start))), f
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return
	}
	defer root.Close()
	l, _ := list(func(v visitor) error { return v.folder(serviceFolder{root: root, name: "."}) }, span, nil) // Their time then counts as not observed.
	for _, series := range l.Series {
		files, like, leftOut := series.Starting(span), map[model.JVMID]File{}, map[model.JVMID]bool{}
		for _, f := range files {
			if own, isNamed := byName[f.Path]; isNamed {
				like[f.JVMID] = own
			} else if f.empty == nil {
				leftOut[f.JVMID] = true
			}
		}
		for _, f := range files {
			if own, isNamed := like[f.JVMID]; isNamed && f.empty != nil && !leftOut[f.JVMID] {
				f.Service, f.Separate = own.Service, own.Separate
				c.files = append(c.files, f)
			}
		}
	}
	c.unread[named[0].Service] = l.unread
}

// trimEmpties deletes a service's profiles without samples from before a time. If they outlasted the others, that time would seem idle.
func (d *Dir) trimEmpties(root *os.Root, service string, cutoff time.Time) (trimmed bool, first error) {
	_ = eachStored(root, filepath.Join(service, timelineFolder), parseTimelineEntry, func(f storedFile) { // Most folders have none.
		if f.timeline.layout == emptiesLayout && f.Start.Before(cutoff) {
			trimmed, first = true, cmp.Or(first, d.trimJournal(root, f.path, cutoff))
		}
	})
	return trimmed, first
}

func (d *Dir) trimJournal(root *os.Root, path string, cutoff time.Time) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	info, err := root.Lstat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil
	} else if info.Size() > maxTrimmedBytes {
		return root.Remove(path)
	}
	text, err := root.ReadFile(path)
	if err != nil {
		return err
	}
	kept := empty.Since(text, cutoff)
	if len(kept) == len(text) {
		return nil
	}
	temp := filepath.Join(filepath.Dir(path), tempPrefix+rand.Text())
	if len(kept) == 0 || root.WriteFile(temp, kept, fileMode) != nil {
		_ = root.Remove(temp) // A full disk may have taken a part.
		return root.Remove(path)
	}
	return root.Rename(temp, path)
}
