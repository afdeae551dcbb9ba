package events

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

type settings = map[model.EventName]model.EventOptions

// observation is all that was reported of one JVM.
type observation struct {
	spans  []model.Span
	logs   []model.Log
	totals *model.EventTotals
	// firstTraps and lastTraps are the JVM's own counts of deoptimisations, in the first and the last report that has them.
	firstTraps, lastTraps map[string]int64
}

func observe(recording *record.Recording, jvm *jvmtest.JVM) observation {
	var o observation
	for _, report := range recording.Reports(jvm.PID) {
		o.spans, o.logs = append(o.spans, report.Spans...), append(o.logs, report.Logs...)
		if report.Metrics != nil && report.Metrics.Events != nil {
			o.totals = report.Metrics.Events
		}
		if report.Metrics != nil && report.Metrics.Deoptimizations != nil {
			o.lastTraps = report.Metrics.Deoptimizations
		}
		if o.firstTraps == nil {
			o.firstTraps = o.lastTraps
		}
	}
	slices.SortStableFunc(o.spans, func(a, b model.Span) int { return a.Start.Compare(b.Start) })
	return o
}

// awaitNames waits until the events so far are named, which needs their JVM alive. The recording must have metrics.
func awaitNames(recording *record.Recording, jvm *jvmtest.JVM) {
	now := time.Now()
	recording.Until("a later report", func() bool {
		return slices.ContainsFunc(recording.Reports(jvm.PID), func(r model.Report) bool { return r.Metrics != nil && r.Metrics.Time.After(now) })
	})
}

// afterExit waits for a JVM to end, and for its last report.
func afterExit(t *testing.T, recording *record.Recording, jvm *jvmtest.JVM) (o observation) {
	t.Helper()
	require.Zero(t, jvm.Wait(), "%s", jvm.Lines())
	recording.Until("the last report", func() bool {
		o = observe(recording, jvm)
		return len(o.logsOf("jvm.exit")) > 0
	})
	return o
}

// value returns an attribute as text, or "".
func value(attributes []model.Attribute, key string) string {
	for _, attribute := range attributes {
		switch {
		case attribute.Key != key:
		case attribute.Type == model.TextAttribute:
			return attribute.Text
		case attribute.Type == model.BoolAttribute:
			return strconv.FormatBool(attribute.Number == 1)
		default:
			return strconv.FormatInt(attribute.Number, 10)
		}
	}
	return ""
}

// has checks pairs of keys and values.
func has(attributes []model.Attribute, pairs []string) bool {
	for pair := range slices.Chunk(pairs, 2) {
		if value(attributes, pair[0]) != pair[1] {
			return false
		}
	}
	return true
}

func (o observation) spansOf(name string, pairs ...string) []model.Span {
	return slices.DeleteFunc(slices.Clone(o.spans), func(span model.Span) bool { return span.Name != name || !has(span.Attributes, pairs) })
}

func (o observation) logsOf(name string, pairs ...string) []model.Log {
	return slices.DeleteFunc(slices.Clone(o.logs), func(log model.Log) bool { return log.Name != name || !has(log.Attributes, pairs) })
}

func (o observation) parent(t *testing.T, child model.Span) model.Span {
	t.Helper()
	i := slices.IndexFunc(o.spans, func(span model.Span) bool { return span.Trace == child.Trace && span.ID == child.Parent })
	require.GreaterOrEqual(t, i, 0, "no parent of %+v", child)
	return o.spans[i]
}

func (o observation) count(t *testing.T, event model.EventName) model.EventCount {
	t.Helper()
	require.NotNil(t, o.totals)
	i := slices.IndexFunc(o.totals.Counts, func(count model.EventCount) bool { return count.Event == event })
	require.GreaterOrEqual(t, i, 0, "no count of %s", event)
	return o.totals.Counts[i]
}

func took(span model.Span) time.Duration { return span.End.Sub(span.Start) }
