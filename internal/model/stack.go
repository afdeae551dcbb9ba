package model

import (
	"slices"
	"strconv"

	"github.com/jvmtap/jvmtap/internal/marker"
)

// Stack is a call stack, leaf first. Its locations are shared between stacks and never change.
type Stack []*Location

// FrameKind says what sort of code a frame ran.
type FrameKind string

// The frame kinds. The first four are the values of jvm.frame.kind.
const (
	Interpreted FrameKind = "interpreted"
	C1          FrameKind = "c1"
	C2          FrameKind = "c2"
	// Stub is generated code that no compiler made: an adapter, an intrinsic, a native method's wrapper.
	Stub   FrameKind = "stub"
	Native FrameKind = "native"
	Kernel FrameKind = "kernel"
	// Marker stands where frames are missing or cannot be trusted, such as "[truncated]".
	Marker FrameKind = "marker"
	// Class is the leaf of an alloc, lock or heap sample, and each frame of a holders sample.
	Class FrameKind = "class"
)

// Location is one physical frame.
type Location struct {
	Kind FrameKind
	// Lines holds the innermost inlined call first. It is empty for native code without a symbol.
	Lines []Line
	// Mapping is set for native and kernel frames. Address is a native frame's offset in that file, and never its
	// address in the process, which would give away the layout of the address space.
	Mapping *Mapping
	Address Address
}

// Guessed returns how many of the lines are only a guess. Those come first, and then marker.Approximate.
func (l *Location) Guessed() int {
	return max(slices.IndexFunc(l.Lines, func(line Line) bool { return line.Function.Marker == marker.Approximate }), 0)
}

// Address is a virtual address, or in a Location an offset in a file.
type Address uint64

// Line is a position in a function. Number is 0 when unknown.
type Line struct {
	Function *Function
	Number   int
}

// String formats one Java frame as a StackTraceElement does, such as "a.B.run(B.java:7)". Any other frame is just
// its name.
func (l Line) String() string {
	function := l.Function
	switch {
	case !function.Java:
		return function.Name
	case function.Native:
		return function.Name + "(Native Method)"
	case function.File == "":
		return function.Name + "(Unknown Source)"
	case l.Number == 0:
		return function.Name + "(" + function.File + ")"
	default:
		return function.Name + "(" + function.File + ":" + strconv.Itoa(l.Number) + ")"
	}
}

// Function is a Java method, a native function, a stub or a marker.
type Function struct {
	// Name is like java.lang.Thread.run, or a demangled native name.
	Name string
	// SystemName is Name with the method's descriptor, or the mangled native name.
	SystemName string
	File       string
	// Java is set for Java methods, and Native for those of them that are declared native.
	Java, Native bool
	// Marker is set for a marker.
	Marker marker.Marker
}

// Mapping is the executable part of a native file.
type Mapping struct {
	File         string
	BuildID      string
	Start, Limit Address
	FileOffset   int64
}

// NewMapping describes a part of a file as if the file were loaded at address 0.
func NewMapping(file string, offset, size int64) *Mapping {
	return &Mapping{File: file, Start: Address(offset), Limit: Address(offset + size), FileOffset: offset}
}

// Mark makes the location of a marker.
func Mark(m marker.Marker) *Location {
	location := Synthetic(Marker, m.Name())
	location.Lines[0].Function.Marker = m
	return location
}

// Failure returns the first marker that stands for missing frames, or marker.None.
func (s Stack) Failure() marker.Marker {
	for _, location := range s {
		if location.Kind == Marker {
			return location.Lines[0].Function.Marker
		}
	}
	return marker.None
}

// Synthetic makes a location that is only a name, such as a class or a stub.
func Synthetic(kind FrameKind, name string) *Location {
	return &Location{Kind: kind, Lines: []Line{{Function: &Function{Name: name, SystemName: name}}}}
}
