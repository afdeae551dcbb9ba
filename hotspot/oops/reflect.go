package oops

import (
	"iter"

	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
)

// MaxSubclasses bounds a list that may have a cycle.
const MaxSubclasses = 1 << 18

// Subclasses yields the loaded classes that directly extend a class, newest first, with their names as in Java source.
// Pass 0 for java.lang.Object. If the list breaks off, as when a class is unloaded meanwhile, the last Klass yielded is
// 0.
func (o *Objects) Subclasses(class Klass) iter.Seq2[Klass, string] {
	return func(yield func(Klass, string) bool) {
		r, next := o.vm.NewReader(), o.vm.Tables.Optional("Klass::_next_sibling")
		if class == 0 {
			class = o.objectClass(r)
		}
		klass := r.Pointer(remote.Address(class).Add(o.vm.Tables.Optional("Klass::_subklass")))
		for range MaxSubclasses {
			if klass == 0 && r.Err == nil {
				return
			}
			header := r.Block(klass, int(max(next, o.Classes.Name)+remote.WordSize), remote.PageSize)
			name := SourceName(o.SymbolText(r, header.Pointer(o.Classes.Name)))
			if next == vmstructs.Absent || r.Err != nil {
				break
			}
			if !yield(Klass(klass), name) {
				return
			}
			klass = header.Pointer(next)
		}
		yield(0, "")
	}
}

// objectClass returns java.lang.Object, which is never unloaded.
func (o *Objects) objectClass(r *remote.Reader) Klass {
	if known := o.object.Load(); known != nil {
		return *known
	}
	class := o.WellKnownClass(r, "Object")
	if class != 0 {
		o.object.Store(&class)
	}
	return class
}

// Class describes a loaded class.
type Class struct {
	Name string
	// Fields has the offset of each field that it declares or inherits. That of a static field is in its
	// java.lang.Class.
	Fields map[string]remote.Offset
	// Statics is the address of the root that refers to that java.lang.Class. It is valid until the class is unloaded.
	Statics remote.Address
}

// Class reads a class.
func (o *Objects) Class(klass Klass) (Class, error) {
	r := o.vm.NewReader()
	class := Class{Name: o.ClassName(r, klass), Fields: o.FieldOffsets(r, klass), Statics: o.MirrorSlot(r, klass)}
	return class, r.Err
}

// MirrorSlot returns the address of the root that refers to a class's java.lang.Class, which HotSpot calls its mirror.
func (o *Objects) MirrorSlot(r *remote.Reader, klass Klass) remote.Address {
	slot := remote.Address(klass).Add(o.vm.Tables.Optional("Klass::_java_mirror"))
	if mirror, _ := o.vm.Tables.Find("Klass::_java_mirror"); mirror.TypeName == "OopHandle" {
		return r.Pointer(slot)
	}
	return slot
}

// StaticInt reads an int that is reached from a static field. statics is Class.Statics, and static the offset of that
// field. The path names the references to follow from its object, and then the int. It fails for null, for a field that is
// missing, and if a GC interfered.
func (o *Objects) StaticInt(statics remote.Address, static remote.Offset, path []string) (int32, error) {
	r := o.vm.NewReader()
	movement, err := o.Movement()
	if err != nil {
		return 0, err
	}
	type reading struct {
		object      Object
		value       int32
		collections uint32
	}
	take := func() reading {
		found, field := o.CurrentCopy(r, o.RootAt(r, statics)), static
		for _, name := range path {
			found = o.CurrentCopy(r, o.Reference(r, found, field))
			field = o.FieldOffsets(r, o.KlassOf(r, found)).Offset(name)
			if field == vmstructs.Absent {
				r.Fail("%s has no field %s", remote.Address(found), name)
			}
		}
		if r.U8(movement.Active) != 0 {
			r.Fail("a GC is running")
		}
		return reading{found, r.I32(remote.Address(found).Add(field)), r.U32(movement.Collections)}
	}
	first := take()
	if take() != first {
		r.Fail("a GC has moved %s", remote.Address(first.object))
	}
	return first.value, r.Err
}
