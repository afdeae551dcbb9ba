// Package classloader counts a JVM's class loaders and their classes.
package classloader

import (
	"cmp"
	"context"
	"slices"

	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
)

// maxClasses bounds the time and memory of a count.
const maxClasses = 1 << 19

// Count is what is loaded, without array classes. A loader that is garbage counts until a GC unloads its classes.
type Count struct {
	Classes int64
	// Kinds has the one with the most classes first, and leaves out the boot loader.
	Kinds []Kind
	// Partial is set if there were too many classes, or if some were unloaded or moved during the count.
	Partial bool
}

// Kind is the loaders of one class.
type Kind struct {
	// Name is that of the loaders' own class.
	Name             string
	Loaders, Classes int64
	// Repeated is the name that the most of these loaders have each defined, and Copies how many of them have.
	Repeated string
	Copies   int64
}

type layout struct {
	subclass, sibling, loaderData remote.Offset
	// loader is a field of java.lang.Class.
	loader remote.Offset
}

// class is a loaded class, with the addresses of its name and of its ClassLoaderData.
type class struct {
	klass            oops.Klass
	name, loaderData remote.Address
}

type counter struct {
	vm      *vmstructs.VM
	objects *oops.Objects
	layout
	partial bool
}

// Read counts the loaders. It costs a read for each class, and a few for each loader.
func Read(ctx context.Context, vm *vmstructs.VM, objects *oops.Objects) (Count, error) {
	r, need := vm.NewReader(), vm.Tables.Require()
	c := &counter{vm: vm, objects: objects, layout: layout{
		subclass: need.Offset("Klass::_subklass"), sibling: need.Offset("Klass::_next_sibling"),
		loaderData: need.Offset("Klass::_class_loader_data", "InstanceKlass::_class_loader_data"),
		loader:     objects.FieldOffsets(r, objects.WellKnownClass(r, "Class")).Offset("classLoader"),
	}}
	need.Need(c.loader != vmstructs.Absent, "Class.classLoader")
	root := objects.WellKnownClass(r, "Object")
	if err := cmp.Or(r.Err, need.Err()); err != nil {
		return Count{}, err
	}
	classes := c.listClasses(ctx, root)
	kinds := c.byKind(ctx, classes)
	return Count{Classes: int64(len(classes)), Kinds: kinds, Partial: c.partial}, ctx.Err()
}

// listClasses walks the tree of the subclasses of Object, which includes interfaces and arrays.
func (c *counter) listClasses(ctx context.Context, root oops.Klass) (classes []class) {
	fields := &c.objects.Classes
	header := make(remote.Block, max(c.subclass, c.sibling, c.loaderData, fields.Name, fields.LayoutHelper)+remote.WordSize)
	next := []oops.Klass{root}
	for visited := 0; len(next) > 0 && visited < maxClasses && ctx.Err() == nil; visited++ {
		klass := next[len(next)-1]
		next = next[:len(next)-1]
		r := c.vm.NewReader()
		r.Fill(header, remote.Address(klass))
		c.partial = c.partial || r.Err != nil
		if header.I32(fields.LayoutHelper) > 0 {
			classes = append(classes, class{klass, header.Pointer(fields.Name), header.Pointer(c.loaderData)})
		}
		for _, link := range []remote.Offset{c.sibling, c.subclass} {
			if linked := header.Pointer(link); linked != 0 {
				next = append(next, oops.Klass(linked))
			}
		}
	}
	c.partial = c.partial || len(next) > 0
	return classes
}

// loader is a class loader. It is zero for the boot loader.
type loader struct {
	object oops.Object
	klass  oops.Klass
}

func (c *counter) loaderOf(klass oops.Klass) loader {
	r := c.vm.NewReader()
	locate := func() oops.Object {
		return c.objects.Reference(r, c.objects.RootAt(r, c.objects.MirrorSlot(r, klass)), c.loader)
	}
	found := loader{object: locate()}
	if found.object != 0 {
		found.klass = c.objects.KlassOf(r, found.object)
	}
	if locate() != found.object || r.Err != nil {
		c.partial = true
		return loader{}
	}
	return found
}

// tally adds up the classes of one Kind.
type tally struct {
	classes int64
	loaders map[oops.Object]bool
	// copies counts the loaders that have defined each name, and repeated is the name with the most.
	copies   map[remote.Address]int64
	repeated remote.Address
}

// byKind groups classes by their loader's class. It tells loaders apart by their objects, since each hidden class may
// have a ClassLoaderData of its own.
func (c *counter) byKind(ctx context.Context, classes []class) (kinds []Kind) {
	type definition struct {
		loader oops.Object
		name   remote.Address
	}
	loaders, tallies, defined := map[remote.Address]loader{}, map[oops.Klass]*tally{}, map[definition]bool{}
	for _, class := range classes {
		owner, known := loaders[class.loaderData]
		if !known && ctx.Err() == nil {
			owner = c.loaderOf(class.klass)
			loaders[class.loaderData] = owner
		}
		if owner.object == 0 {
			continue
		}
		t := tallies[owner.klass]
		if t == nil {
			t = &tally{loaders: map[oops.Object]bool{}, copies: map[remote.Address]int64{}}
			tallies[owner.klass] = t
		}
		t.classes++
		t.loaders[owner.object] = true
		if key := (definition{owner.object, class.name}); !defined[key] {
			defined[key] = true
			t.copies[class.name]++
		}
		if t.copies[class.name] > t.copies[t.repeated] {
			t.repeated = class.name
		}
	}
	for klass, t := range tallies {
		r := c.vm.NewReader()
		kind := Kind{
			Name: c.objects.ClassName(r, klass), Loaders: int64(len(t.loaders)), Classes: t.classes,
			Repeated: oops.SourceName(c.objects.SymbolText(r, t.repeated)), Copies: t.copies[t.repeated],
		}
		if r.Err != nil {
			c.partial = true
			continue
		}
		kinds = append(kinds, kind)
	}
	slices.SortFunc(kinds, func(a, b Kind) int { return cmp.Or(cmp.Compare(b.Classes, a.Classes), cmp.Compare(a.Name, b.Name)) })
	return kinds
}
