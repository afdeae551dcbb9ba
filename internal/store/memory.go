package store

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/jvmtap/jvmtap/internal/format/pprof"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store/deflate"
	"github.com/jvmtap/jvmtap/internal/store/foldername"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

const (
	maxMemoryBytes = 512 << 20
	// maxMemoryReports is how many files of one type a query reads without roll-ups.
	maxMemoryReports = 20_000
)

var errMemoryFull = fmt.Errorf("a recording in memory holds at most %d MiB and %d intervals", maxMemoryBytes>>20, maxMemoryReports)

// Memory keeps a recording in memory, compressed, so that it can be queried without a folder. Its zero value is empty.
// It is not safe for concurrent use.
type Memory struct {
	encoder        deflate.Encoder
	writer         journalWriter
	profiles       []File
	journals       []File
	bytes, reports int
}

// Add keeps one interval's profiles, and of the rest what Dir.Add keeps.
func (m *Memory) Add(report model.Report) error {
	if m.bytes > maxMemoryBytes || m.reports == maxMemoryReports {
		return errMemoryFull
	}
	m.reports++
	service := cmp.Or(report.Resource.ServiceName, foldername.Unknown)
	for _, in := range report.Profiles {
		p := pprof.FromModel(report.Resource, in)
		name := Name{Type: p.Type, JVMID: p.JVMID, Start: in.Start}
		var data bytes.Buffer
		if err := m.encoder.Encode(&data, index.Of(p, name.Start), p.Pprof); err != nil {
			return err
		}
		m.profiles = append(m.profiles, File{Name: name, Service: service, Path: fmt.Sprint(name.stem(), "-", len(m.profiles)), data: bytes.Clone(data.Bytes())})
		m.bytes += data.Len()
	}
	size := func(path string) int64 { return int64(len(m.journal(service, path).data)) }
	for path, text := range m.writer.lines([]model.Report{report}, size) {
		journal := m.journal(service, path)
		journal.data, m.bytes = append(journal.data, text...), m.bytes+len(text)
	}
	return nil
}

// journal returns the one with a path, which it adds if need be.
func (m *Memory) journal(service, path string) *File {
	i := slices.IndexFunc(m.journals, func(f File) bool { return f.Path == path })
	if i < 0 {
		i, m.journals = len(m.journals), append(m.journals, File{Service: service, Path: path, data: []byte{}})
	}
	return &m.journals[i]
}

// Catalog returns a catalog of what has been added so far.
func (m *Memory) Catalog() *Catalog {
	c := newCatalog()
	c.files, c.journals = slices.Clone(m.profiles), slices.Clone(m.journals)
	return c
}
