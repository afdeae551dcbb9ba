package hotspot

// g1Marks finds the mark bitmap of JDK 17's G1. Its full GC leaves a nearly full region as it is, and
// only the bitmap tells the dead objects there from the live. No table places it, so it is found by its shape.
type g1Marks struct {
	// current holds the address of the bitmap of the last finished marking. Each marking changes it.
	current   Address
	low       Address
	alignment int64
}

// A bitmap is a vtable, the start and word count of the heap, a shift, and the address and count of its bits.
const (
	bitmapStart, bitmapWords Offset = 8, 16
	bitmapBits, bitmapCount  Offset = 32, 40
)

// findG1Marks searches the heap's fields for the marker, which holds two bitmaps and then points at
// both, the finished one first. If there is none, current is 0.
func (h *Heap) findG1Marks(heap Address, heapSize Offset) *g1Marks {
	const searched = 256
	marks := &g1Marks{low: h.low, alignment: h.format.alignment}
	size := int64(h.high - h.low)
	fields := h.vm.reader().block(heap, int(heapSize), maxStructSize)
	for field := Offset(0); field < heapSize; field += wordSize {
		address := fields.pointer(field)
		marker := h.vm.reader().block(address, searched, searched)
		pointsAtBitmap := func(at Offset) bool {
			inner := marker.pointer(at) - address
			bitmap := Offset(inner)
			return inner < searched && marker.pointer(bitmap+bitmapStart) == h.low &&
				marker.i64(bitmap+bitmapWords) == size/wordSize && marker.i64(bitmap+bitmapCount) == size/marks.alignment
		}
		for at := Offset(len(marker) - 2*wordSize); at >= 0; at -= wordSize {
			// Each bitmap ends with a pointer to itself, so the marker's two are the last.
			if pointsAtBitmap(at) && pointsAtBitmap(at+wordSize) {
				marks.current = address.Add(at)
				return marks
			}
		}
	}
	return marks
}

// of returns the bits for a region that starts at bottom.
func (m *g1Marks) of(r *reader, bottom Address) Address {
	return r.pointer(r.pointer(m.current).Add(bitmapBits)) + (bottom-m.low)/Address(8*m.alignment)
}

// attach gives a span its marks if the full GC left its region as it was. It reports whether it could tell.
func (m *g1Marks) attach(r *reader, span *heapSpan, afterTag block) bool {
	// The first pointer into the region after its tag is where its marks end.
	for at := Offset(0); m.current != 0 && int(at) < len(afterTag); at += wordSize {
		switch afterTag.pointer(at) {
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
func (w *objectWalker) markedIn(r *reader, span heapSpan, at Address, size int64) func(int64) bool {
	distance, alignment := int64(at-span.bottom), w.format.alignment
	first, last := distance/alignment/8, (distance+size-1)/alignment/8
	bits := w.marks[:last-first+1]
	r.fill(bits, span.marks+Address(first))
	return func(further int64) bool {
		bit := (distance + further) / alignment
		return bits[bit/8-first]>>(bit%8)&1 != 0
	}
}
