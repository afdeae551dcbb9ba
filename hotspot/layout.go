package hotspot

import (
	"fmt"

	"github.com/jvmtap/jvmtap/hotspot/codecache"
	"github.com/jvmtap/jvmtap/hotspot/javathread"
	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vthread"
	"github.com/jvmtap/jvmtap/hotspot/x86"
)

// Layout is all that a stack walker needs to know about one JVM. An offset that does not apply is 0.
type Layout struct {
	Heaps          []codecache.Heap
	Blob           codecache.BlobLayout
	Interpreter    x86.Interpreter
	Method         codecache.MethodLayout
	Thread         javathread.Layout
	Continuation   vthread.ContinuationLayout
	Deoptimization DeoptimizationLayout
	Objects        oops.ObjectFormat
	// The BPF programs need these three to read the heap. Movement is zero if it is unknown.
	Fields   objectFields
	Movement oops.MovementLayout
	Threads  javathread.ListLayout
	// CallStubReturn is the return address that marks an entry frame, where native code has called Java code.
	CallStubReturn remote.Address
	// SafepointCounter is 0 if it is unknown.
	SafepointCounter remote.Address
	// CallWrapperAnchor is the offset of the saved JavaFrameAnchor in a JavaCallWrapper.
	CallWrapperAnchor remote.Offset
}

type objectFields struct{ ArrayLength, LayoutHelper remote.Offset }

// DeoptimizationLayout holds the offsets of the vframeArray, which describes a compiled frame while interpreted frames
// replace it.
type DeoptimizationLayout struct {
	// Array is in JavaThread, FrameCount and Elements in the array, and Method and BCI in an element.
	Array, FrameCount, Elements remote.Offset
	ElementSize, Method, BCI    remote.Offset
	// Caller is the offset, in the array, of the frame that called the compiled one.
	Caller, CallerSize remote.Offset
}

// Layout reads the JVM's layout. Only Thread.VTables changes later, when a new kind of thread starts.
func (vm *VM) Layout() (*Layout, error) {
	r, need := vm.NewReader(), vm.Tables.Require()
	layout := &Layout{
		Threads: vm.JavaThreads.Fields.ListLayout,
		Deoptimization: DeoptimizationLayout{
			Array: need.Offset("JavaThread::_vframe_array_head"), FrameCount: need.Offset("vframeArray::_frames"),
			// The elements are at the end of the array, whose declared size includes the first one.
			Elements: need.Size("vframeArray") - need.Size("vframeArrayElement"), ElementSize: need.Size("vframeArrayElement"),
			Method: need.Offset("vframeArrayElement::_method"), BCI: need.Offset("vframeArrayElement::_bci"),
			Caller: need.Offset("vframeArray::_caller"), CallerSize: need.Offset("vframeArray::_caller") - need.Offset("vframeArray::_original"),
		},
		Objects:           vm.Objects.Format.ObjectFormat,
		CallStubReturn:    r.Pointer(need.Static("StubRoutines::_call_stub_return_address")),
		SafepointCounter:  vm.SafepointCounter(),
		CallWrapperAnchor: need.Offset("JavaCallWrapper::_anchor"),
	}
	layout.Blob, layout.Method = vm.Code.WalkerLayout(need)
	layout.Fields = objectFields{vm.Objects.Format.ArrayLength, vm.Objects.Classes.LayoutHelper}
	layout.Movement, _ = vm.Objects.Movement() // A walk can do without it.
	layout.Interpreter = x86.ReadInterpreter(r, need)
	layout.Continuation = vm.NewVirtualThreads().ContinuationLayout(layout.Movement.Active != 0)
	if err := need.Err(); err != nil {
		return nil, err
	}
	var err error
	if layout.Heaps, err = vm.Code.Heaps(); err != nil {
		return nil, err
	}
	if layout.Thread, err = vm.JavaThreads.WalkerLayout(); err != nil {
		return nil, err
	}
	if r.Err != nil {
		return nil, fmt.Errorf("read the interpreter: %w", r.Err)
	}
	return layout, nil
}
