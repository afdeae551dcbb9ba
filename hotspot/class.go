package hotspot

import (
	"fmt"
	"math/bits"
)

// Klass is the address of a class's metadata.
type Klass Address

type classLayout struct {
	name, super, layoutHelper, constants Offset
	symbolLength, symbolBody             Offset
	poolSize, poolHolder                 Offset
	// Exactly one of fields and fieldStream is present.
	fields, fieldStream Offset
	// fieldCount goes with fields.
	fieldCount Offset
	// extraValues holds the flags for each of which a field has one more value in the stream.
	extraValues uint32
	// excluded is stream.excluded. It changed one release before the field stream came, so it is
	// told by a field that went away in the same release.
	excluded uint32
}

func newClassLayout(need *requirements) classLayout {
	l := classLayout{
		name: need.offset("Klass::_name"), super: need.offset("Klass::_super"),
		layoutHelper: need.offset("Klass::_layout_helper"), constants: need.offset("InstanceKlass::_constants"),
		symbolLength: need.offset("Symbol::_length"), symbolBody: need.offset("Symbol::_body"),
		poolSize: need.size("ConstantPool"), poolHolder: need.offset("ConstantPool::_pool_holder"),
		fields: need.optional("InstanceKlass::_fields"), fieldStream: need.optional("InstanceKlass::_fieldinfo_stream"),
	}
	need.offset("InstanceKlass::_fields", "InstanceKlass::_fieldinfo_stream")
	if l.fieldStream != absent {
		l.extraValues = fieldFlagsWithValues(need)
	} else if l.fields != absent {
		l.fieldCount = need.offset("InstanceKlass::_java_fields_count")
	}
	if need.optional("nmethod::_stack_traversal_mark") == absent {
		l.excluded = 1
	}
	return l
}

// fieldFlagsWithValues reads the flags' bits, which value classes moved when they added two.
func fieldFlagsWithValues(need *requirements) (flags uint32) {
	const prefix = "FieldInfo::FieldFlags::_ff_"
	for _, name := range []string{"initialized", "generic", "contended"} {
		flags |= 1 << uint8(need.constant(prefix+name))
	}
	for _, name := range []string{"flat", "null_marker"} {
		if bit, ok := need.constants[prefix+name]; ok {
			flags |= 1 << uint8(bit)
		}
	}
	return flags
}

func (vm *VM) hasValueClasses() bool {
	_, ok := vm.tables.constants["FieldInfo::FieldFlags::_ff_flat"]
	return ok
}

// maxSymbolLength is where a name is cut. The JVM allows 65,535 bytes.
const maxSymbolLength = 4096

func (vm *VM) symbolText(r *reader, symbol Address) string {
	const usual = 128
	head := r.upTo(symbol, usual)
	start, length := int(vm.classes.symbolBody), min(int(head.u16(vm.classes.symbolLength)), maxSymbolLength)
	if start+length <= len(head) {
		return decodeModifiedUTF8(head[start : start+length])
	}
	return decodeModifiedUTF8(r.block(symbol.Add(vm.classes.symbolBody), length, maxSymbolLength))
}

// poolSymbol returns the Symbol in a constant pool's Utf8 entry.
func (vm *VM) poolSymbol(r *reader, pool Address, index uint16) Address {
	// JDK 8 may tag a pointer's lowest bit.
	return r.pointer(pool.Add(vm.classes.poolSize).word(int(index))) &^ 1
}

func (vm *VM) className(r *reader, klass Klass) string {
	return sourceName(vm.symbolText(r, r.pointer(Address(klass).Add(vm.classes.name))))
}

// SampledClassName returns a class's name as Java source spells it, such as "byte[]" or "a.B$C", or ErrStale
// if the class was unloaded since the kernel took its cookie.
func (vm *VM) SampledClassName(klass Klass, cookie Cookie) (string, error) {
	r := vm.reader()
	symbol := r.pointer(Address(klass).Add(vm.classes.name))
	name := sourceName(vm.symbolText(r, symbol))
	if cookieOf(symbol, vm.symbolIdentity(r, symbol)) != cookie || r.err != nil {
		return "", ErrStale
	}
	return name, nil
}

// fieldRecord is a Java field: the indexes of its name and type in the constant pool, and its place.
type fieldRecord struct {
	name, signature uint16
	offset          Offset
	static          bool
}

