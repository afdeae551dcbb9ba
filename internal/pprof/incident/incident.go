// Package incident answers what the viewer's page asks of stored files: which services there are, when they were busy
// or paused, and which stacks a range of time has.
package incident

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"

	"github.com/jvmtap/jvmtap/internal/pprof/index"
	"github.com/jvmtap/jvmtap/internal/pprof/store"
)

// The limits; docs/viewer.md lists them.
const (
	maxServices = 1000
	maxChoices  = 200
	// maxPieces is a day of one process without roll-ups, and some more.
	maxPieces = 20_000
	// lookBack is how long before a range every file is asked whether it reaches into it.
	lookBack index.Millis = 60_000
)

var errTooManyFiles = fmt.Errorf("the range has more than %d files that are not rolled up; choose a shorter one, "+
	"or let the pprof exporter run on this folder, which rolls it up", maxPieces)

// Query chooses a part of a service's data. A filter that is zero lets all through.
type Query struct {
	Type string
	index.Range
	PID int64
	// Thread has * for any text.
	Thread, State, TraceID string
}

func (q Query) wants(pid int64) bool { return q.PID == 0 || q.PID == pid }

// Detail says how much an answer holds.
type Detail struct {
	// cells is the most in a heat map, and points the most pauses, and readings of one heap.
	cells, points index.Millis
	// Files up to this number and size are read in the place of their roll-ups, since they are exact.
	exactFiles int
	exactBytes int64
	// stackBytes is where stacks are thinned. A frame takes two or three.
	stackBytes int
	// filterable keeps each sample's time and labels.
	filterable bool
}

var (
	// Screen is for a page that can ask again.
	Screen = Detail{cells: 9000, points: 360, exactFiles: 400, exactBytes: 2 << 20, stackBytes: 2 << 20}
	// Saved is for a page that must zoom and filter by itself.
	Saved = Detail{cells: 200_000, points: 5000, exactFiles: 2500, exactBytes: 64 << 20, stackBytes: 12 << 20, filterable: true}
)

// Reader reads one service, as its files were when it was opened.
type Reader struct {
	catalog *store.Catalog
	listing store.Listing
	detail  Detail
}

// Open lists a service's files for questions within a range, and about some types or without any all.
func Open(c *store.Catalog, service string, detail Detail, within index.Range, types ...string) (*Reader, error) {
	listing, err := c.List(service, within, types...)
	return &Reader{c, listing, detail}, err
}

// Damage says what had to be left out.
type Damage struct {
	Files  int    `json:"files"`
	Reason string `json:"reason"`
}

func (d *Damage) note(err error) {
	// Retention may delete a file at any time.
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		d.Files, d.Reason = d.Files+1, cmp.Or(d.Reason, err.Error())
	}
}

// pieces returns the files that hold a range, with the roll-ups whose index is accepted in the place of their parts.
// Without accept, there are none of those.
func (r *Reader) pieces(q Query, accept func(index.Index) bool) ([]store.File, error) {
	series := r.listing.Series[q.Type]
	if series == nil {
		return nil, nil
	}
	pieces := series.Starting(q.Range)
	if accept != nil {
		pieces = series.Cover(pieces, func(rollup store.File) bool {
			x, err := r.catalog.Index(rollup)
			return err == nil && accept(x)
		})
	}
	pieces = append(r.reachingInto(series, q), pieces...)
	// A roll-up has no pid of its own.
	pieces = slices.DeleteFunc(pieces, func(f store.File) bool { return f.PID != 0 && !q.wants(f.PID) })
	if len(pieces) > maxPieces {
		return nil, errTooManyFiles
	}
	return pieces, nil
}

// reachingInto returns the files that start before a range and end in it or later. Those can only be a process's
// last, unless two programs wrote them.
func (r *Reader) reachingInto(series *store.Series, q Query) (files []store.File) {
	last := map[int64]index.Millis{}
	for _, f := range slices.Backward(series.Starting(index.Range{From: math.MinInt64, To: q.From})) {
		start := index.At(f.Start)
		if _, seen := last[f.PID]; !seen && len(last) < maxChoices {
			last[f.PID] = start
		}
		if start != last[f.PID] && start < q.From-lookBack || !q.wants(f.PID) {
			continue
		}
		if x, err := r.catalog.Index(f); err == nil && x.To > q.From {
			files = append(files, f)
		}
	}
	return files
}
