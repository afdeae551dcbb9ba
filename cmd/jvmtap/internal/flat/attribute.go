package flat

import (
	"path"
	"slices"
	"strings"

	"github.com/jvmtap/jvmtap/internal/marker"
	"github.com/jvmtap/jvmtap/internal/model"
)

// mode is the kind of code that a CPU sample fell in.
type mode int

const (
	interpreted mode = iota
	compiled
	native
	// generated is the JVM's stubs and adapters, which are in none of the three columns.
	generated
	modes
)

// The rows of time that belongs to no Java method.
const (
	gcRow       = "[GC]"
	compilerRow = "[JIT compiler]"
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

func nameOf(location *model.Location) string {
	if len(location.Lines) == 0 {
		return ""
	}
	return location.Lines[0].Function.Name
}

func isJava(location *model.Location) bool {
	return len(location.Lines) > 0 && location.Lines[0].Function.Java
}

func inLibJVM(location *model.Location) bool {
	return location.Mapping != nil && path.Base(location.Mapping.File) == "libjvm.so"
}

// RowOf returns the method, or the row in brackets, whose self time a sample counts towards.
func RowOf(sample model.Sample) string {
	row, _ := attribute(sample)
	return row
}

// attribute returns the row whose self time a sample counts towards.
func attribute(sample model.Sample) (string, mode) {
	stack := sample.Stack
	top := slices.IndexFunc(stack, isJava)
	if top < 0 {
		return attributeOutsideJava(sample), native
	}
	method, above := stack[top], stack[:top]
	switch {
	case method.Lines[0].Function.Native:
		return nameOf(method), native
	case len(above) == 0 && method.Kind == model.Interpreted:
		return nameOf(method), interpreted
	case len(above) == 0:
		return nameOf(method), compiled
	case slices.ContainsFunc(above, inLibJVM):
		return vmRow, native
	case above[0].Kind == model.Marker:
		return nameOf(above[0]), generated
	case above[0].Kind != model.Stub:
		return nameOf(method), native
	case strings.Contains(strings.ToLower(nameOf(above[0])), "adapter"):
		return adapterRow, generated
	default:
		return "[stub] " + nameOf(above[0]), generated
	}
}

func attributeOutsideJava(sample model.Sample) string {
	stack := sample.Stack
	collects := func(location *model.Location) bool { return containsAny(nameOf(location), gcOperations) }
	switch {
	case strings.Contains(sample.Thread.Name, "CompilerThre"):
		return compilerRow
	case containsAny(sample.Thread.Name, gcThreads), slices.ContainsFunc(stack, collects):
		return gcRow
	case stack.Failure() != marker.None:
		return stack.Failure().Name()
	case slices.ContainsFunc(stack, inLibJVM):
		return vmRow
	default:
		return nativeRow
	}
}
