package model

import (
	"encoding/binary"
	"math/rand/v2"
	"time"
)

// TraceID is as in W3C trace context. Zero means none.
type TraceID [16]byte

// SpanID is as in W3C trace context. Zero means none.
type SpanID [8]byte

// NewTraceID returns a random id.
func NewTraceID() (id TraceID) {
	binary.LittleEndian.PutUint64(id[:], rand.Uint64())
	binary.LittleEndian.PutUint64(id[8:], rand.Uint64()|1)
	return id
}

// NewSpanID returns a random id.
func NewSpanID() (id SpanID) {
	binary.LittleEndian.PutUint64(id[:], rand.Uint64()|1)
	return id
}

// Link names a span: one of the application's own, or of ours. Zero means none.
type Link struct {
	Trace TraceID
	Span  SpanID
}

// Span is an event with a duration.
type Span struct {
	Name       string
	Trace      TraceID
	ID, Parent SpanID
	Start, End time.Time
	Attributes []Attribute
	// Links lead to spans of other traces.
	Links []Link
	// Failure, if set, is the message of an error status.
	Failure string
}

// Severity ranks a log record.
type Severity uint8

// The severities.
const (
	Info Severity = iota
	Warning
	Error
)

// Log is an event without a duration.
type Log struct {
	// Name is the event name, such as jvm.class.load.
	Name       string
	Time       time.Time
	Severity   Severity
	Message    string
	Attributes []Attribute
	// Link is the span that the thread was in.
	Link Link
}

// EventName is an event's key under "events" in the configuration.
type EventName string

// The events.
const (
	GC             EventName = "gc"
	Safepoint      EventName = "safepoint"
	VMOperation    EventName = "vm_operation"
	ClassInit      EventName = "class_init"
	Compile        EventName = "compile"
	Monitor        EventName = "monitor"
	Wait           EventName = "wait"
	Park           EventName = "park"
	Sleep          EventName = "sleep"
	ClassLoad      EventName = "class_load"
	Deoptimization EventName = "deoptimization"
	ThreadLife     EventName = "thread"
	OutOfMemory    EventName = "out_of_memory"
	CompiledMethod EventName = "compiled_method"
	Pinned         EventName = "pinned"
	Yield          EventName = "yield"
	Unpark         EventName = "unpark"
	Notify         EventName = "notify"
	Deadlock       EventName = "deadlock"
	StuckPool      EventName = "stuck_pool"

	SystemGC            EventName = "system_gc"
	DeoptimizationStorm EventName = "deoptimization_storm"
	ThreadLeak          EventName = "thread_leak"
	ClassLoaderLeak     EventName = "class_loader_leak"
)

// EventOptions tune an enabled event.
type EventOptions struct {
	// Threshold is the shortest duration that makes a span.
	Threshold time.Duration
	// Stack adds the Java stack.
	Stack bool
}
