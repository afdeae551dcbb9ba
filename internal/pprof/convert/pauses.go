package convert

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// pausesPerSecond are kept singly, for each JVM. That bounds what a day's timeline has to read.
const pausesPerSecond = 5

// PauseEvents returns the stop-the-world pauses, each of which is a trace.
func PauseEvents(traces ptrace.Traces) (events []Event) {
	for _, resource := range traces.ResourceSpans().All() {
		var roots []ptrace.Span
		parts := map[pcommon.TraceID][]ptrace.Span{}
		for _, scope := range resource.ScopeSpans().All() {
			for _, span := range scope.Spans().All() {
				if !isPausePart(span) {
					continue
				}
				if parts[span.TraceID()] = append(parts[span.TraceID()], span); span.ParentSpanID().IsEmpty() {
					roots = append(roots, span)
				}
			}
		}
		slices.SortFunc(roots, func(a, b ptrace.Span) int {
			return cmp.Or(cmp.Compare(secondOf(a), secondOf(b)), cmp.Compare(lengthOf(b), lengthOf(a)))
		})
		e, rank := eventOf(resource.Resource()), 0
		for i, root := range roots {
			if rank++; i == 0 || secondOf(root) != secondOf(roots[i-1]) {
				rank = 0
			}
			e.At, e.Value = root.StartTimestamp().AsTime(), int64(lengthOf(root))
			switch {
			case rank < pausesPerSecond:
				e.Kind, e.Text = Pause, describePause(parts[root.TraceID()])
				events = append(events, e)
			case rank == pausesPerSecond:
				e.Kind, e.At, e.Text = ShortPauses, e.At.Truncate(time.Second), ""
				events = append(events, e)
			default:
				events[len(events)-1].Value += e.Value
			}
		}
	}
	return events
}

// isPausePart also takes the spans below a safepoint's, one of which is the root where that event is off.
func isPausePart(span ptrace.Span) bool {
	switch span.Name() {
	case "jvm.safepoint", "jvm.safepoint.sync":
		return true
	case "jvm.vm_operation":
		return text(span.Attributes(), "jvm.vm_operation.at_safepoint") == "true"
	case "jvm.gc":
		return text(span.Attributes(), "jvm.gc.pause") == "true"
	}
	return false
}

func secondOf(span ptrace.Span) int64 { return span.StartTimestamp().AsTime().Unix() }

func lengthOf(span ptrace.Span) time.Duration {
	return max(span.EndTimestamp().AsTime().Sub(span.StartTimestamp().AsTime()), 0)
}

func describePause(parts []ptrace.Span) string {
	find := func(key string) string {
		for _, span := range parts {
			if value := text(span.Attributes(), key); value != "" {
				return value
			}
		}
		return ""
	}
	collector, operation := find("jvm.gc.name"), find("jvm.vm_operation.name")
	lines := []string{cmp.Or(find("jvm.gc.cause"), collector, operation, "A safepoint")}
	for _, detail := range [][2]string{{"Collector", collector}, {"Operation", operation}, {"Asked for by", find("jvm.vm_operation.requester.thread.name")}} {
		if detail[1] != "" && detail[1] != lines[0] {
			lines = append(lines, detail[0]+": "+detail[1])
		}
	}
	if i := slices.IndexFunc(parts, func(span ptrace.Span) bool { return span.Name() == "jvm.safepoint.sync" }); i >= 0 {
		lines = append(lines, fmt.Sprintf("Stopping the threads: %.1f ms", lengthOf(parts[i]).Seconds()*1000))
	}
	return cut(strings.Join(lines, "\n"))
}
