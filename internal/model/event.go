package model

import "time"

// TraceID and SpanID are as in W3C trace context. Zero means none.
type (
	TraceID [16]byte
	SpanID  [8]byte
)

// Span is an event with a duration.
type Span struct {
	Name       string
	Trace      TraceID
	ID, Parent SpanID
	Start, End time.Time
	Attributes []Attribute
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
}
