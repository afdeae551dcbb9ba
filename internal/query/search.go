package query

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

const (
	maxSearchedFiles = 10_000
	maxSearchedBytes = 512 << 20
	// traceGap is how far back a search continues past the oldest file in which it found the trace.
	traceGap = 5 * time.Minute
)

// ErrNoProfiles means that nothing is stored for a query.
var ErrNoProfiles = errors.New("no profiles")

// Place is the service, profile type and range in which some samples were found.
type Place struct {
	Service string            `json:"service"`
	Type    model.ProfileType `json:"type"`
	index.Range
}

// FindTrace returns the service, the first type and the range of the newest samples of q.TraceID. An empty service or
// q.Type means any.
func FindTrace(ctx context.Context, c *store.Catalog, service string, q Query) (Place, error) {
	files, err := newestFiles(c, service, maxSearchedFiles, func(f store.File) bool {
		return (q.Type == "" || q.Type == f.Type) && !f.Type.IsSnapshot() && q.mayBeIn(f) &&
			index.At(f.Start) >= q.From-lookBack && index.At(f.Start) < q.To
	})
	if err != nil {
		return Place{}, err
	}
	var found Place
	var oldest time.Time
	searched, size := 0, 0
	for _, f := range files {
		if err := ctx.Err(); err != nil {
			return Place{}, err
		}
		if size > maxSearchedBytes || oldest.Sub(f.Start) > traceGap {
			break
		}
		if found.Service != "" && f.Service != found.Service {
			continue
		}
		data, _ := f.Content() // A damaged file has no trace.
		searched, size = searched+1, size+len(data)
		if !bytes.Contains(data, []byte(q.TraceID)) {
			continue
		}
		if x, err := c.Index(f); err == nil && x.Overlap(q.Range) > 0 {
			if found.Type == "" || f.Type.Compare(found.Type) < 0 {
				found.Type = f.Type
			}
			found.Service, found.Range, oldest = f.Service, found.Union(x.Range), f.Start
		}
	}
	if found.Service == "" {
		return Place{}, fmt.Errorf("%w among the newest %d have a sample of this trace. A short request may get none, a new one takes a collection "+
			"interval to arrive, and the collector needs span_links: true; for an old one, give from and to", ErrNoProfiles, searched)
	}
	return found, nil
}

// Extent returns the time from the start of the first profile of q.Type and q.JVM to the end of the last, and that one's start.
func Extent(c *store.Catalog, service string, q Query) (extent index.Range, newest index.Millis, err error) {
	files, err := newestFiles(c, service, maxChoices, func(f store.File) bool {
		wanted := f.Type == q.Type && q.mayBeIn(f)
		if wanted {
			extent = extent.Union(index.Instant(index.At(f.Start)))
		}
		return wanted
	})
	if err != nil || len(files) == 0 {
		return extent, 0, cmp.Or(err, fmt.Errorf("%w of type %q exist for service %q; pick one from the list", ErrNoProfiles, q.Type, service))
	}
	seen := map[model.JVMID]bool{}
	for _, f := range files {
		if !seen[f.JVMID] {
			x, _ := c.Index(f) // A damaged file is reported when it is shown.
			extent, seen[f.JVMID] = extent.Union(x.Range), true
		}
	}
	return extent, index.At(files[0].Start), nil
}

// newestFiles returns up to count wanted files, newest first.
func newestFiles(c *store.Catalog, service string, count int, wanted func(store.File) bool) (files []store.File, err error) {
	trim := func() {
		slices.SortFunc(files, store.NewestFirst)
		files = files[:min(len(files), count)]
	}
	err = c.Each(service, func(f store.File) {
		if wanted(f) {
			files = append(files, f)
		}
		if len(files) == 2*count {
			trim()
		}
	})
	trim()
	return files, err
}
