package oops

import (
	"math/bits"

	"github.com/jvmtap/jvmtap/hotspot/internal/unsigned5"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
)

// fieldFlagsWithValues returns ClassLayout.extraValues. It reads the flags' bit numbers from the JVM, since value
// classes added two flags and moved the others.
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

// FieldRecord is a Java field: the indexes of its name and type in the constant pool, and its offset.
type FieldRecord struct {
	Name, Signature uint16
	Offset          remote.Offset
	Static          bool
}

const staticAccess = 8

const (
	maxFieldBytes    = 1 << 20
	fieldArrayStride = 12
)

// MaxSuperDepth limits a chain of superclasses, which in corrupt memory may be a cycle.
const MaxSuperDepth = 256

// decodeFieldArray decodes the fields of JDK 20 and older, which are six 16-bit values each.
func decodeFieldArray(data remote.Block) []FieldRecord {
	const stride, internal, offsetTag = fieldArrayStride, 0x400, 1
	var fields []FieldRecord
	for at := remote.Offset(0); int(at+stride) <= len(data); at += stride {
		if packed := data.U32(at + 8); data.U16(at)&internal == 0 && packed&offsetTag != 0 {
			fields = append(fields, FieldRecord{data.U16(at + 2), data.U16(at + 4), remote.Offset(packed >> 2), data.U16(at)&staticAccess != 0})
		}
	}
	return fields
}

// decodeFieldStream decodes the Java fields of JDK 21 and newer. It ignores the injected fields that follow them.
func decodeFieldStream(s *unsigned5.Stream, extraValues uint32) []FieldRecord {
	count := s.Unsigned()
	s.Unsigned()
	var fields []FieldRecord
	for ; count > 0; count-- {
		name, signature, offset, access, flags := s.Unsigned(), s.Unsigned(), s.Unsigned(), s.Unsigned(), s.Unsigned()
		for range bits.OnesCount32(flags & extraValues) {
			s.Unsigned()
		}
		if s.Truncated {
			break
		}
		fields = append(fields, FieldRecord{uint16(name), uint16(signature), remote.Offset(offset), access&staticAccess != 0})
	}
	return fields
}

// DeclaredFields returns the Java fields that a class itself declares, static ones included.
func (o *Objects) DeclaredFields(r *remote.Reader, klass Klass) []FieldRecord {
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

// FieldOffsets returns the offset of each field that a class declares or inherits.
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

// Offset returns the offset of the first field that exists among these alternative names, or vmstructs.Absent.
func (f Fields) Offset(names ...string) remote.Offset {
	for _, name := range names {
		if offset, ok := f[name]; ok {
			return offset
		}
	}
	return vmstructs.Absent
}
