// Package tracer finds out where an application's tracer keeps the current span and the name of its request, so that the
// kernel can read them.
//
// Each tracer is a few rows of a table, which say what path to follow from an object of some class. A Search looks for
// those classes in a JVM, and compiles the rows that apply into a small program. The kernel runs it for each sample,
// starting at the current java.lang.Thread.
package tracer

import "github.com/jvmtap/jvmtap/hotspot/remote"

// MaxSteps is the length of the longest program that the kernel takes.
const MaxSteps = 1024

// Wanted says what the program is to read.
type Wanted struct{ Spans, Endpoints bool }

// Layout is what the BPF programs need to find the current span.
type Layout struct {
	Steps []Step
	// Tracers names the tracers whose storage the program looks in. It is empty if it reads only endpoints.
	Tracers []string
}

// Step is one instruction. A program has a current object, a current array, a key with an index, and a number.
//
// A step that loads null or cannot read memory fails, and the program then goes on where the innermost Try says.
// If there is none, it ends.
type Step struct {
	Op     Op
	Offset remote.Offset
	Value  int64
	// Next is the index of the step to jump to.
	Next int
}

// Op is an operation. The values are those of enum tracer_op.
type Op uint8

// The operations.
const (
	Fail    Op = iota
	Try        // Remembers the object, and that a failure goes on at Next.
	Keep       // Ends a Try, and jumps.
	Back       // Ends a Try, returns to its object, and jumps.
	Call       // Jumps, up to a Return.
	Return     // Goes on after the last Call.
	IfEqual    // Jumps if the number is Value.
	IfKey      // Jumps if the object is the key.
	Advance    // Adds Value to the index, and jumps.
	Unknown    // Reports the number as a class that stopped the search for a span, and fails.

	Field   // Loads the reference at Offset.
	Root    // Loads the reference at the address Value, which is outside the heap.
	Element // Loads the array's element at the key.
	Bucket  // Loads the element of a hash table at the key plus the index.
	Indexed // Loads the array's element at the index.
	Open    // Makes the object the current array.
	Class   // Reads the object's Klass as the number.
	Number  // Reads the number at Offset, of Value bytes. An int keeps its sign.

	Key       // Sets the key to Value, and the index to 0.
	ObjectKey // Sets the key to the object, and the index to 0.
	SameHash  // Fails unless the number and the key agree in their low 31 bits.
	AtLeast   // Fails if the number is less than Value.
	HasBits   // Fails unless the number has a bit of Value.

	TraceHex  // Takes the array's 32 hexadecimal digits as the trace id.
	SpanHex   // Takes its 16 as the span id.
	TraceHigh // Takes the number as the first half of the trace id.
	TraceLow  // Takes it as the second half.
	Span      // Takes it as the span id.
	Sampled   // Notes that the span is exported.
	Found     // Accepts the ids.

	Naming  // Ends the search for a span.
	Request // Takes the object's address to identify the request.
	Method  // Takes the array as the text of the HTTP method. The number is the String's coder.
	Route   // Takes it as the route, or as the whole name.
)
