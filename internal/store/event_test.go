package store

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/jvmtap/jvmtap/internal/format/otlp/decode"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store/foldername"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

func TestAStormOfPausesKeepsItsLongestAndItsTotal(t *testing.T) {
	traces, second := ptrace.NewTraces(), time.Date(2026, 1, 31, 14, 0, 0, 0, time.UTC)
	spans := traces.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans()
	add := func(trace byte, name string, length time.Duration) ptrace.Span {
		span, begin := spans.AppendEmpty(), second.Add(time.Duration(trace)*30*time.Millisecond)
		span.SetName(name)
		span.SetTraceID(pcommon.TraceID{trace})
		span.SetStartTimestamp(pcommon.NewTimestampFromTime(begin))
		span.SetEndTimestamp(pcommon.NewTimestampFromTime(begin.Add(length)))
		return span
	}
	for trace := range byte(20) {
		add(trace, "jvm.safepoint", time.Duration(trace+1)*time.Millisecond)
	}
	gc := add(19, "jvm.gc", time.Millisecond)
	gc.SetParentSpanID(pcommon.SpanID{1})
	gc.Attributes().PutBool("jvm.gc.pause", true)
	gc.Attributes().PutStr("jvm.gc.cause", "System.gc()")
	add(20, "jvm.gc", time.Second).Attributes().PutBool("jvm.gc.pause", false)
	add(21, "jvm.vm_operation", time.Second).Attributes().PutBool("jvm.vm_operation.at_safepoint", false)

	events := timelineEvents(nil, model.Pauses(decode.Traces(traces)[0].Spans))
	require.Len(t, events, pausesPerSecond+1)
	assert.Equal(t, Event{Kind: Pause, At: second.Add(570 * time.Millisecond), Value: 20e6, Text: "System.gc()"}, events[0])
	assert.Equal(t, Event{Kind: ShortPauses, At: second, Value: 15 * 16 / 2 * 1e6}, events[pausesPerSecond])
}

func TestMetricsGiveTheHeapAndThePausedTime(t *testing.T) {
	// Beside the Java agent, the receiver's names have the prefix.
	for _, prefix := range []string{"", "jvmtap."} {
		metrics := pmetric.NewMetrics()
		list := metrics.ResourceMetrics().AppendEmpty().ScopeMetrics().AppendEmpty().Metrics()
		add := func(name string) pmetric.NumberDataPoint {
			metric := list.AppendEmpty()
			metric.SetName(prefix + name)
			metric.SetEmptySum().SetIsMonotonic(name == "jvm.safepoint.time")
			point := metric.Sum().DataPoints().AppendEmpty()
			point.SetStartTimestamp(pcommon.NewTimestampFromTime(start.Add(-time.Hour)))
			point.SetTimestamp(pcommon.NewTimestampFromTime(start))
			return point
		}
		for bytes, kind := range map[int64]string{1: "heap", 2: "heap", 4: "non_heap"} {
			point := add("jvm.memory.used")
			point.Attributes().PutInt("jvm.memory.pool.name", bytes)
			point.SetIntValue(bytes)
			point.Attributes().PutStr("jvm.memory.type", kind)
		}
		paused := add("jvm.safepoint.time")
		paused.SetDoubleValue(1.5)
		paused.Attributes().PutBool("jvmtap.estimated", prefix == "")

		var memory Memory
		var events []Event
		require.NoError(t, memory.Add(decode.Metrics(metrics)[0]))
		require.NoError(t, memory.Catalog().EachJournal("", func(f File) {
			assert.NoError(t, f.Events(func(e Event) { events = append(events, e) }))
		}))
		require.Len(t, events, 2)
		assert.Equal(t, Event{Service: foldername.Unknown, Kind: HeapUsed, At: start, Value: 3}, events[0])
		assert.EqualValues(t, 1.5e9, events[1].Value)
		since, estimated := events[1].Counter()
		assert.Equal(t, prefix == "", estimated)
		assert.Equal(t, index.At(start.Add(-time.Hour)), since)
	}
}
