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

// These are the sizes of the BPF programs' arrays: for copies of the API in one JVM, and for classes.
const (
	MaxCopies  = 4
	MaxClasses = 24
)

// Layout is what the BPF programs need to find the current span. The zero value turns that off.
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

// Role says which step of the path to the ids a class is. The values are those of enum tracer_role.
type Role uint8

// The roles.
const (
	Context Role = iota + 1
	Span
	SpanContext
	Flags
)

// Class is a class on the path to the ids, with the offsets of the fields to follow.
type Class struct {
	Klass  oops.Klass
	Role   Role
	Fields []remote.Offset
}
