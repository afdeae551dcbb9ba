package oops

import (
	"math/bits"

	"github.com/jvmtap/jvmtap/hotspot/internal/unsigned5"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
)

// fieldFlagsWithValues reads the flags' bits, which value classes moved when they added two.
func fieldFlagsWithValues(need *vmstructs.Requirements) (flags uint32) {
	const prefix = "FieldInfo::FieldFlags::_ff_"
	for _, name := range []string{"initialized", "generic", "contended"} {
		flags |= 1 << uint8(need.Constant(prefix+name))
	}
	for _, name := range []string{"flat", "null_marker"} {
		if bit, ok := need.Constants[prefix+name]; ok {
			flags |= 1 << uint8(bit)
		}
	}
	return flags
}

// fieldRecord is a Java field: the indexes of its name and type in the constant pool, and its place.
type fieldRecord struct {
	Name, Signature uint16
	Offset          remote.Offset
	Static          bool
}

const staticAccess = 8

const (
	maxFieldBytes = 1 << 20
	MaxSuperDepth = 256

	fieldArrayStride = 12
)

// decodeFieldArray reads the six u2 per field of JDK 20 and older.
func decodeFieldArray(data remote.Block) []fieldRecord {
	const stride, internal, offsetTag = fieldArrayStride, 0x400, 1
	var fields []fieldRecord
	for at := remote.Offset(0); int(at+stride) <= len(data); at += stride {
		if packed := data.U32(at + 8); data.U16(at)&internal == 0 && packed&offsetTag != 0 {
			fields = append(fields, fieldRecord{data.U16(at + 2), data.U16(at + 4), remote.Offset(packed >> 2), data.U16(at)&staticAccess != 0})
		}
	}
	return fields
}

// decodeFieldStream reads the Java fields of JDK 21 and newer. The injected ones after them are left.
func decodeFieldStream(s *unsigned5.Stream, extraValues uint32) []fieldRecord {
	count := s.Unsigned()
	s.Unsigned()
	var fields []fieldRecord
	for ; count > 0; count-- {
		name, signature, offset, access, flags := s.Unsigned(), s.Unsigned(), s.Unsigned(), s.Unsigned(), s.Unsigned()
		for range bits.OnesCount32(flags & extraValues) {
			s.Unsigned()
		}
		if s.Truncated {
			break
		}
		fields = append(fields, fieldRecord{uint16(name), uint16(signature), remote.Offset(offset), access&staticAccess != 0})
	}
	return fields
}

func (o *Objects) DeclaredFields(r *remote.Reader, klass Klass) []fieldRecord {
	const arrayData = 4 // Array<u1> and Array<u2> start with an int length.
	if o.Classes.fields != vmstructs.Absent {
		array := r.Pointer(remote.Address(klass).Add(o.Classes.fields))
		// Injected fields and generic signatures follow the declared ones.
		size := min(2*int(r.I32(array)), fieldArrayStride*int(r.U16(remote.Address(klass).Add(o.Classes.fieldCount))))
		return decodeFieldArray(r.Block(array+arrayData, size, maxFieldBytes))
	}
	array := r.Pointer(remote.Address(klass).Add(o.Classes.fieldStream))
	s := unsigned5.Stream{Data: r.Block(array+arrayData, int(r.I32(array)), maxFieldBytes), Excluded: o.Classes.Excluded}
	return decodeFieldStream(&s, o.Classes.extraValues)
}

// FieldOffsets returns the place of each field that a class declares or inherits.
func (o *Objects) FieldOffsets(r *remote.Reader, klass Klass) Fields {
	const maxFields = 4096
	offsets := Fields{}
	seen := 0
	for depth := 0; klass != 0 && r.Err == nil; depth++ {
		pool, fields := r.Pointer(remote.Address(klass).Add(o.Classes.Constants)), o.DeclaredFields(r, klass)
		seen += len(fields)
		if depth == MaxSuperDepth || seen > maxFields {
			r.Fail("a class with more than %d superclasses or %d fields", MaxSuperDepth, maxFields)
			break
		}
		for _, f := range fields {
			name := o.SymbolText(r, o.PoolSymbol(r, pool, f.Name))
			if _, hidden := offsets[name]; !hidden && r.Err == nil {
				offsets[name] = f.Offset
			}
		}
		klass = Klass(r.Pointer(remote.Address(klass).Add(o.Classes.Super)))
	}
	return offsets
}

// Fields holds a class's field offsets by name.
type Fields map[string]remote.Offset

// Offset returns the place of the first field that exists among alternative names, or absent.
func (f Fields) Offset(names ...string) remote.Offset {
	for _, name := range names {
		if offset, ok := f[name]; ok {
			return offset
		}
	}
	return vmstructs.Absent
}
