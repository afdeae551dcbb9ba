// Package memory has the checks of the heap, of memory outside it, of the limits on both, and of running out.
package memory

import (
	"fmt"

	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/query"
	"github.com/jvmtap/jvmtap/internal/store/index"
	"github.com/jvmtap/jvmtap/internal/terminal"
)

// Checks are those of this package.
var Checks = []check.Check{
	{Name: check.OutOfMemory, Harm: check.StopsWork, Needs: check.Signal(model.OutOfMemory), Judge: check.Single(judgeOutOfMemory)},
	{Name: "native_out_of_memory", Harm: check.StopsWork, Scope: check.Stretches, Needs: check.Signal(model.Exceptions), Judge: check.Single(judgeNativeFailures)},
	{Name: check.ContainerMemory, Harm: check.NearsLimit, Judge: check.Single(judgeContainer)},
	{Name: check.Heap, Harm: check.NearsLimit, Judge: check.Single(judgeHeap)},
	{Name: "direct_buffers", Harm: check.NearsLimit, Judge: check.Single(judgeDirectBuffers)},
	{Name: "file_descriptors", Harm: check.NearsLimit, Judge: check.Single(judgeFiles)},
	{Name: check.NativeGrowth, Harm: check.Wastes, Judge: check.Single(judgeNativeGrowth), Explains: []check.Name{check.ContainerMemory}},
}

// From these shares of a limit, a use is an alarm, or is listed.
const fullAlarm, fullNote = 0.9, 0.75

func errNotStored(metric string) error {
	return fmt.Errorf("the metric %s was not recorded; `jvmtap doctor` says whether the JVM can give it", metric)
}

func size(bytes float64) string { return terminal.Bytes(int64(bytes)) }

func filled(used, limit float64) string {
	return fmt.Sprintf("%s of %s (%s)", size(used), size(limit), check.Percent(check.Ratio(used, limit)))
}

// valueAt returns the last value up to a moment, or the first value.
func valueAt(series *query.Series, at index.Millis) float64 {
	value := series.First.Value
	for _, p := range series.Points {
		if p.At <= at {
			value = p.Value
		}
	}
	return value
}

// worst returns the highest point, or the last if that is about as high.
func worst(series *query.Series) query.Point {
	const about = 0.98
	if series.Last.Value >= about*series.Max.Value {
		return series.Last
	}
	return series.Max
}

// episode returns the time around a peak in which a series stayed at a level, so that only what happened then can be its symptom.
// It begins a stretch earlier, since the limit is felt on the way up.
func episode(s *check.Subject, points []query.Point, peak query.Point, level float64) index.Range {
	during := s.Life()
	for _, p := range points {
		switch {
		case p.Value >= min(level, peak.Value):
		case p.At < peak.At:
			during.From = max(during.From, p.At-check.Stretch)
		case p.At > peak.At:
			during.To = min(during.To, p.At)
		}
	}
	return during
}

// whenPast says when a point was, as a phrase to end a title, unless it is the last.
func whenPast(p query.Point, series *query.Series) string {
	if p.At == series.Last.At {
		return ""
	}
	return ", at " + check.Clock(p.At.Time())
}

// seriesWith returns the series with a value of an attribute, or nil.
func seriesWith(all []query.Series, key, value string) *query.Series {
	for i := range all {
		if all[i].Attributes[key] == value {
			return &all[i]
		}
	}
	return nil
}
