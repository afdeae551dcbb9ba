package query

import (
	"fmt"
	"math"
	"slices"

	"github.com/jvmtap/jvmtap/internal/format/pprof"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

const (
	// maxFiles limits the files of one query. It allows a little more than a day of one JVM without roll-ups.
	maxFiles = 20_000
	// maxTraceFiles is how many files are read for one request. Roll-ups have no trace ids.
	maxTraceFiles = 2500
	// maxIdentified is how many snapshots are opened to learn their JVM, because their names do not say.
	maxIdentified = 50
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
		if x, err := r.catalog.Index(f); err == nil && x.To > q.From {
			files = append(files, f)
		}
	}
	return files
}

// stackFiles returns the files whose stacks answer a query. It prefers the intervals' own, which are exact, to roll-ups.
func (r *Reader) stackFiles(q Query) ([]store.File, error) {
	if q.Type.IsSnapshot() {
		return r.snapshots(q), nil
	}
	exact, err := r.files(q, nil)
	if q.TraceID != "" && (err != nil || len(exact) > maxTraceFiles) {
		return nil, fmt.Errorf("one request is searched for in at most %d files; choose a shorter range", maxTraceFiles)
	}
	if q.TraceID != "" || err == nil && r.affordable(exact) {
		return exact, nil
	}
	return r.files(q, func(x index.Index) bool {
		return x.To <= q.To && !slices.ContainsFunc(q.cuts, func(cut index.Millis) bool { return x.From < cut && cut < x.To })
	})
}

func (r *Reader) affordable(files []store.File) bool {
	size := int64(0)
	return len(files) <= r.detail.exactFiles && !slices.ContainsFunc(files, func(f store.File) bool {
		size += f.Size()
		return size > r.detail.exactBytes
	})
}

// snapshots returns the newest snapshot of each JVM that ran in the range, even one from before the range. If no JVM
// ran, it returns those of any.
func (r *Reader) snapshots(q Query) []store.File {
	series := r.listing.Series[q.Type]
	if series == nil {
		return nil
	}
	var all, running []store.File
	newest, pids, unnamed := map[model.JVMID]index.Millis{}, map[int64]bool{}, 0
	for _, f := range slices.Backward(series.Starting(index.Range{From: q.From - store.Margin, To: q.To})) {
		if f.Instance == "" {
			unnamed++
			if unnamed <= maxIdentified || !pids[f.PID] {
				f.Instance = r.instanceOf(f)
			} else {
				continue
			}
		}
		// A snapshot that was sent in parts is several files of one time.
		newest[f.JVMID], pids[f.PID] = max(newest[f.JVMID], index.At(f.Start)), true
		if !q.mayBeIn(f) || newest[f.JVMID] != index.At(f.Start) {
			continue
		}
		all = append(all, f)
		if r.lastSeen(f) >= q.From-lookBack {
			running = append(running, f)
		}
	}
	if len(running) == 0 {
		return all
	}
	return running
}

// instanceOf reads the instance from a file whose name lacks it, as in formats 1 and 2.
func (r *Reader) instanceOf(f store.File) string {
	key := [2]string{f.Folder, f.Path}
	if _, known := r.instances[key]; !known {
		r.instances[key] = ""
		if p, _, err := f.Read(); err == nil { // A damaged file is reported when its stacks are read.
			r.instances[key] = pprof.JVMOf(p).Instance
		}
	}
	return r.instances[key]
}

// lastSeen returns the start of the last profile of a file's JVM, whether or not that one's name has the instance.
func (r *Reader) lastSeen(f store.File) index.Millis {
	return max(r.listing.Seen[f.JVMID], r.listing.Seen[model.JVMID{PID: f.PID}])
}
