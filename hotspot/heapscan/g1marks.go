package heapscan

import (
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
)

// g1Marks reads the mark bitmap of G1 in JDK 17. That release's full GC does not compact a nearly full region, so only
// the bitmap tells its dead objects from the live ones. vmStructs does not list the bitmap, so it is found by searching
// for fields with the expected values.
type g1Marks struct {
	// current is the address of the pointer to the bitmap of the last finished marking. Each marking changes that
	// pointer.
	current   remote.Address
	low       remote.Address
	alignment int64
}

// A bitmap object holds a vtable, the heap's start and size in words, a shift, and the address and number of its bits.
const (
	bitmapStart, bitmapWords remote.Offset = 8, 16
	bitmapBits, bitmapCount  remote.Offset = 32, 40
)

// findG1Marks searches the fields of G1CollectedHeap for its G1ConcurrentMark. That holds two bitmaps, followed by a
// pointer to each, the finished one first. If the search fails, current is 0 in the result.
func (h *Heap) findG1Marks(heap remote.Address, heapSize remote.Offset) *g1Marks {
	const searched = 256
	marks := &g1Marks{low: h.low, alignment: h.format.alignment}
	size := int64(h.high - h.low)
	fields := h.vm.NewReader().Block(heap, int(heapSize), vmstructs.MaxStructSize)
	for field := remote.Offset(0); field < heapSize; field += remote.WordSize {
		address := fields.Pointer(field)
		marker := h.vm.NewReader().Block(address, searched, searched)
		pointsAtBitmap := func(at remote.Offset) bool {
			inner := marker.Pointer(at) - address
			bitmap := remote.Offset(inner)
			return inner < searched && marker.Pointer(bitmap+bitmapStart) == h.low &&
				marker.I64(bitmap+bitmapWords) == size/remote.WordSize && marker.I64(bitmap+bitmapCount) == size/marks.alignment
		}
		for at := remote.Offset(len(marker) - 2*remote.WordSize); at >= 0; at -= remote.WordSize {
			// Each bitmap ends with a pointer to itself, so the search runs backwards to find the right pair first.
			if pointsAtBitmap(at) && pointsAtBitmap(at+remote.WordSize) {
				marks.current = address.Add(at)
				return marks
			}
		}
	}
	return marks
}

// of returns the address of the mark bits for a region that starts at bottom.
func (m *g1Marks) of(r *remote.Reader, bottom remote.Address) remote.Address {
	return r.Pointer(r.Pointer(m.current).Add(bitmapBits)) + (bottom-m.low)/remote.Address(8*m.alignment)
}

// attach sets a span's marks if the full GC did not compact its region. afterTag is the region's fields that follow its
// tag. The result is false if they do not show whether it was compacted.
func (m *g1Marks) attach(r *remote.Reader, span *heapSpan, afterTag remote.Block) bool {
	// The first field after the tag that points into the region is the end of its marked part.
	for at := remote.Offset(0); m.current != 0 && int(at) < len(afterTag); at += remote.WordSize {
		switch afterTag.Pointer(at) {
		case span.bottom:
			return true
		case span.top:
			span.marks = m.of(r, span.bottom)
			return true
		}
	}
	return false
}

// markedIn reads the mark bits for size bytes of a span, starting at an address. The function that it returns reports
// whether the object at an offset from that address is live.
func (w *objectWalker) markedIn(r *remote.Reader, span heapSpan, at remote.Address, size int64) func(int64) bool {
	distance, alignment := int64(at-span.bottom), w.format.alignment
	first, last := distance/alignment/8, (distance+size-1)/alignment/8
	bits := w.marks[:last-first+1]
	r.Fill(bits, span.marks+remote.Address(first))
	return func(further int64) bool {
		bit := (distance + further) / alignment
		return bits[bit/8-first]>>(bit%8)&1 != 0
	}
}
