package store

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store/index"
	"github.com/jvmtap/jvmtap/internal/store/readings"
)

// The metrics that the timeline draws.
const (
	memoryUsed = "jvm.memory.used"
	pausedTime = "jvm.safepoint.time"
)

// IsMetrics reports whether the file is a journal of one JVM's metrics.
func (f File) IsMetrics() bool { return f.layout == metricsLayout }

// Metrics reads the named metrics of a file in Listing.Metrics, or all of them. After an error it returns what came before it.
func (f File) Metrics(names ...string) (*readings.Table, error) {
	decoder := readings.Decoder{Names: names}
	err := f.eachLine(decoder.Line)
	table := decoder.Table
	if err == nil && table.Lost > 0 {
		err = fmt.Errorf("reading %q: %d of its lines are damaged", f.Path, table.Lost)
	}
	return &table, err
}

// metricEvents visits the heap's use and the paused time of each reading.
func (f File) metricEvents(visit func(Event)) error {
	table, err := f.Metrics(memoryUsed, pausedTime)
	rows := make([]struct{ heap, paused Event }, len(table.Times))
	for _, column := range table.Columns {
		counter := fmt.Sprint(column.Since)
		if column.Estimated {
			counter += estimatedSuffix
		}
		for i, value := range table.Values(column) {
			switch row := &rows[i]; {
			case column.Name == pausedTime:
				row.paused = Event{Kind: PausedTotal, Value: int64(math.Round(value * float64(time.Second))), Text: counter}
			case column.Attributes["jvm.memory.type"] == "heap" && value > 0: // G1 says 0 until its first GC.
				row.heap = Event{Kind: HeapUsed, Value: row.heap.Value + int64(value)}
			}
		}
	}
	for i, row := range rows {
		for _, e := range []Event{row.heap, row.paused} {
			if e.Kind != "" {
				e.Service, e.JVMID, e.At = f.Service, f.JVMID, table.Times[i].Time()
				visit(e)
			}
		}
	}
	return err
}

// Events visits the events of the hours that overlap a range. A JVM's readings come among its other events, in the order
// of time; it skips those of JVMs that jvm does not match. It passes each file's error to damaged, and goes on.
func (l Listing) Events(ctx context.Context, within index.Range, jvm model.JVMID, damaged func(error), visit func(Event)) error {
	hours := map[index.Millis][]File{}
	for _, f := range slices.Concat(l.Metrics, l.Journals) {
		if within.Overlap(f.Hour()) > 0 && (!f.IsMetrics() || jvm.Matches(f.JVMID)) {
			hours[f.Hour().From] = append(hours[f.Hour().From], f)
		}
	}
	for _, hour := range slices.Sorted(maps.Keys(hours)) {
		pending := map[model.JVMID][]Event{}
		hold := func(e Event) { pending[e.JVMID] = append(pending[e.JVMID], e) }
		merge := func(e Event) {
			for due := pending[e.JVMID]; len(due) > 0 && !due[0].At.After(e.At); due = due[1:] {
				visit(due[0])
				pending[e.JVMID] = due[1:]
			}
			visit(e)
		}
		for _, f := range hours[hour] {
			if err := ctx.Err(); err != nil {
				return err
			}
			if f.IsMetrics() {
				damaged(f.Events(hold))
			} else {
				damaged(f.Events(merge))
			}
		}
		for _, jvm := range slices.SortedFunc(maps.Keys(pending), model.CompareJVMIDs) {
			for _, e := range pending[jvm] {
				visit(e)
			}
		}
	}
	return nil
}
