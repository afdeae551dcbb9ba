package hotspot

import "slices"

// Witness is four bytes of a virtual thread's object, which change if it goes on to wait for something else.
type Witness struct {
	Field Offset
	Value uint32
}

// chunkLayout leads to a continuation's frozen frames. It is zero if they cannot be read.
type chunkLayout struct {
	// Klass is jdk.internal.vm.StackChunk.
	Klass Klass
	// These fields hold a Continuation: the one that a carrier is running, and a VirtualThread's own.
	OfCarrier, OfVirtualThread Offset
	// These are in a Continuation. Tail is its newest chunk, and Outer the continuation that it runs in.
	Tail, Outer, Mounted Offset
	// These are in a chunk. Parent is the next older one. Size, SP and Bottom count words from Stack.
	Parent, Size, SP, Stack Offset
	// The frames end at Bottom. Early builds of JDK 21 have Arguments instead, which counts the words after them.
	Bottom, Arguments Offset
}

func (vm *VM) readChunkLayout() chunkLayout {
	r := vm.reader()
	classes := vm.bootClasses("jdk.internal.vm.StackChunk", "jdk.internal.vm.Continuation", "java.lang.VirtualThread")
	chunk, continuation, thread := vm.fieldOffsets(r, classes[0]), vm.fieldOffsets(r, classes[1]), vm.fieldOffsets(r, classes[2])
	l := chunkLayout{
		Klass: classes[0], OfCarrier: vm.threads.javaFields.offset("cont"), OfVirtualThread: thread.offset("cont"),
		Tail: continuation.offset("tail"), Outer: continuation.offset("parent"), Mounted: continuation.offset("mounted"),
		Parent: chunk.offset("parent"), Size: chunk.offset("size"), SP: chunk.offset("sp"),
		Stack:  Offset(r.i32(Address(classes[0]).Add(vm.classes.layoutHelper))) &^ (wordSize - 1),
		Bottom: chunk["bottom"], Arguments: chunk["argsize"],
	}
	if r.err != nil || min(l.OfCarrier, l.OfVirtualThread, l.Tail, l.Outer, l.Mounted, l.Parent, l.Size, l.SP, l.Stack, max(l.Bottom, l.Arguments)) <= 0 {
		return chunkLayout{}
	}
	return l
}

// bootClasses finds classes in the array of those that the JVM itself uses, of which vmStructs names only a few
// elements. One that is not there is 0.
func (vm *VM) bootClasses(names ...string) []Klass {
	const maxBootClasses = 256
	found := make([]Klass, len(names))
	array := vm.reader().upTo(vm.wellKnownSlot("Object"), maxBootClasses*wordSize)
	for at, missing := Offset(0), len(names); int(at) < len(array) && missing > 0; at += wordSize {
		klass := Klass(array.pointer(at))
		if i := slices.Index(names, vm.className(vm.reader(), klass)); i >= 0 && found[i] == 0 {
			found[i], missing = klass, missing-1
		}
	}
	return found
}
