package journal

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store"
	"github.com/jvmtap/jvmtap/internal/store/index"
	"github.com/jvmtap/jvmtap/internal/store/readings"
)

const (
	maxCachedTables     = 1000
	maxCachedTableBytes = 32 << 20
	// metricsMargin is how far on each side of a range readings are sought, to find the values at its edges.
	metricsMargin = 10 * lookBack
	// lateReading is how long after an interval's end its metrics may be read.
	lateReading index.Millis = 1000
	// A time between readings is a gap if it is gapSteps times the usual one.
	gapSteps = 3
)

// history is one JVM's readings in and around a range.
type history struct {
	jvm      model.JVMID
	resource model.Resource
	within   index.Range
	// times rise. A time between two that exceeds longestStep is a gap.
	times       []index.Millis
	longestStep index.Millis
	// usualStep is 0 if there are too few readings to tell.
	usualStep index.Millis
	// tracks has each series of one metric.
	tracks map[string]*track
}

type track struct {
	attributes map[string]string
	counter    bool
	values     []trackValue
}

func (t *track) add(value trackValue) {
	// append alone would copy the values of a day five times over.
	if len(t.values) == cap(t.values) {
		t.values = slices.Grow(t.values, len(t.values))
	}
	t.values = append(t.values, value)
}

type trackValue struct {
	// row is the place in history.times.
	row       int
	value     float64
	since     index.Millis
	estimated bool
}

// histories visits each JVM that has readings around q's range, in the order of their ids. Of more than maxChoices, it
// takes those that were read last.
func (r *Reader) histories(ctx context.Context, q Query, name string, visit func(*history)) error {
	wide := index.Range{From: q.From - metricsMargin, To: q.To + metricsMargin}
	files := map[model.JVMID][]store.File{}
	for _, f := range r.listing.Metrics {
		if q.JVM.Matches(f.JVMID) && wide.Overlap(f.Hour()) > 0 {
			files[f.JVMID] = append(files[f.JVMID], f)
		}
	}
	lastHour := func(jvm model.JVMID) index.Millis { return files[jvm][len(files[jvm])-1].Hour().From }
	jvms := slices.SortedFunc(maps.Keys(files), func(a, b model.JVMID) int {
		return cmp.Or(cmp.Compare(r.listing.Seen[b], r.listing.Seen[a]), cmp.Compare(lastHour(b), lastHour(a)), model.CompareJVMIDs(a, b))
	})
	jvms = jvms[:min(len(jvms), maxChoices)]
	slices.SortFunc(jvms, model.CompareJVMIDs)
	for _, jvm := range jvms {
		h := &history{jvm: jvm, within: q.Range, tracks: map[string]*track{}}
		for _, f := range files[jvm] {
			if err := ctx.Err(); err != nil {
				return err
			}
			h.add(r.table(f), name, wide)
		}
		if len(h.times) > 0 {
			h.finish()
			visit(h)
		}
	}
	return nil
}

// table returns what can be read of a file. The time of the rest counts as not observed, and Events reports the damage.
func (r *Reader) table(f store.File) *readings.Table {
	key := [2]string{f.Folder, f.Path}
	table, known := r.tables.Get(key)
	if !known {
		table, _ = f.Metrics()
		r.tables.Put(key, table)
	}
	return table
}

func (h *history) add(table *readings.Table, name string, wide index.Range) {
	const skipped = -1
	rows := make([]int, len(table.Times))
	for i, at := range table.Times {
		rows[i] = skipped
		// A sender may repeat itself.
		if at >= wide.From && at < wide.To && (len(h.times) == 0 || at > h.times[len(h.times)-1]) {
			rows[i], h.times, h.resource = len(h.times), append(h.times, at), table.Resource
		}
	}
	for _, column := range table.Columns {
		if column.Name != name {
			continue
		}
		key := keyOf(column.Attributes)
		if h.tracks[key] == nil {
			h.tracks[key] = &track{attributes: column.Attributes, counter: column.Counter}
		}
		t := h.tracks[key]
		for row, value := range table.Values(column) {
			if rows[row] != skipped {
				t.add(trackValue{rows[row], value, column.Since, column.Estimated})
			}
		}
	}
}

func (h *history) finish() {
	byRow := func(a, b trackValue) int { return cmp.Compare(a.row, b.row) }
	for _, t := range h.tracks {
		if !slices.IsSortedFunc(t.values, byRow) {
			slices.SortStableFunc(t.values, byRow)
		}
	}
	var steps []index.Millis
	for i := 1; i < len(h.times); i++ {
		steps = append(steps, h.times[i]-h.times[i-1])
	}
	h.usualStep = usualStep(steps)
	h.longestStep = min(gapSteps*h.usualStep, metricsMargin)
	if h.usualStep == 0 {
		h.longestStep = min(max(gapSteps*cmp.Or(steps...), lookBack), metricsMargin)
	}
}

// usualStep returns the median time between two readings. The last step says nothing of it, since a collector reads once more as it stops.
func usualStep(steps []index.Millis) index.Millis {
	if len(steps) < 2 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(steps[:len(steps)-1]))
	return sorted[(len(sorted)-1)/2]
}

// rows returns the readings that stand for the range: those in it, or else the one just before it.
func (h *history) rows() (first, end int) {
	first, _ = slices.BinarySearch(h.times, h.within.From)
	end, _ = slices.BinarySearch(h.times, h.within.To+min(lateReading, h.longestStep/(2*gapSteps)))
	if first == end && first > 0 && first < len(h.times) && h.times[first]-h.times[first-1] <= h.longestStep {
		first--
	}
	return first, end
}

// stepTo returns the time from the previous reading to a row's, which is empty if that is a gap.
func (h *history) stepTo(row int) index.Range {
	if row == 0 || h.times[row]-h.times[row-1] > h.longestStep {
		return index.Range{}
	}
	return index.Range{From: h.times[row-1], To: h.times[row]}
}

// watchedUpTo is stepTo without the time in which the collector may have been down. A JVM's counters bridge a quick restart, but
// nothing else does.
func (h *history) watchedUpTo(row int) index.Range {
	step := h.stepTo(row)
	if h.usualStep > 0 && step.Length() > h.usualStep+h.usualStep/4 {
		step.From = step.To - h.usualStep
	}
	return step
}
