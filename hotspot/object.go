package hotspot

import (
	"math/bits"
	"unicode/utf16"
)

// Object is the address of a Java object. It is good only until a GC moves the object.
type Object Address

// Compression says how a 32-bit pointer widens: Base + pointer<<Shift.
type Compression struct {
	Enabled bool
	Base    Address
	Shift   uint8
}

func (c Compression) widen(narrow uint32) Address {
	if narrow == 0 {
		return 0
	}
	return c.Base + Address(narrow)<<c.Shift
}

// ObjectFormat says how references and object headers are encoded.
type ObjectFormat struct {
	Oops, Klasses Compression
	// MarkKlassShift is not 0 with compact headers, where the mark word holds the narrow klass.
	MarkKlassShift uint8
	// ColoredLowBits is set under generational ZGC, which shifts addresses left of their color.
	ColoredLowBits bool
}

type objectLayout struct {
	ObjectFormat
	arrayLength              Offset
	stringClass              Klass
	stringValue, stringCoder Offset
}

func (vm *VM) readObjectLayout() error {
	r, need := vm.reader(), vm.tables.require()
	compression := func(compressed setting, holder, name string) Compression {
		if !vm.uses(compressed) {
			return Compression{}
		}
		part := func(part string) Address {
			return need.static(holder+"::"+part, holder+"::"+name+"."+part, "Universe::"+name+"."+part)
		}
		return Compression{Enabled: true, Base: r.pointer(part("_base")), Shift: r.u8(part("_shift"))}
	}
	need.need(vm.hasFlag(compressedOops.flag), "the flag "+compressedOops.flag)
	l := objectLayout{arrayLength: 16}
	l.Oops = compression(compressedOops, "CompressedOops", "_narrow_oop")
	l.Klasses = compression(compressedKlasses, "CompressedKlassPointers", "_narrow_klass")
	if vm.uses(compactHeaders) {
		l.MarkKlassShift, l.arrayLength = uint8(need.constant("markWord::klass_shift")), 8
	} else if l.Klasses.Enabled {
		l.arrayLength = 12
	}
	l.ColoredLowBits = vm.Enabled("UseZGC") && vm.uses(generationalZGC)
	l.stringClass = vm.wellKnownClass(r, "String")
	fields := vm.fieldOffsets(r, l.stringClass)
	l.stringValue, l.stringCoder = fields.offset("value"), fields.offset("coder")
	vm.objects = l
	if err := need.err(); err != nil {
		return err
	}
	return r.err
}

// rootAt reads a reference that is kept outside the heap, where it is never compressed.
func (vm *VM) rootAt(r *reader, slot Address) Object { return vm.decodeRoot(r, r.pointer(slot)) }

func (vm *VM) decodeRoot(r *reader, reference Address) Object {
	pointer := reference
	if vm.objects.ColoredLowBits {
		const firstRemappedBit = 12
		pointer >>= firstRemappedBit + 1 + bits.TrailingZeros8(uint8(pointer>>firstRemappedBit)&0xf)
	}
	return vm.forwarded(r, reference, Object(pointer))
}

// reference reads one of an object's reference fields.
func (vm *VM) reference(r *reader, object Object, field Offset) Object {
	if vm.objects.Oops.Enabled {
		return Object(vm.objects.Oops.widen(r.u32(Address(object).Add(field))))
	}
	return vm.rootAt(r, Address(object).Add(field))
}

// klassIn decodes the class from an object's first 16 bytes.
func (f ObjectFormat) klassIn(header block) Klass {
	switch {
	case f.MarkKlassShift != 0:
		return Klass(f.Klasses.widen(uint32(header.pointer(0) >> f.MarkKlassShift)))
	case f.Klasses.Enabled:
		return Klass(f.Klasses.widen(header.u32(wordSize)))
	default:
		return Klass(header.pointer(wordSize))
	}
}

func (vm *VM) klassOf(r *reader, object Object) Klass {
	return vm.objects.klassIn(r.block(Address(object), 2*wordSize, 2*wordSize))
}

// maxStringLength is where a Java string is cut, in characters.
const maxStringLength = 1024

// stringText reads a java.lang.String, or the char[] that early builds of JDK 8 use as a thread's name.
func (vm *VM) stringText(r *reader, object Object) string {
	array, wide, isString := object, true, vm.klassOf(r, object) == vm.objects.stringClass
	if isString {
		array = vm.reference(r, object, vm.objects.stringValue)
		wide = vm.objects.stringCoder == absent || r.u8(Address(object).Add(vm.objects.stringCoder)) != 0
	}
	// A layout helper holds an array's header size in its third byte and log2 of its element size in its first.
	helper := r.i32(Address(vm.klassOf(r, array)).Add(vm.classes.layoutHelper))
	// A stale reference may lead to any array that has taken the string's place.
	if helper >= 0 || uint8(helper) > 1 || !isString && vm.objects.stringCoder != absent {
		r.fail("no string at %s", Address(object))
	}
	size := int(r.i32(Address(array).Add(vm.objects.arrayLength))) << uint8(helper)
	width := 1
	if wide {
		width = 2
	}
	data := r.block(Address(array)+Address(uint8(helper>>16)), min(size, maxStringLength*width), 2*maxStringLength)
	units := make([]uint16, len(data)/width)
	for i := range units {
		if units[i] = uint16(data[i]); wide {
			units[i] = data.u16(Offset(2 * i))
		}
	}
	return string(utf16.Decode(units))
}
