package hotspot

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"sort"
)

const (
	// Of a thread that is running, the oldest frames are searched. Of any other, no more than maxStackScan.
	runningStackScan, maxStackScan = 16 << 10, 1 << 20
	localVariable                  = "[probably a local variable]"
)

// rootLayout places the references that a JVM keeps outside the heap.
type rootLayout struct {
	// These are fields of Klass.
	subclass, sibling, mirror, loaderData Offset
	mirrorIsHandle                        bool
	// poolCache is a field of ConstantPool, and constants one of that cache or, without it, of the pool.
	poolCache, constants Offset
	// mirrorKlass is a field of java.lang.Class, and lastSP one of JavaThread.
	mirrorKlass, lastSP Offset
	// These are in a Thread.
	tlabTop, tlabEnd Offset
}

func (vm *VM) readRootLayout(r *reader, need *requirements) rootLayout {
	mirror, _ := need.find("Klass::_java_mirror")
	l := rootLayout{
		tlabTop: tlabField(need, "_top"), tlabEnd: tlabField(need, "_end"),
		subclass: need.offset("Klass::_subklass"), sibling: need.offset("Klass::_next_sibling"),
		mirror: need.offset("Klass::_java_mirror"), mirrorIsHandle: mirror.typeName == "OopHandle",
		loaderData:  need.offset("Klass::_class_loader_data", "InstanceKlass::_class_loader_data"),
		mirrorKlass: Offset(r.i32(need.static("java_lang_Class::_klass_offset"))),
		lastSP:      vm.threads.Anchor + need.offset("JavaFrameAnchor::_last_Java_sp"),
		poolCache:   absent, constants: need.optional("ConstantPool::_resolved_references"),
	}
	if l.constants == absent {
		l.poolCache, l.constants = need.optional("ConstantPool::_cache"), need.optional("ConstantPoolCache::_resolved_references")
	}
	return l
}

// classLoader is what a trace knows of a ClassLoaderData.
type classLoader struct {
	// class is that of the loader's object, or nil for the boot loader.
	class *heapClass
	// twin is set if another loader of that class has defined a class of the same name, as after a redeployment.
	twin bool
}

// classRoots is the loaded classes.
type classRoots struct {
	classes []Klass
	loaders map[Address]*classLoader
	// repeated is the classes that twins share. Their static fields are no roots, so that their chains show what
	// keeps the loader alive.
	repeated map[Klass]bool
	// These are the references that a JVM keeps outside any field.
	classField, constantsField, localField referenceField
	// unused is what was left of each thread's TLAB before the stacks were searched, in order.
	unused []unusedTLAB
	// unusedIn is the GC phase for which that holds.
	unusedIn uint32
}

// unusedTLAB is not cleared, so it still has the objects that were there before a GC.
type unusedTLAB struct{ top, end Address }

// followRoots begins with the roots that explain the most.
func (t *trace) followRoots() {
	t.classField.link, t.constantsField.link, t.localField.link = fieldLink("<class>"), fieldLink("<constants>"), wholeLink(localVariable)
	t.listClasses()
	threads := t.followThreads()
	// A twin's own static fields lead to it too, and must not hide what else does.
	for _, twins := range []bool{false, true} {
		for _, klass := range t.classes {
			if t.drain(traceBreadth); t.err == nil && t.hasTwin(klass) == twins && !t.repeated[klass] {
				t.withRoot(t.mirrorRoot(klass), func(mirror *place) {
					mirror.uncounted = true
					t.followStatics(mirror, klass)
				})
			}
		}
		t.drain(0)
	}
	t.listUnusedTLABs(threads)
	for _, thread := range threads {
		if t.drain(traceBreadth); t.err == nil {
			t.followStack(thread)
		}
	}
	t.drain(0)
	for _, klass := range t.classes {
		if t.drain(traceBreadth); t.err == nil {
			t.followRoot(nil, t.mirrorRoot(klass), &referenceField{link: wholeLink(t.loaderName(klass))})
		}
	}
	t.drain(0)
	t.late = true
	t.drain(0)
}

// withRoot lends a place for the object that a root refers to, if there is one.
func (t *trace) withRoot(slot Address, use func(*place)) {
	if object := t.rootObject(slot); object.class != nil {
		t.shape(object.class)
		p := t.places.get(place{at: object.at, class: object.class, slot: slot, epoch: t.epoch})
		use(p)
		t.places.release(p)
	}
}

