// Package tracer finds out where an application's OpenTelemetry tracer keeps the current span, so that the
// kernel can read its ids:
//
//	Thread.threadLocals > table > the entry of ThreadLocalContextStorage's ThreadLocal > value
//	ArrayBasedContext.entries > the value after SpanContextKey.KEY
//	SdkSpan.context or PropagatedSpan.spanContext > traceId, spanId and traceFlags
//
// The Java agent has its own copy of these classes, in other packages, and so may each application in a server.
package tracer

import (
	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/hotspot/remote"
)

// These bound what the kernel is told.
const (
	MaxCopies  = 4
	MaxClasses = 24
)

// Layout is what the kernel needs. The zero value turns the reading off.
type Layout struct {
	// Storages are the hashes of the ThreadLocals that hold a context.
	Storages     []Hash
	StorageCount int
	Keys         []Key
	Classes      []Class
	// These are fields of Thread, ThreadLocalMap, its Entry, ThreadLocal and String.
	Locals, Table, Referent, EntryValue, LocalHash, StringValue remote.Offset
}

// Hash is a ThreadLocal's threadLocalHashCode.
type Hash uint32

// Key is the static field that holds the key of a context's span.
type Key struct {
	Statics remote.Address
	Field   remote.Offset
}

// Role is what a class is on the way to the ids. The values are those of enum tracer_role.
type Role uint8

// The roles.
const (
	Context Role = iota + 1
	Span
	SpanContext
	Flags
)

// Class is a class on the way, with the fields that lead on.
type Class struct {
	Klass  oops.Klass
	Role   Role
	Fields []remote.Offset
}
