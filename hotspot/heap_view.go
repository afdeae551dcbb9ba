package hotspot

import "time"

// Under a concurrent collector an object may move at any time, so what was read is trusted only this long.
const concurrentEpoch = 5 * time.Millisecond

// heapObject is an object's header, as it was read.
type heapObject struct {
	at    Address
	class *heapClass
	size  int64
}

// gcPhase changes whenever a GC may have begun to move objects.
type gcPhase struct {
	collections GCCount
	badColors   Address
}

// heapView reads single objects of a heap in which the collector is at work.
type heapView struct {
	*Heap
	pacer  Pacer
	lines  *heapLines
	walker *objectWalker
	zPages zPages
	// cached is for reads whose failure means no more than a zero.
	cached reader
	// fresh looks at the GC. A new reader for each look would make garbage in proportion to the heap.
	fresh reader

	phase gcPhase
	// An address is good within one epoch. A phase has one or more, of which phaseBegan is the first.
	epoch, phaseBegan uint32
	epochBegan        time.Time
	err               error
}

func newHeapView(h *Heap, pacer Pacer) heapView {
	lines := &heapLines{memory: h.vm.memory}
	return heapView{Heap: h, pacer: pacer, lines: lines, walker: newObjectWalker(h.vm, h.format), zPages: h.vm.readZPages(), cached: reader{memory: lines}}
}

func (v *heapView) reader() *reader { return &reader{memory: v.lines} }

func (v *heapView) fail(err error) {
	if v.err == nil {
		v.err = err
	}
}

// catchUp waits for the end of a pause, and begins a new epoch if objects may have moved, or if told to.
func (v *heapView) catchUp(anyway bool) {
	v.fresh = reader{memory: v.vm.memory}
	count, err := v.settled(&v.fresh, v.pacer)
	v.fail(err)
	phase := gcPhase{collections: count}
	if v.z.BadMask != 0 {
		phase.badColors = v.fresh.pointer(v.z.BadMask)
	}
	if phase != v.phase {
		v.phase, v.phaseBegan, anyway = phase, v.epoch+1, true
	}
	if anyway || (v.collector == ZGC || v.collector == Shenandoah) && time.Since(v.epochBegan) > concurrentEpoch {
		v.lines.forget()
		v.epoch++
		v.epochBegan = time.Now()
	}
}

// root reads a reference that is not compressed.
func (v *heapView) root(slot Address) Address {
	at := v.lines.pointer(slot)
	if v.collector == ZGC && at != 0 {
		v.cached.err = nil
		at = Address(v.vm.rootAt(&v.cached, slot))
	}
	return at
}

// reference reads a field or an element.
func (v *heapView) reference(slot Address) Address {
	if oops := &v.vm.objects.Oops; oops.Enabled {
		return oops.widen(v.lines.u32(slot))
	}
	return v.root(slot)
}

// forwardee returns the address that a GC leaves in the mark word of an object that it has copied, or 0.
func forwardee(mark Address) Address {
	const forwarded = 3
	if mark&forwarded == forwarded {
		return mark - forwarded
	}
	return 0
}

// object reads a header. Its class is nil if there is none.
func (v *heapView) object(at Address) heapObject {
	if !v.contains(at) {
		return heapObject{}
	}
	header := v.lines.peek(at, 2*wordSize)
	if copied := forwardee(header.pointer(0)); copied != 0 {
		// Only Shenandoah leaves references to an old copy.
		if v.collector != Shenandoah || !v.contains(copied) {
			return heapObject{}
		}
		at, header = copied, v.lines.peek(copied, 2*wordSize)
	}
	class := v.walker.class(v.vm.objects.klassIn(header))
	if class == nil {
		return heapObject{}
	}
	if class.rule != fixedSize {
		header = v.lines.peek(at, int(class.lengthAt)+4)
	}
	size := v.walker.size(class, header)
	// ZGC's addresses span many times its heap, so they are no bound for what only looks like an array.
	const large = 64 << 10
	if size <= 0 || size > int64(v.high-at) || size > large && v.zPages.isFree(v.reader(), at&v.z.OffsetMask, size) {
		return heapObject{}
	}
	return heapObject{at, class, size}
}

func (v *heapView) contains(at Address) bool {
	return at >= v.low && at < v.high && int64(at)&(v.format.alignment-1) == 0
}

// copyOf returns where the latest GC has copied an object to, for as long as that can be told, or else 0.
func (v *heapView) copyOf(at Address) Address {
	if v.collector != ZGC {
		return forwardee(v.lines.pointer(at))
	}
	v.cached.err = nil
	if copied := Address(v.z.relocated(&v.cached, Object(at))); copied != at {
		return copied
	}
	return 0
}

// witness is an object by which to tell later whether a GC has emptied its part of the heap.
type witness struct {
	heapObject
	// earlierCopy is of the object that had this address before, which ZGC may still remember.
	earlierCopy Address
}

func (v *heapView) witness(object heapObject) witness { return witness{object, v.copyOf(object.at)} }

func (v *heapView) inPlace(w witness) bool {
	copied := v.copyOf(w.at)
	return (copied == 0 || copied == w.earlierCopy) && v.object(w.at) == w.heapObject
}
