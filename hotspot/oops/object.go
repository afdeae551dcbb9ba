// Package oops reads Java classes and objects, which HotSpot calls oops (ordinary object pointers). It decodes compressed
// references and object headers, and follows references to objects that ZGC or Shenandoah has moved.
package oops

import (
	"math/bits"
	"sync/atomic"
	"unicode/utf16"

	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
)

// Objects reads the classes and objects of one JVM. It is safe for concurrent use.
type Objects struct {
	Classes ClassLayout
	// Format is set by ReadFormat.
	Format Format

	vm *vmstructs.VM
	z  zState
	// object is what objectClass has found.
	object atomic.Pointer[Klass]
}

// New looks up the layout of classes, and records in need the fields that the JVM lacks.
func New(vm *vmstructs.VM, need *vmstructs.Requirements) *Objects {
	return &Objects{vm: vm, Classes: newClassLayout(need)}
}

// Object is the address of a Java object. It is valid only until a GC moves the object.
type Object remote.Address

// Compression says how to decode a compressed 32-bit pointer: Base + pointer<<Shift.
type Compression struct {
	Enabled bool
	Base    remote.Address
	Shift   uint8
}

// Widen decodes a compressed pointer. Null stays 0.
func (c Compression) Widen(narrow uint32) remote.Address {
	if narrow == 0 {
		return 0
	}
	return c.Base + remote.Address(narrow)<<c.Shift
}

// ObjectFormat says how references and object headers are encoded.
type ObjectFormat struct {
	Oops, Klasses Compression
	// MarkKlassShift is the position of the compressed Klass in the mark word. It is 0 without compact object headers.
	MarkKlassShift uint8
	// ColoredLowBits is set under generational ZGC, where a reference is an address shifted left, above its color bits.
	ColoredLowBits bool
}

// Format is ObjectFormat, with the layout of arrays and strings.
type Format struct {
	ObjectFormat
	ArrayLength              remote.Offset
	StringClass              Klass
	StringValue, StringCoder remote.Offset
}

// ReadFormat sets Format. Call it once the JVM has started and its flags have been read.
func (o *Objects) ReadFormat() error {
	r, need := o.vm.NewReader(), o.vm.Tables.Require()
	compression := func(compressed vmstructs.Setting, holder, name string) Compression {
		if !o.vm.Uses(compressed) {
			return Compression{}
		}
		part := func(part string) remote.Address {
			return need.Static(holder+"::"+part, holder+"::"+name+"."+part, "Universe::"+name+"."+part)
		}
		return Compression{Enabled: true, Base: r.Pointer(part("_base")), Shift: r.U8(part("_shift"))}
	}
	need.Need(o.vm.HasFlag(vmstructs.CompressedOops.Flag), "the flag "+vmstructs.CompressedOops.Flag)
	l := Format{ArrayLength: 16}
	l.Oops = compression(vmstructs.CompressedOops, "CompressedOops", "_narrow_oop")
	l.Klasses = compression(vmstructs.CompressedKlasses, "CompressedKlassPointers", "_narrow_klass")
	if o.vm.Uses(vmstructs.CompactHeaders) {
		l.MarkKlassShift, l.ArrayLength = uint8(need.Constant("markWord::klass_shift")), 8
	} else if l.Klasses.Enabled {
		l.ArrayLength = 12
	}
	l.ColoredLowBits = o.vm.Enabled("UseZGC") && o.vm.Uses(vmstructs.GenerationalZGC)
	l.StringClass = o.WellKnownClass(r, "String")
	fields := o.FieldOffsets(r, l.StringClass)
	l.StringValue, l.StringCoder = fields.Offset("value"), fields.Offset("coder")
	o.Format = l
	if err := need.Err(); err != nil {
		return err
	}
	return r.Err
}

// RootAt reads a reference that is stored outside the heap, where it is never compressed.
func (o *Objects) RootAt(r *remote.Reader, slot remote.Address) Object {
	return o.decodeRoot(r, r.Pointer(slot))
}

