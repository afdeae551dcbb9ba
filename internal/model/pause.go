package model

import (
	"cmp"
	"slices"
	"time"
)

// The names of the spans that make up a pause.
const (
	SafepointSpan     = "jvm.safepoint"
	SafepointSyncSpan = "jvm.safepoint.sync"
	VMOperationSpan   = "jvm.vm_operation"
	GCSpan            = "jvm.gc"
)

// Duration returns the span's length, which is never negative.
func (s Span) Duration() time.Duration { return max(s.End.Sub(s.Start), 0) }

// Attribute returns the attribute with the given key, or the zero Attribute.
func (s Span) Attribute(key string) Attribute { return attributeOf(s.Attributes, key) }

// Attribute returns the attribute with the given key, or the zero Attribute.
func (l Log) Attribute(key string) Attribute { return attributeOf(l.Attributes, key) }

func attributeOf(attributes []Attribute, key string) Attribute {
	if i := slices.IndexFunc(attributes, func(a Attribute) bool { return a.Key == key }); i >= 0 {
		return attributes[i]
	}
	return Attribute{}
}

// Pause is a time in which the JVM had stopped all of its Java threads.
type Pause struct {
	// Span is the safepoint. If that event is off, it is the VM operation or the collection instead.
	Span
	// Sync is the time to safepoint, or nil if that is not known.
	Sync *Span
	// Operations and Collections are what the JVM did during the pause.
	Operations, Collections []Span
}

// Pauses assembles the pauses among the spans of one report. It leaves out handshakes and concurrent work.
// A pause is one trace, which is reported whole.
func Pauses(spans []Span) []Pause {
	var pauses []Pause
	byTrace := map[TraceID]int{}
	for _, span := range spans {
		if _, known := byTrace[span.Trace]; !known && span.Parent == (SpanID{}) && stopsThreads(span) {
			byTrace[span.Trace], pauses = len(pauses), append(pauses, Pause{Span: span})
		}
	}
	for _, span := range spans {
		if i, known := byTrace[span.Trace]; known {
			pauses[i].add(span)
		}
	}
	return pauses
}

func stopsThreads(span Span) bool {
	switch span.Name {
	case SafepointSpan:
		return true
	case VMOperationSpan:
		return span.Attribute("jvm.vm_operation.at_safepoint").Number != 0
	case GCSpan:
		return span.Attribute("jvm.gc.pause").Number != 0
	}
	return false
}

func (p *Pause) add(span Span) {
	switch span.Name {
	case SafepointSyncSpan:
		p.Sync = &span
	case VMOperationSpan:
		p.Operations = append(p.Operations, span)
	case GCSpan:
		p.Collections = append(p.Collections, span)
	}
}

// TimeToSafepoint returns how long the threads took to stop, or 0 if that is not known.
func (p Pause) TimeToSafepoint() time.Duration {
	if p.Sync == nil {
		return 0
	}
	return p.Sync.Duration()
}

func firstText(spans []Span, key string) (text string) {
	for _, span := range spans {
		text = cmp.Or(text, span.Attribute(key).Text)
	}
	return text
}

// Operation returns the name of the VM operation, if it is known.
func (p Pause) Operation() string { return firstText(p.Operations, "jvm.vm_operation.name") }

// Requester returns the name of the thread that asked for the VM operation, if it is known.
func (p Pause) Requester() string {
	return firstText(p.Operations, "jvm.vm_operation.requester.thread.name")
}

// RequesterStack returns that thread's stack, in the format of printStackTrace, if it was taken.
func (p Pause) RequesterStack() string { return firstText(p.Operations, "code.stacktrace") }

// Spans returns all of the pause's spans, its own first.
func (p Pause) Spans() []Span {
	spans := []Span{p.Span}
	if p.Sync != nil {
		spans = append(spans, *p.Sync)
	}
	for _, span := range slices.Concat(p.Operations, p.Collections) {
		if span.Name != p.Name || span.ID != p.ID {
			spans = append(spans, span)
		}
	}
	return spans
}

// Collector returns the name of the garbage collector, if one ran.
func (p Pause) Collector() string { return firstText(p.Collections, "jvm.gc.name") }

// GCCause returns the JVM's reason for the collection. The pauses of a concurrent cycle may have none.
func (p Pause) GCCause() string {
	if cause := firstText(p.Collections, "jvm.gc.cause"); cause != "No GC" {
		return cause
	}
	return ""
}

// plainOperations are the names that the GC log has for some VM operations.
var plainOperations = map[string]string{"G1PauseRemark": "G1 Remark pause", "G1PauseCleanup": "G1 Cleanup pause"}

// Cause says in a few words why the JVM paused, such as "System.gc()" or "G1 Remark pause".
func (p Pause) Cause() string {
	return cmp.Or(plainOperations[p.Operation()], p.GCCause(), p.Operation(), p.Collector(), "A safepoint")
}
