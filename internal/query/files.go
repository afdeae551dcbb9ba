package query

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

const (
	// maxFiles limits the files of one query. It allows a little more than a day of one JVM without roll-ups.
	maxFiles = 20_000
	// maxTraceFiles is how many files are read for one request. Roll-ups have no trace ids.
	maxTraceFiles = 2500
	// maxSpreadFiles is how many files a chart of stacks reads to get shorter roll-ups.
	maxSpreadFiles = 60
)

var errTooManyFiles = fmt.Errorf("the range has more than %d files that are not rolled up; choose a shorter one, "+
	"or let the pprof exporter run on this folder, which rolls it up", maxFiles)

// files returns the files that hold a range. Each roll-up whose index is accepted replaces its parts; if accept is nil, none does.
func (r *Reader) files(q Query, accept func(index.Index) bool) ([]store.File, error) {
	series := r.listing.Series[q.Type]
	if series == nil {
		return nil, nil
	}
	files := series.Starting(q.Range)
	if accept != nil {
		files = series.Cover(files, func(rollup store.File) bool {
			x, err := r.catalog.Index(rollup)
			return err == nil && accept(x)
		})
	}
	files = append(r.reachingInto(series, q), files...)
	files = slices.DeleteFunc(files, func(f store.File) bool { return !q.mayBeIn(f) })
	if len(files) > maxFiles {
		return nil, errTooManyFiles
	}
	return files, nil
}

// mayBeIn reports whether a file can have samples of the chosen JVMs. A roll-up has no JVM of its own.
func (q Query) mayBeIn(f store.File) bool { return !f.Known() || q.JVM.Matches(f.JVMID) }

// reachingInto returns the files that start before a range and end in or after it. Only a JVM's last file before the
// range can, unless two programs wrote to the folder.
func (r *Reader) reachingInto(series *store.Series, q Query) (files []store.File) {
	last := map[model.JVMID]index.Millis{}
	for _, f := range slices.Backward(series.Starting(index.Range{From: math.MinInt64, To: q.From})) {
		start := index.At(f.Start)
		if _, seen := last[f.JVMID]; !seen && len(last) < maxChoices {
			last[f.JVMID] = start
		}
		if start != last[f.JVMID] && start < q.From-lookBack || !q.mayBeIn(f) {
			continue
		}
		// A damaged file may reach into the range, and so must be reported.
		if x, err := r.catalog.Index(f); err == nil && x.To > q.From || err != nil && start > q.From-usualInterval {
			files = append(files, f)
		}
	}
	return files
}

// stackFiles returns the files whose stacks answer a query. It prefers the intervals' own, which are exact, to roll-ups.
func (r *Reader) stackFiles(ctx context.Context, q Query) ([]store.File, error) {
	if q.Type.IsSnapshot() {
		return r.snapshots(ctx, q), nil
	}
	exact, err := r.files(q, nil)
	if q.TraceID != "" && (err != nil || len(exact) > maxTraceFiles) {
		return nil, fmt.Errorf("one request is searched for in at most %d files; choose a shorter range", maxTraceFiles)
	}
	if q.TraceID != "" || err == nil && r.affordable(exact) {
		return exact, nil
	}
	upTo := func(length index.Millis) ([]store.File, error) {
		return r.files(q, func(x index.Index) bool {
			isCut := slices.ContainsFunc(q.cuts, func(cut index.Millis) bool { return x.From < cut && cut < x.To })
			return x.To <= q.To && x.Length() <= length && !isCut
		})
	}
	if q.overTime {
		for _, window := range store.Windows() {
			// A roll-up's last interval reaches past its window.
			files, err := upTo(window + lookBack)
			if err == nil && len(files) <= maxSpreadFiles {
				return files, nil
			}
		}
	}
	return upTo(never)
}

func (r *Reader) affordable(files []store.File) bool {
	size := int64(0)
	return len(files) <= r.detail.exactFiles && !slices.ContainsFunc(files, func(f store.File) bool {
		size += f.Size()
		return size > r.detail.exactBytes
	})
}
