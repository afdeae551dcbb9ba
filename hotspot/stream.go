package hotspot

// stream decodes HotSpot's compressed streams of UNSIGNED5 values.
type stream struct {
	data []byte
	// excluded is how many low byte values the encoding avoids: 1 from JDK 20, else 0.
	excluded uint32
	// short is set by a read past the end, which gives zero.
	short bool
}

func (s *stream) byte() uint8 {
	if len(s.data) == 0 {
		s.short = true
		return 0
	}
	b := s.data[0]
	s.data = s.data[1:]
	return b
}

func (s *stream) unsigned() uint32 {
	const firstContinuing, maxBytes = 192, 5
	var sum uint32
	for i := range maxBytes {
		b := uint32(s.byte())
		if s.short {
			return 0
		}
		sum += (b - s.excluded) << (6 * i)
		if b < firstContinuing {
			break
		}
	}
	return sum
}

func (s *stream) signed() int32 {
	zigzag := s.unsigned()
	return int32(zigzag>>1) ^ -int32(zigzag&1)
}

// BCI is a bytecode index. It is negative in a method's entry code.
type BCI int32

type lineEntry struct {
	start  BCI
	number int32
}

const maxLineEntries = 1 << 15

// lineTable decodes a method's line numbers, in the order in which they were stored. A table that is cut or
// too long gives none, as a part of one would give wrong lines.
func (s *stream) lineTable() []lineEntry {
	const longForm = 0xff
	var table []lineEntry
	var entry lineEntry
	for b := s.byte(); b != 0; b = s.byte() {
		if b == longForm {
			entry.start += BCI(s.signed())
			entry.number += s.signed()
		} else {
			entry.start += BCI(b >> 3)
			entry.number += int32(b & 7)
		}
		if table = append(table, entry); len(table) > maxLineEntries {
			return nil
		}
	}
	if s.short {
		return nil
	}
	return table
}

// scopeRecord is one level of inlining.
type scopeRecord struct {
	// method indexes the nmethod's metadata, from 1.
	method uint32
	bci    BCI
	// monitors is where the list of those that it has entered starts, or 0.
	monitors uint32
}

const maxInlineDepth = 512

// decodeScopes follows a chain of scopes from the innermost. It fails on a chain that is cut or cyclic.
func decodeScopes(data []byte, offset, excluded uint32) ([]scopeRecord, bool) {
	var scopes []scopeRecord
	for offset != 0 {
		if int(offset) >= len(data) || len(scopes) == maxInlineDepth {
			return nil, false
		}
		s := stream{data: data[offset:], excluded: excluded}
		offset = s.unsigned()
		scope := scopeRecord{method: s.unsigned(), bci: BCI(s.unsigned()) - 1}
		// The lists of its locals and its operands come first.
		if _, _, scope.monitors = s.unsigned(), s.unsigned(), s.unsigned(); s.short {
			return nil, false
		}
		scopes = append(scopes, scope)
	}
	return scopes, true
}
