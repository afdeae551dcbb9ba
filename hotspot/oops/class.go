package oops

import (
	"fmt"
	"slices"

	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
)

// Klass is the address of a class's metadata.
type Klass remote.Address

type ClassLayout struct {
	Name, Super, LayoutHelper, Constants remote.Offset
	SymbolLength, SymbolBody             remote.Offset
	PoolSize, PoolHolder                 remote.Offset
	// Exactly one of fields and fieldStream is present.
	fields, fieldStream remote.Offset
	// fieldCount goes with fields.
	fieldCount remote.Offset
	// extraValues holds the flags for each of which a field has one more value in the stream.
	extraValues uint32
	// Excluded is stream.excluded. It changed one release before the field stream came, so it is
	// told by a field that went away in the same release.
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

func (o *Objects) HasValueClasses() bool {
	_, ok := o.vm.Tables.Constants["FieldInfo::FieldFlags::_ff_flat"]
	return ok
}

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
	// JDK 8 may tag a pointer's lowest bit.
	return r.Pointer(pool.Add(o.Classes.PoolSize).Word(int(index))) &^ 1
}

func (o *Objects) ClassName(r *remote.Reader, klass Klass) string {
	return SourceName(o.SymbolText(r, r.Pointer(remote.Address(klass).Add(o.Classes.Name))))
}

// WellKnownClass returns a class that the JVM keeps in a table, such as "Thread", or 0.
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

// BootClasses finds classes in the array of those that the JVM itself uses, of which vmStructs names only a few
// elements. One that is not there is 0.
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