const staticAccess = 8

const (
	maxFieldBytes = 1 << 20
	maxSuperDepth = 256

	fieldArrayStride = 12
)

// decodeFieldArray reads the six u2 per field of JDK 20 and older.
func decodeFieldArray(data block) []fieldRecord {
	const stride, internal, offsetTag = fieldArrayStride, 0x400, 1
	var fields []fieldRecord
	for at := Offset(0); int(at+stride) <= len(data); at += stride {
		if packed := data.u32(at + 8); data.u16(at)&internal == 0 && packed&offsetTag != 0 {
			fields = append(fields, fieldRecord{data.u16(at + 2), data.u16(at + 4), Offset(packed >> 2), data.u16(at)&staticAccess != 0})
		}
	}
	return fields
}

// fieldStream reads the Java fields of JDK 21 and newer. The injected ones after them are left.
func (s *stream) fieldStream(extraValues uint32) []fieldRecord {
	count := s.unsigned()
	s.unsigned()
	var fields []fieldRecord
	for ; count > 0; count-- {
		name, signature, offset, access, flags := s.unsigned(), s.unsigned(), s.unsigned(), s.unsigned(), s.unsigned()
		for range bits.OnesCount32(flags & extraValues) {
			s.unsigned()
		}
		if s.short {
			break
		}
		fields = append(fields, fieldRecord{uint16(name), uint16(signature), Offset(offset), access&staticAccess != 0})
	}
	return fields
}

func (vm *VM) declaredFields(r *reader, klass Klass) []fieldRecord {
	const arrayData = 4 // Array<u1> and Array<u2> start with an int length.
	if vm.classes.fields != absent {
		array := r.pointer(Address(klass).Add(vm.classes.fields))
		// Injected fields and generic signatures follow the declared ones.
		size := min(2*int(r.i32(array)), fieldArrayStride*int(r.u16(Address(klass).Add(vm.classes.fieldCount))))
		return decodeFieldArray(r.block(array+arrayData, size, maxFieldBytes))
	}
	array := r.pointer(Address(klass).Add(vm.classes.fieldStream))
	s := stream{data: r.block(array+arrayData, int(r.i32(array)), maxFieldBytes), excluded: vm.classes.excluded}
	return s.fieldStream(vm.classes.extraValues)
}

// fieldOffsets returns the place of each field that a class declares or inherits.
func (vm *VM) fieldOffsets(r *reader, klass Klass) javaFields {
	const maxFields = 4096
	offsets := javaFields{}
	seen := 0
	for depth := 0; klass != 0 && r.err == nil; depth++ {
		pool, fields := r.pointer(Address(klass).Add(vm.classes.constants)), vm.declaredFields(r, klass)
		if seen += len(fields); depth == maxSuperDepth || seen > maxFields {
			r.fail("a class with more than %d superclasses or %d fields", maxSuperDepth, maxFields)
			break
		}
		for _, f := range fields {
			name := vm.symbolText(r, vm.poolSymbol(r, pool, f.name))
			if _, hidden := offsets[name]; !hidden && r.err == nil {
				offsets[name] = f.offset
			}
		}
		klass = Klass(r.pointer(Address(klass).Add(vm.classes.super)))
	}
	return offsets
}

// javaFields holds a class's field offsets by name.
type javaFields map[string]Offset

// offset returns the place of the first field that exists among alternative names, or absent.
func (f javaFields) offset(names ...string) Offset {
	for _, name := range names {
		if offset, ok := f[name]; ok {
			return offset
		}
	}
	return absent
}

// wellKnownClass returns a class that the JVM keeps in a table, such as "Thread", or 0.
func (vm *VM) wellKnownClass(r *reader, name string) Klass {
	slot := vm.wellKnownSlot(name)
	if slot == 0 {
		return 0
	}
	return Klass(r.pointer(slot))
}

func (vm *VM) wellKnownSlot(name string) Address {
	return vm.tables.optionalStatic(
		fmt.Sprintf("vmClasses::_klasses[static_cast<int>(vmClassID::%s_klass_knum)]", name),
		fmt.Sprintf("SystemDictionary::_well_known_klasses[SystemDictionary::%s_klass_knum]", name))
}