// listClasses goes down the tree of subclasses, which has interfaces and arrays too.
func (t *trace) listClasses() {
	type definition struct {
		loader *heapClass
		name   Address
	}
	definitions := map[definition]Klass{}
	t.repeated = map[Klass]bool{}
	loaderField := t.vm.fieldOffsets(t.reader(), t.format.mirror).offset("classLoader")
	t.classes, t.loaders = []Klass{t.vm.wellKnownClass(t.reader(), "Object")}, map[Address]*classLoader{}
	for i := 0; i < len(t.classes) && t.tick(); i++ {
		klass := t.classes[i]
		for next := t.klassField(klass, t.roots.subclass); next != 0; next = t.klassField(Klass(next), t.roots.sibling) {
			if t.classes = append(t.classes, Klass(next)); len(t.classes) > maxHeapClasses {
				t.fail(fmt.Errorf("%w: more than %d classes are loaded", ErrCorrupt, maxHeapClasses))
				return
			}
		}
		loader := t.loaderOf(klass)
		if loader == nil {
			t.withRoot(t.mirrorRoot(klass), func(mirror *place) {
				loader = &classLoader{}
				if t.loaders[t.klassField(klass, t.roots.loaderData)] = loader; loaderField != absent {
					loader.class = t.target(mirror, Address(loaderField)).class
				}
			})
		}
		if loader == nil || loader.class == nil {
			continue
		}
		key := definition{loader.class, t.klassField(klass, t.vm.classes.name)}
		if first := definitions[key]; first == 0 {
			definitions[key] = klass
		} else if other := t.loaderOf(first); other != nil && other != loader {
			other.twin, loader.twin, t.repeated[first], t.repeated[klass] = true, true, true, true
		}
	}
}

func (t *trace) klassField(klass Klass, field Offset) Address {
	return t.lines.pointer(Address(klass).Add(field))
}

func (t *trace) loaderOf(klass Klass) *classLoader {
	return t.loaders[t.klassField(klass, t.roots.loaderData)]
}

func (t *trace) hasTwin(klass Klass) bool {
	loader := t.loaderOf(klass)
	return loader != nil && loader.twin
}

func (t *trace) loaderName(klass Klass) string {
	if loader := t.loaderOf(klass); loader != nil && loader.class != nil {
		return "class loader " + t.shape(loader.class).name.Value()
	}
	return "class loader bootstrap"
}

func (t *trace) mirrorRoot(klass Klass) Address {
	if t.roots.mirrorIsHandle {
		return t.klassField(klass, t.roots.mirror)
	}
	return Address(klass).Add(t.roots.mirror)
}

func (t *trace) isArray(klass Klass) bool {
	return int32(t.lines.u32(Address(klass).Add(t.vm.classes.layoutHelper))) <= 0
}

func (t *trace) followStatics(mirror *place, klass Klass) {
	if t.isArray(klass) {
		return
	}
	r := t.reader()
	fields, _ := t.vm.referenceFields(r, klass, true)
	class := t.vm.className(r, klass)
	for i := 0; i < len(fields) && r.err == nil; i++ {
		slot := Address(fields[i].offset)
		if object := t.target(mirror, slot); object.class != nil {
			via := referenceField{link: wholeLink(class + "." + fields[i].name.Value())}
			t.visit(mirror, &via, object, place{owner: mirror, slot: slot})
		}
	}
}

// scanMirror follows what a java.lang.Class holds beside its own fields.
func (t *trace) scanMirror(mirror *place) {
	klass := Klass(t.lines.pointer(mirror.at.Add(t.roots.mirrorKlass)))
	if klass == 0 || t.isArray(klass) {
		return
	}
	if t.repeated[klass] {
		t.followStatics(mirror, klass)
	}
	holder := t.klassField(klass, t.vm.classes.constants)
	if t.roots.poolCache != absent {
		holder = t.lines.pointer(holder.Add(t.roots.poolCache))
	}
	if holder != 0 && t.roots.constants != absent {
		t.followRoot(mirror, t.lines.pointer(holder.Add(t.roots.constants)), &t.constantsField)
	}
}

// threadRoot is a thread that has its object.
type threadRoot struct {
	thread Thread
	name   link
}

// The threads of a pool differ only by their numbers, and make one root.
var threadNumber = regexp.MustCompile(`[0-9]+`)

