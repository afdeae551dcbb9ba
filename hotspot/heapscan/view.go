package heapscan

import (
	"time"

	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
)

// Under a concurrent collector an object may move at any time, so what was read is trusted only this long.
const concurrentEpoch = 5 * time.Millisecond

// heapObject is an object's header, as it was read.
type heapObject struct {
	at    remote.Address
	class *heapClass
	size  int64
}

// gcPhase changes whenever a GC may have begun to move objects.
type gcPhase struct {
	collections GCCount
	badColors   remote.Address
}

// heapView reads single objects from a heap while its collector is running.
type heapView struct {
	*Heap
	pacer  Pacer
	lines  *heapLines
	walker *objectWalker
	zPages oops.ZPages
	// cached reads through lines. It is for reads where a failure can be treated as zero.
	cached remote.Reader
	// fresh reads the GC's state, bypassing the cache. It is reused, since a new reader for each check would create
	// garbage in proportion to the heap.
	fresh remote.Reader

	phase gcPhase
	// An epoch is a period in which object addresses are assumed not to change. A gcPhase spans one or more epochs, and
	// phaseBegan is the first of the current phase.
	epoch, phaseBegan uint32
	epochBegan        time.Time
	err               error
}

func newHeapView(h *Heap, pacer Pacer) heapView {
	lines := &heapLines{memory: h.vm.Memory}
	return heapView{Heap: h, pacer: pacer, lines: lines, walker: newObjectWalker(h), zPages: h.objects.ReadZPages(), cached: remote.Reader{Memory: lines}}
}

func (v *heapView) reader() *remote.Reader { return &remote.Reader{Memory: v.lines} }

func (v *heapView) fail(err error) {
	if v.err == nil {
		v.err = err
	}
}

// syncWithGC waits until no GC pause is running. It begins a new epoch if objects may have moved, or if anyway is set.
func (v *heapView) syncWithGC(anyway bool) {
	v.fresh = remote.Reader{Memory: v.vm.Memory}
	count, err := v.waitForGC(&v.fresh, v.pacer)
	v.fail(err)
	phase := gcPhase{collections: count}
	if v.z.BadMask != 0 {
		phase.badColors = v.fresh.Pointer(v.z.BadMask)
	}
	if phase != v.phase {
		v.phase, v.phaseBegan, anyway = phase, v.epoch+1, true
	}
	if anyway || (v.collector == vmstructs.ZGC || v.collector == vmstructs.Shenandoah) && time.Since(v.epochBegan) > concurrentEpoch {
		v.lines.forget()
		v.epoch++
		v.epochBegan = time.Now()
	}
}

// root reads a reference that is not compressed.
func (v *heapView) root(slot remote.Address) remote.Address {
	at := v.lines.pointer(slot)
	if v.collector == vmstructs.ZGC && at != 0 {
		v.cached.Err = nil
		at = remote.Address(v.objects.RootAt(&v.cached, slot))
	}
	return at
}

// reference reads a reference from a field or an array element.
func (v *heapView) reference(slot remote.Address) remote.Address {
	if oops := &v.objects.Format.Oops; oops.Enabled {
		return oops.Widen(v.lines.u32(slot))
	}
	return v.root(slot)
}

// object reads the header of the object at an address. The result's class is nil if no object is there.
func (v *heapView) object(at remote.Address) heapObject {
	if !v.contains(at) {
		return heapObject{}
	}
	header := v.lines.peek(at, 2*remote.WordSize)
	if copied := oops.Forwardee(header.Pointer(0)); copied != 0 {
		// Only Shenandoah leaves references to an old copy.
		if v.collector != vmstructs.Shenandoah || !v.contains(copied) {
			return heapObject{}
		}
		at, header = copied, v.lines.peek(copied, 2*remote.WordSize)
	}
	class := v.walker.class(v.objects.Format.KlassIn(header))
	if class == nil {
		return heapObject{}
	}
	if class.rule != fixedSize {
		header = v.lines.peek(at, int(class.lengthAt)+4)
	}
	size := v.walker.size(class, header)
	// ZGC's address range is many times its heap, so it does not rule out garbage that looks like a huge array. Its page
	// table does.
	const large = 64 << 10
	if size <= 0 || size > int64(v.high-at) || size > large && v.zPages.IsFree(v.reader(), at&v.z.OffsetMask, size) {
		return heapObject{}
	}
	return heapObject{at, class, size}
}

func (v *heapView) contains(at remote.Address) bool {
	return at >= v.low && at < v.high && int64(at)&(v.format.alignment-1) == 0
}

// copyOf returns the address that the latest GC copied an object to. It returns 0 if the object did not move, or the
// evidence is gone.
func (v *heapView) copyOf(at remote.Address) remote.Address {
	if v.collector != vmstructs.ZGC {
		return oops.Forwardee(v.lines.pointer(at))
	}
	v.cached.Err = nil
	if copied := remote.Address(v.z.Relocated(&v.cached, oops.Object(at))); copied != at {
		return copied
	}
	return 0
}

// sentinel is an object that is checked later, to tell whether a GC has emptied its part of the heap.
type sentinel struct {
	heapObject
	// earlierCopy is the forwarding address of a previous object at this address, which ZGC's tables may still hold.
	earlierCopy remote.Address
}

func (v *heapView) newSentinel(object heapObject) sentinel {
	return sentinel{object, v.copyOf(object.at)}
}

func (v *heapView) inPlace(w sentinel) bool {
	copied := v.copyOf(w.at)
	return (copied == 0 || copied == w.earlierCopy) && v.object(w.at) == w.heapObject
}
