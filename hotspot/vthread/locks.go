package vthread

import (
	"strings"

	"github.com/jvmtap/jvmtap/hotspot/locking"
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
	// An instance's layout helper is its size, with a flag in the lowest bit.
	start := remote.Address(chunk) + remote.Address(r.U32(remote.Address(v.objects.KlassOf(r, chunk)).Add(v.objects.Classes.LayoutHelper))&^1)
	for i := range count {
		for _, object := range v.objects.ChunkReferenceCandidates(r.Pointer(start.Word(i))) {
			objects = append(objects, v.current(v.vm.NewReader(), object))
		}
	}
	return objects
}

// Witness identifies one wait of a virtual thread, by the offset and value of four bytes in its object. They change if
// the thread goes on to wait for something else.
type Witness struct {
	Field remote.Offset
	Value uint32
}

// WantedLock returns the class of the lock that an unmounted thread waits for, and a Witness of that wait. The class is
// "" if the thread is idle, as on a condition or a latch. The rules are the same as in the BPF function lock_class.
func (v *Reader) WantedLock(thread Thread) (class string, witness Witness) {
	const locks = "java.util.concurrent.locks."
	r := v.vm.NewReader()
	switch {
	case thread.Phase == Blocked && thread.Monitor != 0:
		object := v.current(r, v.objects.RootAt(r, r.Pointer(remote.Address(thread.Monitor).Add(v.monitorObject))))
		class, witness.Field = v.objects.ClassName(r, v.objects.KlassOf(r, object)), v.state
	case thread.Phase == Parked && thread.Blocker != 0:
		class, witness.Field = v.objects.ClassName(r, thread.BlockerClass), v.blocker
		shared := strings.HasPrefix(class, locks+"Reentrant") || strings.HasPrefix(class, locks+"StampedLock")
		if !shared && (strings.HasPrefix(class, locks+"Abstract") || !v.hasOwner(r, thread)) {
			return "", Witness{}
		}
	default:
		return "", Witness{}
	}
	witness.Value = r.U32(remote.Address(thread.Object).Add(witness.Field))
	// If the thread has left the listed wait already, return a witness that cannot match.
	if thread.Monitor != 0 && v.states[int32(witness.Value)].phase != Blocked || thread.Blocker != 0 && v.load(r, thread.Object, v.blocker) != thread.Blocker {
		witness = Witness{Field: v.threads.Fields.ThreadID}
	}
	if r.Err != nil {
		return "", Witness{}
	}
	return class, witness
}

func (v *Reader) hasOwner(r *remote.Reader, thread Thread) bool {
	need := v.vm.Tables.Require()
	layout := locking.ReadLayout(v.vm, v.objects, v.threads, need)
	return need.Err() == nil && layout.Blocker.IsOwnable(r, v.objects, thread.BlockerClass) && v.load(r, thread.Blocker, layout.Blocker.Owner) != 0
}
