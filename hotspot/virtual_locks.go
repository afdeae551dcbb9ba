package hotspot

// FastLocked returns the objects that an unmounted thread locked before they had a monitor. From JDK 24 it takes
// that list with it, at the start of its newest chunk. The result has each form that such a reference may have.
func (v *VirtualThreads) FastLocked(thread VirtualThread) (objects []Object) {
	field, ok := v.vm.symbols.Lookup("_ZN26jdk_internal_vm_StackChunk21_lockStackSize_offsetE")
	if !ok {
		return nil
	}
	r := v.vm.reader()
	chunk := v.field(r, v.field(r, thread.Object, "cont"), "tail")
	count := int(r.u8(Address(chunk).Add(Offset(r.i32(field)))))
	if count == 0 {
		return nil
	}
	// An instance's layout helper is its size, with a flag in the lowest bit.
	start := Address(chunk) + Address(r.u32(Address(v.vm.klassOf(r, chunk)).Add(v.vm.classes.layoutHelper))&^1)
	for i := range count {
		for _, object := range v.vm.frozenForms(r.pointer(start.word(i))) {
			objects = append(objects, v.current(v.vm.reader(), object))
		}
	}
	return objects
}
