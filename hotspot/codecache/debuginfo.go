package codecache

import "github.com/jvmtap/jvmtap/hotspot/internal/unsigned5"

// BCI is a bytecode index. It is negative in a method's entry code.
type BCI int32

type lineEntry struct {
	start  BCI
	number int32
}

const maxLineEntries = 1 << 15

// decodeLineTable decodes a method's line numbers, in their stored order. It returns nil for a table that is truncated
// or too long, since part of a table would give wrong lines.
func decodeLineTable(s *unsigned5.Stream) []lineEntry {
	const longForm = 0xff
	var table []lineEntry
	var entry lineEntry
	for b := s.Byte(); b != 0; b = s.Byte() {
		if b == longForm {
			entry.start += BCI(s.Signed())
			entry.number += s.Signed()
		} else {
			entry.start += BCI(b >> 3)
			entry.number += int32(b & 7)
		}
		table = append(table, entry)
		if len(table) > maxLineEntries {
			return nil
		}
	}
	if s.Truncated {
		return nil
	}
	return table
}

// scopeRecord is one level of inlining.
type scopeRecord struct {
	// method is an index into the nmethod's metadata, counting from 1.
	method uint32
	bci    BCI
	// monitors is the offset of the list of monitors that this scope holds, or 0.
	monitors uint32
}

const maxInlineDepth = 512

// decodeScopes follows a chain of scopes, starting with the innermost. It fails on a chain that is truncated or cyclic.
func decodeScopes(data []byte, offset, excluded uint32) ([]scopeRecord, bool) {
	var scopes []scopeRecord
	for offset != 0 {
		if int(offset) >= len(data) || len(scopes) == maxInlineDepth {
			return nil, false
		}
		s := unsigned5.Stream{Data: data[offset:], Excluded: excluded}
		offset = s.Unsigned()
		scope := scopeRecord{method: s.Unsigned(), bci: BCI(s.Unsigned()) - 1}
		// The offsets of its locals and of its operand stack come first.
		_, _, scope.monitors = s.Unsigned(), s.Unsigned(), s.Unsigned()
		if s.Truncated {
			return nil, false
		}
		scopes = append(scopes, scope)
	}
	return scopes, true
}
