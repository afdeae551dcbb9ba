package heapscan

import (
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
)

// g1Marks finds the mark bitmap of JDK 17's G1. Its full GC leaves a nearly full region as it is, and
// only the bitmap tells the dead objects there from the live. No table places it, so it is found by its shape.
type g1Marks struct {
	// current holds the address of the bitmap of the last finished marking. Each marking changes it.
	current   remote.Address
	low       remote.Address
	alignment int64
}

// A bitmap is a vtable, the start and word count of the heap, a shift, and the address and count of its bits.
const (
	bitmapStart, bitmapWords remote.Offset = 8, 16
	bitmapBits, bitmapCount  remote.Offset = 32, 40
)

// findG1Marks searches the heap's fields for the marker, which holds two bitmaps and then points at
// both, the finished one first. If there is none, current is 0.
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
			// Each bitmap ends with a pointer to itself, so the marker's two are the last.
			if pointsAtBitmap(at) && pointsAtBitmap(at+remote.WordSize) {
				marks.current = address.Add(at)
				return marks
			}
		}
	}
	return marks
}

// of returns the bits for a region that starts at bottom.
func (m *g1Marks) of(r *remote.Reader, bottom remote.Address) remote.Address {
	return r.Pointer(r.Pointer(m.current).Add(bitmapBits)) + (bottom-m.low)/remote.Address(8*m.alignment)
}

// attach gives a span its marks if the full GC left its region as it was. It reports whether it could tell.
func (m *g1Marks) attach(r *remote.Reader, span *heapSpan, afterTag remote.Block) bool {
	// The first pointer into the region after its tag is where its marks end.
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

// markedIn reads the marks of size bytes of a span, from an address. The result reports whether an
// object that many bytes further on is live.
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
