package vthread

import (
	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
	"github.com/jvmtap/jvmtap/hotspot/x86"
)

// ChunkLayout holds the offsets that lead to the frames that a continuation has frozen into StackChunk objects in the
// heap. It is zero if they cannot be read.
type ChunkLayout struct {
	// Klass is jdk.internal.vm.StackChunk.
	Klass oops.Klass
	// These are the fields of Thread and VirtualThread that hold a Continuation: the one that a carrier is running, and
	// a virtual thread's own.
	OfCarrier, OfVirtualThread remote.Offset
	// These are in a Continuation. Tail is its newest chunk, and Outer the continuation that it runs in.
	Tail, Outer, Mounted remote.Offset
	// These are in a chunk. Parent is the next older one. Size, SP and Bottom count words from Stack.
	Parent, Size, SP, Stack remote.Offset
	// The frames end at Bottom. Early builds of JDK 21 have Arguments instead, which is the number of words after the
	// frames.
	Bottom, Arguments remote.Offset
}

func (v *Reader) chunkLayout() ChunkLayout {
	r := v.vm.NewReader()
	classes := v.objects.BootClasses("jdk.internal.vm.StackChunk", "jdk.internal.vm.Continuation", "java.lang.VirtualThread")
	chunk, continuation, thread := v.objects.FieldOffsets(r, classes[0]), v.objects.FieldOffsets(r, classes[1]), v.objects.FieldOffsets(r, classes[2])
	l := ChunkLayout{
		Klass: classes[0], OfCarrier: v.threads.Fields.Java.Offset("cont"), OfVirtualThread: thread.Offset("cont"),
		Tail: continuation.Offset("tail"), Outer: continuation.Offset("parent"), Mounted: continuation.Offset("mounted"),
		Parent: chunk.Offset("parent"), Size: chunk.Offset("size"), SP: chunk.Offset("sp"),
		Stack:  remote.Offset(r.I32(remote.Address(classes[0]).Add(v.objects.Classes.LayoutHelper))) &^ (remote.WordSize - 1),
		Bottom: chunk["bottom"], Arguments: chunk["argsize"],
	}
	if r.Err != nil || min(l.OfCarrier, l.OfVirtualThread, l.Tail, l.Outer, l.Mounted, l.Parent, l.Size, l.SP, l.Stack, max(l.Bottom, l.Arguments)) <= 0 {
		return ChunkLayout{}
	}
	return l
}

// ContinuationLayout reads the layout of continuations, with that of their stack chunks if withChunks is set. It is zero
// for a JVM without virtual threads.
func (v *Reader) ContinuationLayout(withChunks bool) (layout ContinuationLayout) {
	r := v.vm.NewReader()
	barrier := r.Pointer(v.vm.StaticOrSymbol("StubRoutines::_cont_returnBarrier", "_ZN12StubRoutines19_cont_returnBarrierE"))
	slot := v.vm.StaticOrSymbol("ContinuationEntry::_return_pc", "_ZN17ContinuationEntry10_return_pcE")
	if entry, found := x86.ContinuationEntryOffset(r, barrier); found && slot != 0 {
		layout = ContinuationLayout{Barrier: barrier, ReturnSlot: slot, Entry: entry}
	}
	if withChunks && v.threads.Fields.Mounted != vmstructs.Absent {
		layout.Chunks = v.chunkLayout()
	}
	return layout
}

// ContinuationLayout says how to get from a virtual thread's frames on the stack to its frozen ones, and to its carrier's.
type ContinuationLayout struct {
	// Barrier is the address of the return barrier. A frame that returns to it has callers that are still frozen in the
	// heap.
	Barrier remote.Address
	// ReturnSlot holds the return address in Continuation.enterSpecial, once a continuation has run.
	ReturnSlot remote.Address
	// Entry is the offset, in a JavaThread, of the pointer to its innermost ContinuationEntry.
	Entry remote.Offset
	// Chunks lets the stack walker read frozen frames.
	Chunks ChunkLayout
}

// HasRun reports whether any continuation, and so perhaps a virtual thread, has run. It costs one read.
func (l ContinuationLayout) HasRun(vm *vmstructs.VM) bool {
	return vm.NewReader().Pointer(l.ReturnSlot) != 0
}
