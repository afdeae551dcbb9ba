package heapscan

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"sort"

	"github.com/jvmtap/jvmtap/hotspot/javathread"
	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
)

const (
	// Of a stack, at most maxStackScan bytes are searched. A thread that is running Java code has not recorded its stack
	// pointer, so only the oldest runningStackScan bytes are.
	runningStackScan, maxStackScan = 16 << 10, 1 << 20
	localVariable                  = "[probably a local variable]"
)

// rootLayout holds the offsets that lead to GC roots: the references that a JVM keeps outside the heap.
type rootLayout struct {
	// These are fields of Klass.
	subclass, sibling, mirror, loaderData remote.Offset
	mirrorIsHandle                        bool
	// poolCache is a field of ConstantPool. constants is a field of that cache or, if poolCache is absent, of the pool.
	poolCache, constants remote.Offset
	// mirrorKlass is a field of java.lang.Class, and lastSP one of JavaThread.
	mirrorKlass, lastSP remote.Offset
	// These are in a Thread.
	tlabTop, tlabEnd remote.Offset
}

func (h *Heap) readRootLayout(r *remote.Reader, need *vmstructs.Requirements) rootLayout {
	mirror, _ := need.Find("Klass::_java_mirror")
	l := rootLayout{
		tlabTop: javathread.TLABField(need, "_top"), tlabEnd: javathread.TLABField(need, "_end"),
		subclass: need.Offset("Klass::_subklass"), sibling: need.Offset("Klass::_next_sibling"),
		mirror: need.Offset("Klass::_java_mirror"), mirrorIsHandle: mirror.TypeName == "OopHandle",
		loaderData:  need.Offset("Klass::_class_loader_data", "InstanceKlass::_class_loader_data"),
		mirrorKlass: remote.Offset(r.I32(need.Static("java_lang_Class::_klass_offset"))),
		lastSP:      h.threads.Fields.Anchor + need.Offset("JavaFrameAnchor::_last_Java_sp"),
		poolCache:   vmstructs.Absent, constants: need.Optional("ConstantPool::_resolved_references"),
	}
	if l.constants == vmstructs.Absent {
		l.poolCache, l.constants = need.Optional("ConstantPool::_cache"), need.Optional("ConstantPoolCache::_resolved_references")
	}
	return l
}

// classLoader is what a traversal knows about a ClassLoaderData.
type classLoader struct {
	// class is that of the loader's object, or nil for the boot loader.
	class *heapClass
	// duplicate is set if another loader of that class has defined a class of the same name, as after a redeployment.
	duplicate bool
}

// classRoots holds the loaded classes, and what else is needed to follow the roots.
type classRoots struct {
	classes []oops.Klass
	loaders map[remote.Address]*classLoader
	// repeated holds the classes that duplicate loaders have each defined. Their static fields are not treated as roots,
	// so that their chains show what keeps the loader alive.
	repeated map[oops.Klass]bool
	// These name the references that are no Java field: to an object's class, to a class's constants, and from a stack.
	classField, constantsField, localField referenceField
	// unused holds the free part of each thread's TLAB just before the stacks were searched, in address order.
	unused []unusedTLAB
	// unusedIn is the GC phase in which unused was read. It is valid only in that phase.
	unusedIn uint32
}

// unusedTLAB is the free part of a TLAB. The JVM does not clear it, so it still holds objects from before a GC.
type unusedTLAB struct{ top, end remote.Address }

// followRoots traverses the heap from all roots. An object counts for the first root that reaches it, so the most
// informative roots come first: threads, static fields, stacks, and then class loaders.
func (t *traverser) followRoots() {
	t.classField.link, t.constantsField.link, t.localField.link = fieldLink("<class>"), fieldLink("<constants>"), wholeLink(localVariable)
	t.listClasses()
	threads := t.followThreads()
	// Duplicate loaders come last. Their own static fields refer to them too, and must not hide what else does.
	for _, duplicates := range []bool{false, true} {
		for _, klass := range t.classes {
			t.drain(breadthFirstLimit)
			if t.err == nil && t.hasDuplicateLoader(klass) == duplicates && !t.repeated[klass] {
				t.withRoot(t.mirrorRoot(klass), func(mirror *tracked) {
					mirror.uncounted = true
					t.followStatics(mirror, klass)
				})
			}
		}
		t.drain(0)
	}
	t.listUnusedTLABs(threads)
	for _, thread := range threads {
		t.drain(breadthFirstLimit)
		if t.err == nil {
			t.followStack(thread)
		}
	}
	t.drain(0)
	for _, klass := range t.classes {
		t.drain(breadthFirstLimit)
		if t.err == nil {
			t.followRoot(nil, t.mirrorRoot(klass), &referenceField{link: wholeLink(t.loaderName(klass))})
		}
	}
	t.drain(0)
	t.late = true
	t.drain(0)
}

