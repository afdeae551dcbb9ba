// Package unsigned5 decodes UNSIGNED5, the variable-length integers in which HotSpot stores debug information and fields.
package unsigned5

// Stream decodes HotSpot's compressed streams of UNSIGNED5 values.
type Stream struct {
	Data []byte
	// Excluded is how many of the lowest byte values the encoding never uses: 1 from JDK 20, and 0 before.
	Excluded uint32
	// Truncated is set by a read past the end, which gives zero.
	Truncated bool
}

// Byte reads one raw byte.
func (s *Stream) Byte() uint8 {
	if len(s.Data) == 0 {
		s.Truncated = true
		return 0
	}
	b := s.Data[0]
	s.Data = s.Data[1:]
	return b
}

// Unsigned reads one integer, of one to five bytes.
func (s *Stream) Unsigned() uint32 {
	const firstContinuing, maxBytes = 192, 5
	var sum uint32
	for i := range maxBytes {
		b := uint32(s.Byte())
		if s.Truncated {
			return 0
		}
		sum += (b - s.Excluded) << (6 * i)
		if b < firstContinuing {
			break
		}
	}
	return sum
}

// Signed reads one zigzag-encoded integer.
func (s *Stream) Signed() int32 {
	zigzag := s.Unsigned()
	return int32(zigzag>>1) ^ -int32(zigzag&1)
}
