package convert

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

// maxEventText is where an event's text is cut, in characters.
const maxEventText = 2000

// EventKind is stored in files.
type EventKind string

// The kinds of event.
const (
	// Pause has its duration for a value, and its cause in the first line of its text.
	Pause EventKind = "pause"
	// ShortPauses is the sum of those pauses of one second that are not kept singly.
	ShortPauses EventKind = "pauses"
	// HeapUsed has bytes for a value.
	HeapUsed    EventKind = "heap"
	Start       EventKind = "start"
	Exit        EventKind = "exit"
	Deadlock    EventKind = "deadlock"
	OutOfMemory EventKind = "out_of_memory"
	OOMKill     EventKind = "oom_kill"
)

// Event is the little that a timeline needs of a span, a log record or a metric.
type Event struct {
	Service string
	PID     int64
	Kind    EventKind
	At      time.Time
	Value   int64
	Text    string
}

// eventOf starts an event of a resource.
func eventOf(resource pcommon.Resource) Event {
	e := Event{Service: text(resource.Attributes(), serviceKey)}
	if pid, ok := resource.Attributes().Get(pidKey); ok {
		e.PID = max(pid.Int(), 0)
	}
	return e
}

func text(attributes pcommon.Map, key string) string {
	if value, ok := attributes.Get(key); ok {
		return value.AsString()
	}
	return ""
}

func cut(text string) string { return fmt.Sprintf("%.*s", maxEventText, text) }

// LogEvents returns the starts, exits, deadlocks and failures for want of memory.
func LogEvents(logs plog.Logs) (events []Event) {
	for _, resource := range logs.ResourceLogs().All() {
		e := eventOf(resource.Resource())
		for _, scope := range resource.ScopeLogs().All() {
			for _, record := range scope.LogRecords().All() {
				name, ours := strings.CutPrefix(record.EventName(), "jvm.")
				if e.Kind = EventKind(name); ours && slices.Contains([]EventKind{Start, Exit, Deadlock, OutOfMemory, OOMKill}, e.Kind) {
					e.At, e.Text = cmp.Or(record.Timestamp(), record.ObservedTimestamp()).AsTime(), cut(record.Body().AsString())
					events = append(events, e)
				}
			}
		}
	}
	return events
}

// HeapEvents adds up jvm.memory.used over the heap's pools.
func HeapEvents(metrics pmetric.Metrics) (events []Event) {
	for _, resource := range metrics.ResourceMetrics().All() {
		used := map[pcommon.Timestamp]int64{}
		for _, scope := range resource.ScopeMetrics().All() {
			for _, metric := range scope.Metrics().All() {
				if metric.Name() != "jvm.memory.used" || metric.Type() != pmetric.MetricTypeSum {
					continue
				}
				for _, point := range metric.Sum().DataPoints().All() {
					if text(point.Attributes(), "jvm.memory.type") == "heap" {
						used[point.Timestamp()] += point.IntValue()
					}
				}
			}
		}
		e := eventOf(resource.Resource())
		for _, at := range slices.Sorted(maps.Keys(used)) {
			e.Kind, e.At, e.Value = HeapUsed, at.AsTime(), used[at]
			events = append(events, e)
		}
	}
	return events
}