// withRoot calls use with the object that a root refers to, if there is one.
func (t *traverser) withRoot(slot remote.Address, use func(*tracked)) {
	if object := t.rootObject(slot); object.class != nil {
		t.shape(object.class)
		p := t.pool.get(tracked{at: object.at, class: object.class, slot: slot, epoch: t.epoch})
		use(p)
		t.pool.release(p)
	}
}

// listClasses lists the loaded classes and finds duplicate loaders. It walks the tree of subclasses of Object, which
// includes interfaces and arrays.
func (t *traverser) listClasses() {
	type definition struct {
		loader *heapClass
		name   remote.Address
	}
	definitions := map[definition]oops.Klass{}
	t.repeated = map[oops.Klass]bool{}
	loaderField := t.objects.FieldOffsets(t.reader(), t.format.mirror).Offset("classLoader")
	t.classes, t.loaders = []oops.Klass{t.objects.WellKnownClass(t.reader(), "Object")}, map[remote.Address]*classLoader{}
	for i := 0; i < len(t.classes) && t.tick(); i++ {
		klass := t.classes[i]
		for next := t.klassField(klass, t.roots.subclass); next != 0; next = t.klassField(oops.Klass(next), t.roots.sibling) {
			t.classes = append(t.classes, oops.Klass(next))
			if len(t.classes) > maxHeapClasses {
				t.fail(fmt.Errorf("%w: more than %d classes are loaded", remote.ErrCorrupt, maxHeapClasses))
				return
			}
		}
		loader := t.loaderOf(klass)
		if loader == nil {
			t.withRoot(t.mirrorRoot(klass), func(mirror *tracked) {
				loader = &classLoader{}
				t.loaders[t.klassField(klass, t.roots.loaderData)] = loader
				if loaderField != vmstructs.Absent {
					loader.class = t.target(mirror, remote.Address(loaderField)).class
				}
			})
		}
		if loader == nil || loader.class == nil {
			continue
		}
		key := definition{loader.class, t.klassField(klass, t.objects.Classes.Name)}
		if first := definitions[key]; first == 0 {
			definitions[key] = klass
		} else if other := t.loaderOf(first); other != nil && other != loader {
			other.duplicate, loader.duplicate, t.repeated[first], t.repeated[klass] = true, true, true, true
		}
	}
}

func (t *traverser) klassField(klass oops.Klass, field remote.Offset) remote.Address {
	return t.lines.pointer(remote.Address(klass).Add(field))
}

func (t *traverser) loaderOf(klass oops.Klass) *classLoader {
	return t.loaders[t.klassField(klass, t.roots.loaderData)]
}

func (t *traverser) hasDuplicateLoader(klass oops.Klass) bool {
	loader := t.loaderOf(klass)
	return loader != nil && loader.duplicate
}

func (t *traverser) loaderName(klass oops.Klass) string {
	if loader := t.loaderOf(klass); loader != nil && loader.class != nil {
		return "class loader " + t.shape(loader.class).name.Value()
	}
	return "class loader bootstrap"
}

func (t *traverser) mirrorRoot(klass oops.Klass) remote.Address {
	if t.roots.mirrorIsHandle {
		return t.klassField(klass, t.roots.mirror)
	}
	return remote.Address(klass).Add(t.roots.mirror)
}

func (t *traverser) isArray(klass oops.Klass) bool {
	return int32(t.lines.u32(remote.Address(klass).Add(t.objects.Classes.LayoutHelper))) <= 0
}

func (t *traverser) followStatics(mirror *tracked, klass oops.Klass) {
	if t.isArray(klass) {
		return
	}
	r := t.reader()
	fields, _ := t.referenceFields(r, klass, true)
	class := t.objects.ClassName(r, klass)
	for i := 0; i < len(fields) && r.Err == nil; i++ {
		slot := remote.Address(fields[i].offset)
		if object := t.target(mirror, slot); object.class != nil {
			via := referenceField{link: wholeLink(class + "." + fields[i].name.Value())}
			t.visit(mirror, &via, object, tracked{owner: mirror, slot: slot})
		}
	}
}

// scanMirror follows the references of a java.lang.Class that are not its instance fields: its resolved constants, and
// for a repeated class its static fields.
func (t *traverser) scanMirror(mirror *tracked) {
	klass := oops.Klass(t.lines.pointer(mirror.at.Add(t.roots.mirrorKlass)))
	if klass == 0 || t.isArray(klass) {
		return
	}
	if t.repeated[klass] {
		t.followStatics(mirror, klass)
	}
	holder := t.klassField(klass, t.objects.Classes.Constants)
	if t.roots.poolCache != vmstructs.Absent {
		holder = t.lines.pointer(holder.Add(t.roots.poolCache))
	}
	if holder != 0 && t.roots.constants != vmstructs.Absent {
		t.followRoot(mirror, t.lines.pointer(holder.Add(t.roots.constants)), &t.constantsField)
	}
}

// threadRoot is a thread that has a java.lang.Thread, with its name as a root.
type threadRoot struct {
	thread javathread.Thread
	name   link
}

// The names of a pool's threads differ only in their numbers, so they become one root.
var threadNumber = regexp.MustCompile(`[0-9]+`)

