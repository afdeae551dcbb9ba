package remote

// Size is a number of bytes, or Unknown.
type Size int64

// Unknown is a size that cannot be read, or a limit that is not set.
const Unknown Size = -1

// MaxSize is more than any address space holds.
const MaxSize = 1 << 57

// Range is the addresses from Start up to End.
type Range struct{ Start, End Address }

// RangeOf returns the range with this start and size.
func RangeOf(start Address, bytes int64) Range { return Range{start, start + Address(bytes)} }

// WholePages is RangeOf, extended in both directions to page boundaries.
func WholePages(start Address, bytes int64) Range {
	return Range{start &^ (PageSize - 1), (start + Address(bytes) + PageSize - 1) &^ (PageSize - 1)}
}

// IsPageStart reports whether an address can be the start of a mapped page.
func IsPageStart(address Address) bool {
	return address != 0 && address%PageSize == 0 && address < MaxSize
}

// Size reads a number of bytes. It returns Unknown if the read fails or the value is implausible.
func (r *Reader) Size(at Address) Size {
	if value := r.I64(at); r.Err == nil && value >= 0 && value < MaxSize {
		return Size(value)
	}
	return Unknown
}