// followThreads comes first, so that a thread's object is reached through no field.
func (t *trace) followThreads() []threadRoot {
	threads, err := t.vm.Threads()
	for attempt := 0; err != nil && attempt < 3; attempt++ {
		threads, err = t.vm.Threads()
	}
	t.fail(err)
	var roots []threadRoot
	for _, thread := range threads {
		if !t.tick() {
			break
		}
		tid := t.vm.TID(thread)
		name, err := t.vm.ThreadName(thread, tid)
		if err != nil {
			t.catchUp(true)
			name, err = t.vm.ThreadName(thread, tid)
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

func (t *trace) threadSlot(thread Thread) Address {
	slot := Address(thread).Add(t.vm.threads.Object)
	if t.vm.threads.ObjectIsHandle {
		return t.lines.pointer(slot)
	}
	return slot
}

func (t *trace) listUnusedTLABs(threads []threadRoot) {
	for _, root := range threads {
		field := func(offset Offset) Address {
			return t.lines.pointer(Address(root.thread).Add(offset)) & t.visited.offsetMask
		}
		t.unused = append(t.unused, unusedTLAB{field(t.roots.tlabTop), field(t.roots.tlabEnd)})
	}
	slices.SortFunc(t.unused, func(a, b unusedTLAB) int { return cmp.Compare(a.end, b.end) })
	t.unusedIn = t.phaseBegan
}

func (t *trace) isUnused(at Address) bool {
	at &= t.visited.offsetMask
	next := sort.Search(len(t.unused), func(i int) bool { return t.unused[i].end > at })
	return t.unusedIn == t.phaseBegan && next < len(t.unused) && t.unused[next].top <= at
}

// followStack takes each word of a thread's stack that points at an object for a reference.
func (t *trace) followStack(root threadRoot) {
	field := func(offset Offset) Address { return t.lines.pointer(Address(root.thread).Add(offset)) }
	base, size, sp := field(t.vm.threads.StackBase), field(t.vm.threads.StackSize), field(t.roots.lastSP)
	if sp == 0 && t.vm.threads.states[uint32(field(t.vm.threads.State))].state == StateInJava {
		sp = base - min(size, runningStackScan)
	}
	if sp == 0 || sp > base || base-sp > size {
		return
	}
	t.withRoot(t.threadSlot(root.thread), func(thread *place) {
		if t.chains != nil {
			thread.chain = t.chain(nil, &referenceField{link: root.name}, thread.class.shape)
		}
		for slot := max(sp, base-min(base, maxStackScan)) &^ (wordSize - 1); slot < base && t.tick(); slot += wordSize {
			t.guess(thread, t.lines.pointer(slot), slot)
		}
	})
}

// scanStackChunk searches the frames of a virtual thread, whose references a GC may have compressed or colored.
func (t *trace) scanStackChunk(chunk *place) {
	words := Address(min(t.length(chunk), maxStackScan/wordSize))
	frames := chunk.at + Address(chunk.class.base)
	for slot := frames; slot < frames+words*wordSize; slot += wordSize {
		if !t.guess(chunk, t.lines.pointer(slot), 0) && !t.guess(chunk, t.reference(slot), 0) && t.vm.objects.Oops.Enabled {
			t.guess(chunk, t.reference(slot+4), 0)
		}
		t.work++
	}
}

// guess visits what a word points at, and reports whether that is an object. root is where the word is, or 0.
func (t *trace) guess(from *place, word, root Address) bool {
	if !t.contains(word) {
		return false
	}
	if t.collector == ZGC {
		// A stack is mended only when its thread next runs, and its references have no color to tell.
		word, root = cmp.Or(t.copyOf(word), word), 0
		// ZGC leaves no mark in an old copy, and a dead word may lead to a whole page of those.
		if t.zPages.isFree(t.reader(), word&t.z.OffsetMask, 1) {
			return false
		}
	}
	object := t.object(word)
	if object.class == nil || object.class.isFiller() || t.isUnused(object.at) {
		return false
	}
	// A thread that works on a queue has its newest node at hand, and does not hold the queue by that.
	// Each stack begins with a dead word for its thread's object, and an old copy of that can outlast its page.
	if !t.shape(object.class).busy && object.class != from.class {
		t.visit(from, &t.localField, object, place{slot: root})
	}
	return true
}
