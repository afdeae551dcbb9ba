package hotspot

import "iter"

// maxSubclasses bounds a list that may have a cycle.
const maxSubclasses = 1 << 18

// Subclasses yields the loaded classes that extend one directly, newest first, with their names as Java source
// spells them. Class 0 stands for java.lang.Object. A list that breaks off, as when a class is unloaded
// meanwhile, ends with class 0.
func (vm *VM) Subclasses(class Klass) iter.Seq2[Klass, string] {
	return func(yield func(Klass, string) bool) {
		r, next := vm.reader(), vm.tables.optional("Klass::_next_sibling")
		if class == 0 {
			class = vm.wellKnownClass(r, "Object")
		}
		klass := r.pointer(Address(class).Add(vm.tables.optional("Klass::_subklass")))
		for range maxSubclasses {
			if klass == 0 && r.err == nil {
				return
			}
			header := r.block(klass, int(max(next, vm.classes.name)+wordSize), pageSize)
			name := sourceName(vm.symbolText(r, header.pointer(vm.classes.name)))
			if next == absent || r.err != nil {
				break
			}
			if !yield(Klass(klass), name) {
				return
			}
			klass = header.pointer(next)
		}
		yield(0, "")
	}
}

// Class describes a loaded class.
type Class struct {
	Name string
	// Fields has the place of each field that it declares or inherits. A static field is in the class's object.
	Fields map[string]Offset
	// Statics is the root that refers to that object. It stays where it is until the class is unloaded.
	Statics Address
}

// Class reads a class.
func (vm *VM) Class(klass Klass) (Class, error) {
	r := vm.reader()
	class := Class{Name: vm.className(r, klass), Fields: vm.fieldOffsets(r, klass), Statics: vm.mirrorSlot(r, klass)}
	return class, r.err
}

// mirrorSlot returns the root that refers to a class's object.
func (vm *VM) mirrorSlot(r *reader, klass Klass) Address {
	slot := Address(klass).Add(vm.tables.optional("Klass::_java_mirror"))
	if mirror, _ := vm.tables.find("Klass::_java_mirror"); mirror.typeName == "OopHandle" {
		return r.pointer(slot)
	}
	return slot
}

// StaticInt reads an int field of the object in a static field. It fails for null, and if a GC got in the way.
func (vm *VM) StaticInt(statics Address, object, field Offset) (int32, error) {
	r := vm.reader()
	movement, err := vm.readMovement()
	if err != nil {
		return 0, err
	}
	type look struct {
		object      Object
		value       int32
		collections uint32
	}
	take := func() look {
		found := vm.currentCopy(r, vm.reference(r, vm.currentCopy(r, vm.rootAt(r, statics)), object))
		if r.u8(movement.Active) != 0 {
			r.fail("a GC is running")
		}
		return look{found, r.i32(Address(found).Add(field)), r.u32(movement.Collections)}
	}
	first := take()
	if take() != first {
		r.fail("a GC has moved %s", Address(first.object))
	}
	return first.value, r.err
}