// followThreads visits each thread's java.lang.Thread. It runs first, so that such an object counts for its own thread
// and not for a field that refers to it.
func (t *traverser) followThreads() []threadRoot {
	threads, err := t.threads.List()
	for attempt := 0; err != nil && attempt < 3; attempt++ {
		threads, err = t.threads.List()
	}
	t.fail(err)
	var roots []threadRoot
	for _, thread := range threads {
		if !t.tick() {
			break
		}
		tid := t.threads.TID(thread)
		name, err := t.threads.Name(thread, tid)
		if err != nil {
			t.syncWithGC(true)
			name, err = t.threads.Name(thread, tid)
		}
		if err != nil {
			continue // It is starting or has ended.
		}
		root := threadRoot{thread, wholeLink("thread " + threadNumber.ReplaceAllString(name, "*"))}
		roots = append(roots, root)
		t.followRoot(nil, t.threadSlot(thread), &referenceField{link: root.name})
	}
	return roots
}

func (t *traverser) threadSlot(thread javathread.Thread) remote.Address {
	slot := remote.Address(thread).Add(t.threads.Fields.Object)
	if t.threads.Fields.ObjectIsHandle {
		return t.lines.pointer(slot)
	}
	return slot
}

func (t *traverser) listUnusedTLABs(threads []threadRoot) {
	for _, root := range threads {
		field := func(offset remote.Offset) remote.Address {
			return t.lines.pointer(remote.Address(root.thread).Add(offset)) & t.visited.offsetMask
		}
		t.unused = append(t.unused, unusedTLAB{field(t.roots.tlabTop), field(t.roots.tlabEnd)})
	}
	slices.SortFunc(t.unused, func(a, b unusedTLAB) int { return cmp.Compare(a.end, b.end) })
	t.unusedIn = t.phaseBegan
}

func (t *traverser) isUnused(at remote.Address) bool {
	at &= t.visited.offsetMask
	next := sort.Search(len(t.unused), func(i int) bool { return t.unused[i].end > at })
	return t.unusedIn == t.phaseBegan && next < len(t.unused) && t.unused[next].top <= at
}

// followStack scans a thread's stack conservatively: any word that points to an object counts as a reference.
func (t *traverser) followStack(root threadRoot) {
	field := func(offset remote.Offset) remote.Address {
		return t.lines.pointer(remote.Address(root.thread).Add(offset))
	}
	base, size, sp := field(t.threads.Fields.StackBase), field(t.threads.Fields.StackSize), field(t.roots.lastSP)
	if sp == 0 && t.threads.Fields.States[uint32(field(t.threads.Fields.State))].State == javathread.StateInJava {
		sp = base - min(size, runningStackScan)
	}
	if sp == 0 || sp > base || base-sp > size {
		return
	}
	t.withRoot(t.threadSlot(root.thread), func(thread *tracked) {
		if t.chains != nil {
			thread.chain = t.chain(nil, &referenceField{link: root.name}, thread.class.shape)
		}
		for slot := max(sp, base-min(base, maxStackScan)) &^ (remote.WordSize - 1); slot < base && t.tick(); slot += remote.WordSize {
			t.visitIfObject(thread, t.lines.pointer(slot), slot)
		}
	})
}

// scanStackChunk scans an unmounted virtual thread's frames conservatively. A GC may have compressed or colored the
// references in them.
func (t *traverser) scanStackChunk(chunk *tracked) {
	words := remote.Address(min(t.length(chunk), maxStackScan/remote.WordSize))
	frames := chunk.at + remote.Address(chunk.class.base)
	for slot := frames; slot < frames+words*remote.WordSize; slot += remote.WordSize {
		if !t.visitIfObject(chunk, t.lines.pointer(slot), 0) && !t.visitIfObject(chunk, t.reference(slot), 0) && t.objects.Format.Oops.Enabled {
			t.visitIfObject(chunk, t.reference(slot+4), 0)
		}
		t.work++
	}
}

// visitIfObject visits the object that a word points to, and reports whether there is one. root is the word's own
// address, or 0.
func (t *traverser) visitIfObject(from *tracked, word, root remote.Address) bool {
	if !t.contains(word) {
		return false
	}
	if t.collector == vmstructs.ZGC {
		// ZGC updates a stack only when its thread next runs, and references on a stack have no color that shows this.
		word, root = cmp.Or(t.copyOf(word), word), 0
		// ZGC leaves no mark in an old copy, and a stale word may point into a freed page that is full of them.
		if t.zPages.IsFree(t.reader(), word&t.z.OffsetMask, 1) {
			return false
		}
	}
	object := t.object(word)
	if object.class == nil || object.class.isFiller() || t.isUnused(object.at) {
		return false
	}
	// Two cases are skipped. A thread that works on a queue has its newest node in a local variable, but is not what
	// keeps the queue alive. And each stack begins with a stale pointer to its thread's object, whose old copy can
	// outlast its page.
	if !t.shape(object.class).busy && object.class != from.class {
		t.visit(from, &t.localField, object, tracked{slot: root})
	}
	return true
}
