package events

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal"
)

var epoch = time.Unix(1_700_000_000, 0)

func between(name string, start, end time.Duration) *node {
	return &node{Span: model.Span{Name: name, Start: epoch.Add(start), End: epoch.Add(end)}}
}

func newTraces() (*traces, map[string]int) {
	drops := map[string]int{}
	return &traces{out: &signal.Output{Drop: func(limit string, count int) { drops[limit] += count }}}, drops
}

// taken gives each span as "parent>name", or its name alone if it is a root.
func taken(t *traces) (lineage []string) {
	spans, _ := t.out.Take()
	for _, span := range spans {
		name := span.Name
		for _, parent := range spans {
			if parent.ID == span.Parent && parent.Trace == span.Trace {
				name = parent.Name + ">" + name
			}
		}
		lineage = append(lineage, name)
	}
	return lineage
}

func TestATraceWaitsForItsRootAcrossIntervals(t *testing.T) {
	traces, _ := newTraces()
	traces.add(family{tid: 1}, between("gc", 3, 4), true)
	traces.add(family{tid: 2}, between("elsewhere", 3, 4), true)
	traces.add(family{tid: 1}, between("operation", 2, 5), true)
	traces.expire(epoch.Add(time.Second), false)
	assert.Empty(t, taken(traces))
	traces.add(family{tid: 1}, between("safepoint", 1, 6), false)
	assert.Equal(t, []string{"safepoint", "safepoint>operation", "operation>gc"}, taken(traces))
	traces.expire(epoch.Add(2*maxWait), false)
	assert.Equal(t, []string{"elsewhere"}, taken(traces))
}

func TestASpanWhoseParentWasLostIsNotAdopted(t *testing.T) {
	traces, _ := newTraces()
	traces.add(family{}, between("orphan", 1, 2), true)
	traces.add(family{}, between("safepoint", 3, 4), false)
	assert.Equal(t, []string{"orphan", "safepoint"}, taken(traces))
}

func TestChildrenTakeThePlaceOfAHiddenSpan(t *testing.T) {
	traces, _ := newTraces()
	operation := between("operation", 2, 5)
	operation.hidden = true
	traces.add(family{}, between("gc", 3, 4), true)
	traces.add(family{}, operation, true)
	traces.add(family{}, between("safepoint", 1, 6), false)
	assert.Equal(t, []string{"safepoint", "safepoint>gc"}, taken(traces))
}

func TestEndlessNestingStaysBounded(t *testing.T) {
	traces, _ := newTraces()
	const depth = 10 * maxWaiting
	for i := range time.Duration(depth) {
		traces.add(family{}, between("init", -i, i), true)
		held := 0
		for _, w := range traces.waiting {
			held += 1 + w.size
		}
		require.LessOrEqual(t, held, maxWaiting)
	}
	traces.expire(epoch, true)
	spans, _ := traces.out.Take()
	assert.Len(t, spans, depth)
}

func TestAFloodCostsOtherEventsNothing(t *testing.T) {
	traces, drops := newTraces()
	for range signal.MaxRecords + 5 {
		traces.publish(between("park", 1, 2))
	}
	large := between("sleep", 1, 2)
	large.Attributes = []model.Attribute{model.Text("code.stacktrace", strings.Repeat("x", signal.MaxTextBytes))}
	traces.publish(large)
	traces.publish(large)
	traces.publish(between("safepoint", 1, 2))
	assert.Equal(t, map[string]int{signal.DroppedFull: 6}, drops)
	spans, _ := traces.out.Take()
	require.Len(t, spans, signal.MaxRecords+2)
	assert.Equal(t, "safepoint", spans[len(spans)-1].Name)
	assert.False(t, traces.out.Refuses("park"), "each interval starts afresh")
}
