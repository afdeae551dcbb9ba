package oops

import (
	"fmt"
	"slices"

	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
)

// Klass is the address of a class's metadata, which HotSpot calls a Klass.
type Klass remote.Address

// ClassLayout holds the offsets of the fields of Klass, Symbol and ConstantPool.
type ClassLayout struct {
	Name, Super, LayoutHelper, Constants remote.Offset
	SymbolLength, SymbolBody             remote.Offset
	PoolSize, PoolHolder                 remote.Offset
	// Exactly one of fields and fieldStream is present.
	fields, fieldStream remote.Offset
	// fieldCount is present if fields is.
	fieldCount remote.Offset
	// extraValues is the mask of the field flags that each add one value to a field's entry in the stream.
	extraValues uint32
	// Excluded is the value for unsigned5.Stream.Excluded. That encoding changed one release before the field stream was
	// added, so it is detected by a field that was removed in the same release.
	Excluded uint32
}

func newClassLayout(need *vmstructs.Requirements) ClassLayout {
	l := ClassLayout{
		Name: need.Offset("Klass::_name"), Super: need.Offset("Klass::_super"),
		LayoutHelper: need.Offset("Klass::_layout_helper"), Constants: need.Offset("InstanceKlass::_constants"),
		SymbolLength: need.Offset("Symbol::_length"), SymbolBody: need.Offset("Symbol::_body"),
		PoolSize: need.Size("ConstantPool"), PoolHolder: need.Offset("ConstantPool::_pool_holder"),
		fields: need.Optional("InstanceKlass::_fields"), fieldStream: need.Optional("InstanceKlass::_fieldinfo_stream"),
	}
	need.Offset("InstanceKlass::_fields", "InstanceKlass::_fieldinfo_stream")
	if l.fieldStream != vmstructs.Absent {
		l.extraValues = fieldFlagsWithValues(need)
	} else if l.fields != vmstructs.Absent {
		l.fieldCount = need.Offset("InstanceKlass::_java_fields_count")
	}
	if need.Optional("nmethod::_stack_traversal_mark") == vmstructs.Absent {
		l.Excluded = 1
	}
	return l
}

// HasValueClasses reports whether the JVM implements value classes.
func (o *Objects) HasValueClasses() bool {
	_, ok := o.vm.Tables.Constants["FieldInfo::FieldFlags::_ff_flat"]
	return ok
}

// SymbolText reads the text of a Symbol, and truncates it at vmstructs.MaxSymbolLength bytes.
func (o *Objects) SymbolText(r *remote.Reader, symbol remote.Address) string {
	const usual = 128
	head := r.UpTo(symbol, usual)
	start, length := int(o.Classes.SymbolBody), min(int(head.U16(o.Classes.SymbolLength)), vmstructs.MaxSymbolLength)
	if start+length <= len(head) {
		return remote.DecodeModifiedUTF8(head[start : start+length])
	}
	return remote.DecodeModifiedUTF8(r.Block(symbol.Add(o.Classes.SymbolBody), length, vmstructs.MaxSymbolLength))
}

// PoolSymbol returns the Symbol in a constant pool's Utf8 entry.
func (o *Objects) PoolSymbol(r *remote.Reader, pool remote.Address, index uint16) remote.Address {
	// JDK 8 may set the pointer's lowest bit as a tag.
	return r.Pointer(pool.Add(o.Classes.PoolSize).Word(int(index))) &^ 1
}

// ClassName reads a class's name, as Java source spells it.
func (o *Objects) ClassName(r *remote.Reader, klass Klass) string {
	return SourceName(o.SymbolText(r, r.Pointer(remote.Address(klass).Add(o.Classes.Name))))
}

// WellKnownClass returns a class that the JVM keeps in its table of well-known classes, such as "Thread", or 0.
func (o *Objects) WellKnownClass(r *remote.Reader, name string) Klass {
	slot := o.wellKnownSlot(name)
	if slot == 0 {
		return 0
	}
	return Klass(r.Pointer(slot))
}

func (o *Objects) wellKnownSlot(name string) remote.Address {
	return o.vm.Tables.OptionalStatic(
		fmt.Sprintf("vmClasses::_klasses[static_cast<int>(vmClassID::%s_klass_knum)]", name),
		fmt.Sprintf("SystemDictionary::_well_known_klasses[SystemDictionary::%s_klass_knum]", name))
}

// BootClasses finds classes by their Java names in the JVM's table of well-known classes, of which vmStructs names only
// a few entries. The result is 0 for a class that is not there.
func (o *Objects) BootClasses(names ...string) []Klass {
	const maxBootClasses = 256
	found := make([]Klass, len(names))
	array := o.vm.NewReader().UpTo(o.wellKnownSlot("Object"), maxBootClasses*remote.WordSize)
	for at, missing := remote.Offset(0), len(names); int(at) < len(array) && missing > 0; at += remote.WordSize {
		klass := Klass(array.Pointer(at))
		if i := slices.Index(names, o.ClassName(o.vm.NewReader(), klass)); i >= 0 && found[i] == 0 {
			found[i], missing = klass, missing-1
		}
	}
	return found
}

// SubclassNamed returns the direct subclass with this name, or 0. It returns 0 for class 0 too.
func (o *Objects) SubclassNamed(class Klass, name string) Klass {
	if class != 0 {
		for klass, found := range o.Subclasses(class) {
			if found == name {
				return klass
			}
		}
	}
	return 0
}
