package jfr

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/model"
)

func span(name string, id, parent byte, start, end int, attributes ...model.Attribute) model.Span {
	return model.Span{Name: name, ID: model.SpanID{id}, Parent: model.SpanID{parent}, Start: millis(start), End: millis(end), Attributes: attributes}
}

func inTrace(trace byte, s model.Span) model.Span {
	s.Trace = model.TraceID{trace}
	return s
}

func gc(manager string, pause bool, start, end int) model.Span {
	return span("jvm.gc", 9, 8, start, end, model.Text("jvm.gc.name", manager), model.Bool("jvm.gc.pause", pause))
}

func TestASafepointsEventsShareItsID(t *testing.T) {
	c := written(t, model.Report{Spans: []model.Span{
		span("jvm.safepoint", 1, 0, 10, 20), span("jvm.safepoint.sync", 2, 1, 10, 13),
		span("jvm.vm_operation", 3, 1, 13, 19, model.Text("jvm.vm_operation.requester.thread.name", "main"), model.Int("jvm.vm_operation.requester.thread.id", 5)),
		inTrace(2, span("jvm.vm_operation", 4, 0, 30, 31)), inTrace(3, span("jvm.safepoint", 5, 0, 40, 41)),
	}})
	require.Len(t, c.events[safepointBegin], 2)
	require.Len(t, c.events[safepointSynchronization], 1)
	assert.EqualValues(t, 3*time.Millisecond, c.events[safepointBegin][0].get("duration").number)
	assert.Equal(t, millis(20).UnixNano(), c.events[safepointEnd][0].get("startTime").number)
	assert.EqualValues(t, 2, c.events[safepointEnd][1].get("safepointId").number)
	assert.EqualValues(t, 1, c.events[vmOperation][0].get("safepointId").number)
	assert.Equal(t, "main", c.events[vmOperation][0].get("caller.javaName").text)
	assert.Zero(t, c.events[vmOperation][1].get("safepointId").number)
}

func TestACycleHasItsPauses(t *testing.T) {
	remark := func(id byte) model.Span {
		return span("jvm.vm_operation", id, 0, 50, 54, model.Text("jvm.vm_operation.name", "G1PauseRemark"), model.Bool("jvm.vm_operation.at_safepoint", true))
	}
	cycle := span("jvm.gc.concurrent_cycle", 1, 0, 10, 90)
	for name, test := range map[string]struct {
		first, second []model.Span
		want          []string
	}{
		"ZGC, with cycles that were not seen whole": {
			[]model.Span{gc("ZGC Major Pauses", true, 1, 2), gc("ZGC Major Pauses", true, 10, 12), gc("ZGC Minor Pauses", true, 20, 27)},
			[]model.Span{gc("ZGC Major Pauses", true, 30, 33), gc("ZGC Major Cycles", false, 9, 90)},
			[]string{"ZGC Major 1ms 1ms 1", "ZGC Major 5ms 3ms 2", "ZGC Minor 7ms 7ms 1"},
		},
		"G1": {
			[]model.Span{gc("G1 Young Generation", true, 20, 22), remark(8), gc("G1 Concurrent GC", true, 51, 54)}, []model.Span{cycle},
			[]string{"G1New 2ms 2ms 1", "G1Old 3ms 3ms 1"},
		},
		"G1 without a manager for Remark": {[]model.Span{remark(2)}, []model.Span{cycle}, []string{"G1Old 4ms 4ms 1"}},
	} {
		c := written(t, model.Report{Spans: test.first}, model.Report{Spans: test.second})
		pauses := map[int64]int{}
		for _, pause := range c.events[gcPhasePause] {
			pauses[pause.get("gcId").number]++
		}
		var found []string
		for _, event := range c.events[garbageCollection] {
			found = append(found, fmt.Sprint(event.get("name").text, " ", time.Duration(event.get("sumOfPauses").number),
				time.Duration(event.get("longestPause").number), pauses[event.get("gcId").number]))
		}
		assert.Equal(t, test.want, found, name)
	}
}
