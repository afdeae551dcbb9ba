package hotspot

import (
	"fmt"
	"math"
	"strings"
	"unique"
)

// maxTracedFields bounds the reference fields of all classes that have objects.
const maxTracedFields = 1 << 18

// referenceField is a field that refers to an object, or an array's elements.
type referenceField struct {
	link
	offset Offset
	// These are what it last led to, which is what it usually leads to.
	chain *chain
	edge  *classEdge
}

// classShape says where the references in a class's objects are.
type classShape struct {
	name label
	// fields is the strong references. An array of references has one, for all its elements.
	fields []referenceField
	// soft is the referent of a reference that holds it for a while: a soft one, or a finalizer's.
	soft *referenceField
	// mirror is the root of the class's object, if the class is alive only as long as something needs it.
	mirror Address
	// busy is set once a long list of these has changed under the trace.
	busy bool
}

func (s *classShape) leadsOn() bool { return len(s.fields) > 0 || s.mirror != 0 }

// referenceFields reads the static or the other references that a class declares, and counts all its fields.
func (vm *VM) referenceFields(r *reader, klass Klass, static bool) (fields []referenceField, declared int) {
	pool, all := r.pointer(Address(klass).Add(vm.classes.constants)), vm.declaredFields(r, klass)
	for _, f := range all {
		if f.static != static {
			continue
		}
		if kind := r.u8(vm.poolSymbol(r, pool, f.signature).Add(vm.classes.symbolBody)); kind == 'L' || kind == '[' {
			fields = append(fields, referenceField{link: fieldLink(vm.symbolText(r, vm.poolSymbol(r, pool, f.name))), offset: f.offset})
		}
	}
	return fields, len(all)
}

func (t *trace) shape(class *heapClass) *classShape {
	if class.shape == nil {
		class.shape = t.readShape(class)
		if t.fields += len(class.shape.fields); t.fields > maxTracedFields {
			t.fail(fmt.Errorf("%w: the heap's classes have more than %d reference fields", ErrCorrupt, maxTracedFields))
		}
	}
	return class.shape
}

func (t *trace) readShape(class *heapClass) *classShape {
	shape := &classShape{name: unique.Make(sourceName(class.internalName))}
	if class.rule == arraySize {
		if strings.HasPrefix(class.internalName, "[L") || strings.HasPrefix(class.internalName, "[[") {
			shape.fields = []referenceField{{link: fieldLink("")}}
		}
		return shape
	}
	vm, r, soft := t.vm, t.reader(), false
	if t.hasTwin(class.klass) {
		shape.mirror = t.mirrorRoot(class.klass)
	}
	for klass, depth, seen := class.klass, 0, 0; klass != 0; depth++ {
		fields, declared := vm.referenceFields(r, klass, false)
		if seen += declared; depth == maxSuperDepth || seen > math.MaxUint16 {
			r.fail("a class with more than %d superclasses or %d fields", maxSuperDepth, math.MaxUint16)
		}
		name := vm.className(r, klass)
		soft = soft || name == "java.lang.ref.SoftReference" || name == "java.lang.ref.FinalReference"
		for _, f := range fields {
			switch field := f.name.Value(); {
			case name != "java.lang.ref.Reference" || field != "referent" && field != "discovered":
				shape.fields = append(shape.fields, f)
			case field == "referent" && soft:
				shape.soft = &f
			}
		}
		klass = Klass(r.pointer(Address(klass).Add(vm.classes.super)))
	}
	if r.err != nil {
		t.lost++
		shape.fields = nil
	}
	return shape
}
