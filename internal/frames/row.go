package frames

import (
	"path"
	"slices"
	"strings"

	"github.com/jvmtap/jvmtap/internal/marker"
	"github.com/jvmtap/jvmtap/internal/model"
)

// Mode is the kind of code that a CPU sample fell in.
type Mode int

// The modes.
const (
	Interpreted Mode = iota
	Compiled
	Native
	// Generated is the JVM's stubs and adapters.
	Generated
	// Modes is their number.
	Modes
)

// The rows of time that belongs to no Java method.
const (
	GCRow       = "[GC]"
	CompilerRow = "[JIT compiler]"
	vmRow       = "[other VM]"
	adapterRow  = "[adapters]"
	nativeRow   = "[native threads]"
)

// Parts of the names of threads, and of the VM operations in which the VM thread collects.
var (
	gcThreads    = []string{"GC ", "G1 ", "Gang worker", "ZWorker", "ZDriver", "ZDirector", "XWorker", "XDriver", "Shenandoah", "CMS", "Mark-Sweep"}
	gcOperations = []string{"VM_GenCollect", "VM_Serial", "VM_Parallel", "VM_G1", "VM_CGC", "VM_CMS", "VM_CollectFor", "VM_Z", "VM_X", "VM_Shenandoah"}
)

func containsAny(text string, parts []string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

// NameOf returns the innermost function of a location, or nothing.
func NameOf(location *model.Location) string {
	if len(location.Lines) == 0 {
		return ""
	}
	return location.Lines[0].Function.Name
}

// IsJava reports whether a location is the frame of a Java method.
func IsJava(location *model.Location) bool {
	return len(location.Lines) > 0 && location.Lines[0].Function.Java
}

func inLibJVM(location *model.Location) bool {
	return location.Mapping != nil && path.Base(location.Mapping.File) == "libjvm.so"
}

// RowOf returns the method, or the row in brackets, whose self time a sample counts towards.
func RowOf(sample model.Sample) (string, Mode) {
	stack := sample.Stack
	top := slices.IndexFunc(stack, IsJava)
	if top < 0 {
		return rowOutsideJava(sample), Native
	}
	method, above := stack[top], stack[:top]
	switch {
	case method.Lines[0].Function.Native:
		return NameOf(method), Native
	case len(above) == 0 && method.Kind == model.Interpreted:
		return NameOf(method), Interpreted
	case len(above) == 0:
		return NameOf(method), Compiled
	case slices.ContainsFunc(above, inLibJVM):
		return vmRow, Native
	case above[0].Kind == model.Marker:
		return NameOf(above[0]), Generated
	case above[0].Kind != model.Stub:
		return NameOf(method), Native
	case strings.Contains(strings.ToLower(NameOf(above[0])), "adapter"):
		return adapterRow, Generated
	default:
		return "[stub] " + NameOf(above[0]), Generated
	}
}

func rowOutsideJava(sample model.Sample) string {
	stack := sample.Stack
	collects := func(location *model.Location) bool { return containsAny(NameOf(location), gcOperations) }
	switch {
	case strings.Contains(sample.Thread.Name, "CompilerThre"):
		return CompilerRow
	case containsAny(sample.Thread.Name, gcThreads), slices.ContainsFunc(stack, collects):
		return GCRow
	case stack.Failure() != marker.None:
		return stack.Failure().Name()
	case slices.ContainsFunc(stack, inLibJVM):
		return vmRow
	default:
		return nativeRow
	}
}