func (o *Objects) decodeRoot(r *remote.Reader, reference remote.Address) Object {
	pointer := reference
	if o.Format.ColoredLowBits {
		const firstRemappedBit = 12
		pointer >>= firstRemappedBit + 1 + bits.TrailingZeros8(uint8(pointer>>firstRemappedBit)&0xf)
	}
	return o.forwarded(r, reference, Object(pointer))
}

// Reference reads one of an object's reference fields.
func (o *Objects) Reference(r *remote.Reader, object Object, field remote.Offset) Object {
	if o.Format.Oops.Enabled {
		return Object(o.Format.Oops.Widen(r.U32(remote.Address(object).Add(field))))
	}
	return o.RootAt(r, remote.Address(object).Add(field))
}

// KlassIn decodes the class from an object's first 16 bytes.
func (f ObjectFormat) KlassIn(header remote.Block) Klass {
	switch {
	case f.MarkKlassShift != 0:
		return Klass(f.Klasses.Widen(uint32(header.Pointer(0) >> f.MarkKlassShift)))
	case f.Klasses.Enabled:
		return Klass(f.Klasses.Widen(header.U32(remote.WordSize)))
	default:
		return Klass(header.Pointer(remote.WordSize))
	}
}

// KlassOf reads an object's class.
func (o *Objects) KlassOf(r *remote.Reader, object Object) Klass {
	return o.Format.KlassIn(r.Block(remote.Address(object), 2*remote.WordSize, 2*remote.WordSize))
}

// maxStringLength is the length, in characters, at which a Java string is truncated.
const maxStringLength = 1024

// StringText reads a java.lang.String, or the char[] that early builds of JDK 8 use as a thread's name.
func (o *Objects) StringText(r *remote.Reader, object Object) string {
	array, wide, isString := object, true, o.KlassOf(r, object) == o.Format.StringClass
	if isString {
		array = o.Reference(r, object, o.Format.StringValue)
		wide = o.Format.StringCoder == vmstructs.Absent || r.U8(remote.Address(object).Add(o.Format.StringCoder)) != 0
	}
	// A layout helper holds an array's header size in its third byte and log2 of its element size in its first.
	helper := r.I32(remote.Address(o.KlassOf(r, array)).Add(o.Classes.LayoutHelper))
	// A stale reference may lead to any array that now has the string's address.
	if helper >= 0 || uint8(helper) > 1 || !isString && o.Format.StringCoder != vmstructs.Absent {
		r.Fail("no string at %s", remote.Address(object))
	}
	size := int(r.I32(remote.Address(array).Add(o.Format.ArrayLength))) << uint8(helper)
	width := 1
	if wide {
		width = 2
	}
	data := r.Block(remote.Address(array)+remote.Address(uint8(helper>>16)), min(size, maxStringLength*width), 2*maxStringLength)
	units := make([]uint16, len(data)/width)
	for i := range units {
		units[i] = uint16(data[i])
		if wide {
			units[i] = data.U16(remote.Offset(2 * i))
		}
	}
	return string(utf16.Decode(units))
}

// ChunkReferenceCandidates returns the objects that a word in a StackChunk may refer to. The word is a plain address at
// first, and is encoded like a field once a GC has processed the chunk.
func (o *Objects) ChunkReferenceCandidates(word remote.Address) []Object {
	if o.Format.Oops.Enabled {
		return []Object{Object(word), Object(o.Format.Oops.Widen(uint32(word)))}
	}
	return []Object{o.decodeRoot(o.vm.NewReader(), word), Object(word)}
}

// The two low bits of an object's mark word say how it is locked.
const (
	MarkLockBits   = 3
	MarkFastLocked = 0
	MarkUnlocked   = 1
	MarkInflated   = 2
)

// In releases with biased locking, the three low bits say whether the object is biased towards a thread.
const (
	MarkBiasBits = 7
	MarkBiased   = 5
)
