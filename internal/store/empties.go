package store

import (
	"cmp"
	"crypto/rand"
	"os"
	"path/filepath"
	"time"

	"github.com/jvmtap/jvmtap/internal/bounded"
	"github.com/jvmtap/jvmtap/internal/store/empty"
)

// emptiesFile is what is needed to continue a journal of profiles without samples.
type emptiesFile struct {
	writer empty.Writer
	size   int64
}

// AddEmpty stores profiles without samples. A catalog lists each as it would a file of its own.
func (d *Dir) AddEmpty(entries []empty.Entry) error {
	if len(entries) == 0 {
		return nil
	}
	return d.appendMade(func(root *os.Root) map[string][]byte {
		lines, files := map[string][]byte{}, map[string]*emptiesFile{}
		for _, entry := range entries {
			path := journalPath(entry.Service, emptiesLayout, entry.Start)
			if files[path] == nil {
				files[path] = continueEmpties(d.empties, path, sizeIn(root, path))
			}
			lines[path] = files[path].writer.Append(lines[path], entry)
		}
		for path, file := range files {
			file.size += int64(len(lines[path]))
		}
		return lines
	})
}

// continueEmpties starts afresh unless the file is as this writer left it.
func continueEmpties(written *bounded.Cache[string, *emptiesFile], path string, size int64) *emptiesFile {
	file, known := written.Get(path)
	if !known || file.size != size {
		file = &emptiesFile{size: size}
		written.Put(path, file)
	}
	return file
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
	if info, err := root.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return nil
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
