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

// heapView reads single objects of a heap in which the collector is at work.
type heapView struct {
	*Heap
	pacer  Pacer
	lines  *heapLines
	walker *objectWalker
	zPages oops.ZPages
	// cached is for reads whose failure means no more than a zero.
	cached remote.Reader
	// fresh looks at the GC. A new reader for each look would make garbage in proportion to the heap.
	fresh remote.Reader

	phase gcPhase
	// An address is good within one epoch. A phase has one or more, of which phaseBegan is the first.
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

// syncWithGC waits for the end of a pause, and begins a new epoch if objects may have moved, or if told to.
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

// reference reads a field or an element.
func (v *heapView) reference(slot remote.Address) remote.Address {
	if oops := &v.objects.Format.Oops; oops.Enabled {
		return oops.Widen(v.lines.u32(slot))
	}
	return v.root(slot)
}

// object reads a header. Its class is nil if there is none.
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
	// ZGC's addresses span many times its heap, so they are no bound for what only looks like an array.
	const large = 64 << 10
	if size <= 0 || size > int64(v.high-at) || size > large && v.zPages.IsFree(v.reader(), at&v.z.OffsetMask, size) {
		return heapObject{}
	}
	return heapObject{at, class, size}
}

func (v *heapView) contains(at remote.Address) bool {
	return at >= v.low && at < v.high && int64(at)&(v.format.alignment-1) == 0
}

// copyOf returns where the latest GC has copied an object to, for as long as that can be told, or else 0.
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

// sentinel is an object by which to tell later whether a GC has emptied its part of the heap.
type sentinel struct {
	heapObject
	// earlierCopy is of the object that had this address before, which ZGC may still remember.
	earlierCopy remote.Address
}

func (v *heapView) newSentinel(object heapObject) sentinel {
	return sentinel{object, v.copyOf(object.at)}
}

func (v *heapView) inPlace(w sentinel) bool {
	copied := v.copyOf(w.at)
	return (copied == 0 || copied == w.earlierCopy) && v.object(w.at) == w.heapObject
}
