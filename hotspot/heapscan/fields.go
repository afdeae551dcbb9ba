package heapscan

import (
	"fmt"
	"math"
	"strings"
	"unique"

	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/hotspot/remote"
)

// maxReferenceFields limits the total number of reference fields in the classes that have objects.
const maxReferenceFields = 1 << 18

// referenceField is a field that refers to an object, or an array's elements.
type referenceField struct {
	link
	offset remote.Offset
	// These cache the chain and edge of the last reference through this field. The next usually has the same.
	chain *chain
	edge  *classEdge
}

// classShape says where the references in a class's objects are.
type classShape struct {
	name label
	// fields holds the strong references. An array of references has one entry, for all its elements.
	fields []referenceField
	// soft is the referent field of a SoftReference or FinalReference, which keeps its object alive for a while.
	soft *referenceField
	// mirror is the address of the root that refers to the java.lang.Class. It is set only for a class of a duplicate
	// loader, where the traversal must show which instances keep the class loaded.
	mirror remote.Address
	// busy is set once the program has changed a long linked list of these objects during the traversal.
	busy bool
}

func (s *classShape) hasReferences() bool { return len(s.fields) > 0 || s.mirror != 0 }

// referenceFields returns the static or the instance reference fields that a class declares. declared is the number of
// all its fields.
func (h *Heap) referenceFields(r *remote.Reader, klass oops.Klass, static bool) (fields []referenceField, declared int) {
	pool, all := r.Pointer(remote.Address(klass).Add(h.objects.Classes.Constants)), h.objects.DeclaredFields(r, klass)
	for _, f := range all {
		if f.Static != static {
			continue
		}
		if kind := r.U8(h.objects.PoolSymbol(r, pool, f.Signature).Add(h.objects.Classes.SymbolBody)); kind == 'L' || kind == '[' {
			fields = append(fields, referenceField{link: fieldLink(h.objects.SymbolText(r, h.objects.PoolSymbol(r, pool, f.Name))), offset: f.Offset})
		}
	}
	return fields, len(all)
}

func (t *traverser) shape(class *heapClass) *classShape {
	if class.shape == nil {
		class.shape = t.readShape(class)
		t.fields += len(class.shape.fields)
		if t.fields > maxReferenceFields {
			t.fail(fmt.Errorf("%w: the heap's classes have more than %d reference fields", remote.ErrCorrupt, maxReferenceFields))
		}
	}
	return class.shape
}

func (t *traverser) readShape(class *heapClass) *classShape {
	shape := &classShape{name: unique.Make(oops.SourceName(class.internalName))}
	if class.rule == arraySize {
		if strings.HasPrefix(class.internalName, "[L") || strings.HasPrefix(class.internalName, "[[") {
			shape.fields = []referenceField{{link: fieldLink("")}}
		}
		return shape
	}
	objects, r, soft := t.objects, t.reader(), false
	if t.hasDuplicateLoader(class.klass) {
		shape.mirror = t.mirrorRoot(class.klass)
	}
	for klass, depth, seen := class.klass, 0, 0; klass != 0; depth++ {
		fields, declared := t.referenceFields(r, klass, false)
		seen += declared
		if depth == oops.MaxSuperDepth || seen > math.MaxUint16 {
			r.Fail("a class with more than %d superclasses or %d fields", oops.MaxSuperDepth, math.MaxUint16)
		}
		name := objects.ClassName(r, klass)
		soft = soft || name == "java.lang.ref.SoftReference" || name == "java.lang.ref.FinalReference"
		for _, f := range fields {
			switch field := f.name.Value(); {
			case name != "java.lang.ref.Reference" || field != "referent" && field != "discovered":
				shape.fields = append(shape.fields, f)
			case field == "referent" && soft:
				shape.soft = &f
			}
		}
		klass = oops.Klass(r.Pointer(remote.Address(klass).Add(objects.Classes.Super)))
	}
	if r.Err != nil {
		t.lost++
		shape.fields = nil
	}
	return shape
}
