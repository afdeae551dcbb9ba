package vthread

import (
	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/hotspot/remote"
)

// FastLocked returns the objects that an unmounted thread has locked without a monitor. From JDK 24 the thread stores
// its lock stack at the start of its newest chunk. The encoding of those references is unknown, so the result has every
// possible decoding of each.
func (v *Reader) FastLocked(thread Thread) (objects []oops.Object) {
	field, ok := v.vm.Symbols.Lookup("_ZN26jdk_internal_vm_StackChunk21_lockStackSize_offsetE")
	if !ok {
		return nil
	}
	r := v.vm.NewReader()
	chunk := v.field(r, v.field(r, thread.Object, "cont"), "tail")
	count := int(r.U8(remote.Address(chunk).Add(remote.Offset(r.I32(field)))))
	if count == 0 {
		return nil
	}
	start := remote.Address(chunk).Add(remote.Offset(v.layoutHelper(r, chunk) &^ 1))
	for i := range count {
		for _, object := range v.objects.ChunkReferenceCandidates(r.Pointer(start.Word(i))) {
			objects = append(objects, v.current(v.vm.NewReader(), object))
		}
	}
	return objects
}
