package hotspot

import (
	"errors"
	"fmt"
)

// VirtualPhase says what a virtual thread is doing.
type VirtualPhase uint8

// The phases. In all but the first two, the thread's frames are in the heap.
const (
	// VirtualIdle is before a thread's start and after its end.
	VirtualIdle VirtualPhase = iota
	// VirtualMounted includes being pinned, and being on the way off the carrier.
	VirtualMounted
	// VirtualQueued is being ready to run, without a carrier.
	VirtualQueued
	VirtualParked
	// VirtualBlocked is entering a monitor, and VirtualWaiting is being in Object.wait.
	VirtualBlocked
	VirtualWaiting
)

// VirtualThread is a virtual thread at one moment.
type VirtualThread struct {
	Object Object
	ID     int64
	// Blocker is set if it is parked, and Monitor if it is blocked or waiting, as far as they can be read.
	Blocker      Object
	BlockerClass Klass
	Monitor      Monitor
	Phase        VirtualPhase
	// Timed says that its wait has a timeout.
	Timed bool
}

type virtualState struct {
	phase VirtualPhase
	timed bool
}

// virtualStates is keyed by the names of VirtualThread's constants, since their values change between releases.
var virtualStates = map[string]virtualState{
	"NEW": {}, "TERMINATED": {},
	"STARTED": {phase: VirtualQueued}, "RUNNABLE": {phase: VirtualQueued}, "UNPARKED": {phase: VirtualQueued},
	"YIELDED": {phase: VirtualQueued}, "UNBLOCKED": {phase: VirtualQueued},
	"PARKED": {phase: VirtualParked}, "TIMED_PARKED": {VirtualParked, true},
	"BLOCKED": {phase: VirtualBlocked},
	"WAIT":    {phase: VirtualWaiting}, "TIMED_WAIT": {VirtualWaiting, true},
}

// ErrUntracked means that the JVM keeps no list of some of its virtual threads.
var ErrUntracked = errors.New("the JVM runs with -Djdk.trackAllThreads=false, so it lists only the virtual threads of executors")

// VirtualThreads reads a JVM's virtual threads from the JDK's own thread containers. It is not safe for
// concurrent use.
type VirtualThreads struct {
	vm *VM
	// klass is 0 until the JVM has made a virtual thread.
	klass, containers Klass
	states            map[int32]virtualState
	suspended         int32
	shenandoah        bool
	// These are in a VirtualThread, all within its first size bytes.
	size, state, blocker, scopes, waiter Offset
	monitorObject                        Offset
	classes                              map[Klass]javaFields
}

// NewVirtualThreads reads nothing yet. A JVM that is too old for virtual threads lists none.
func (vm *VM) NewVirtualThreads() *VirtualThreads { return &VirtualThreads{vm: vm} }

// prepare reports whether the JVM has had a virtual thread.
func (v *VirtualThreads) prepare() (bool, error) {
	if v.klass != 0 {
		return true, nil
	}
	vm, r, need := v.vm, v.vm.reader(), v.vm.tables.require()
	if vm.threads.virtualObject == absent {
		return false, nil
	}
	klass := vm.subclassNamed(vm.subclassNamed(vm.wellKnownClass(r, "Thread"), "java.lang.BaseVirtualThread"), "java.lang.VirtualThread")
	if klass == 0 || int64(r.u8(Address(klass).Add(need.offset("InstanceKlass::_init_state")))) != need.constant("InstanceKlass::fully_initialized") {
		return false, errors.Join(need.err(), r.err)
	}
	if v.containers = vm.subclassNamed(vm.wellKnownClass(r, "Object"), "jdk.internal.vm.ThreadContainers"); v.containers == 0 {
		return false, nil
	}
	v.classes, v.shenandoah = map[Klass]javaFields{}, vm.Collector() == Shenandoah
	fields, statics := v.fieldsOf(r, klass), Address(v.mirror(r, klass))
	v.states = map[int32]virtualState{}
	for name, state := range virtualStates {
		if at := fields.offset(name); at != absent {
			v.states[r.i32(statics.Add(at))] = state
		}
	}
	if at := fields.offset("SUSPENDED"); at != absent {
		v.suspended = r.i32(statics.Add(at))
	}
	if v.states[0] != (virtualState{}) || len(v.states) < 4 || Address(v.mirror(r, klass)) != statics {
		r.fail("the states of java.lang.VirtualThread")
	}
	v.state, v.blocker, v.scopes, v.waiter = fields.offset("state"), fields.offset("parkBlocker"), fields.offset("headStackableScopes"), absent
	// The JVM adds this field itself, so it has no name in the class.
	if at, ok := vm.symbols.Lookup("_ZN23java_lang_VirtualThread20_objectWaiter_offsetE"); ok {
		v.waiter = Offset(r.i32(at))
	}
	v.size = max(v.state, v.blocker, v.scopes, v.waiter, vm.threads.javaID) + wordSize
	v.monitorObject = need.offset("ObjectMonitor::_object")
	need.need(min(v.state, v.blocker, v.scopes) != absent, "the fields of java.lang.VirtualThread")
	if err := errors.Join(need.err(), r.err); err != nil {
		return false, fmt.Errorf("read the layout of virtual threads: %w", err)
	}
	v.klass = klass
	return true, nil
}

func (vm *VM) subclassNamed(class Klass, name string) Klass {
	if class != 0 {
		for klass, found := range vm.Subclasses(class) {
			if found == name {
				return klass
			}
		}
	}
	return 0
}

func (v *VirtualThreads) reread(r *reader, earlier VirtualThread) (VirtualThread, error) {
	thread := v.read(r, v.current(r, earlier.Object))
	if thread.ID != earlier.ID {
		r.fail("virtual thread %d moved", earlier.ID)
	}
	return thread, r.err
}

// Update brings listed threads up to date, in place. It returns the indexes of those that a GC has moved since.
func (v *VirtualThreads) Update(threads []VirtualThread) (moved []int) {
	lines := newLineCache(v.vm.memory)
	defer lines.release()
	for i, earlier := range threads {
		if now, err := v.reread(&reader{memory: lines}, earlier); err == nil {
			threads[i] = now
		} else {
			moved = append(moved, i)
		}
	}
	return moved
}

func (v *VirtualThreads) read(r *reader, object Object) VirtualThread {
	fields := r.block(Address(object), int(v.size), maxStructSize)
	if v.vm.objects.klassIn(fields) != v.klass {
		r.fail("no virtual thread at %s", Address(object))
		return VirtualThread{}
	}
	state, known := v.states[fields.i32(v.state)&^v.suspended]
	if !known {
		state.phase = VirtualMounted
	}
	thread := VirtualThread{Object: object, ID: fields.i64(v.vm.threads.javaID), Phase: state.phase, Timed: state.timed}
	if state.phase == VirtualParked {
		if thread.Blocker = v.load(r, object, v.blocker); thread.Blocker != 0 {
			thread.BlockerClass = v.vm.klassOf(r, thread.Blocker)
		}
	} else if state.phase >= VirtualBlocked && v.waiter != absent {
		thread.Monitor = v.monitorOf(fields.pointer(v.waiter))
	}
	return thread
}

// monitorOf searches an ObjectWaiter, which is in no table, for the monitor of an object that has one.
func (v *VirtualThreads) monitorOf(waiter Address) Monitor {
	const searched = 8 * wordSize
	words := v.vm.reader().upTo(waiter, searched)
	for at := Offset(0); int(at) < len(words); at += wordSize {
		r, monitor := v.vm.reader(), words.pointer(at)
		object := v.current(r, v.vm.rootAt(r, r.pointer(monitor.Add(v.monitorObject))))
		if r.pointer(Address(object))&lockBits == inflated && v.vm.className(r, v.vm.klassOf(r, object)) != "" && r.err == nil {
			return Monitor(monitor)
		}
	}
	return 0
}

// current is currentCopy without the look at the JVM's flags, which would double the cost of a long list.
func (v *VirtualThreads) current(r *reader, object Object) Object {
	if v.shenandoah && object != 0 {
		return v.vm.currentCopy(r, object)
	}
	return object
}

// load reads a reference field. A null object or an absent field gives null.
func (v *VirtualThreads) load(r *reader, object Object, field Offset) Object {
	if object == 0 || field == absent {
		return 0
	}
	return v.current(r, v.vm.reference(r, object, field))
}

func (v *VirtualThreads) mirror(r *reader, klass Klass) Object {
	return v.current(r, v.vm.rootAt(r, v.vm.mirrorSlot(r, klass)))
}

// fieldsOf may keep what it reads, since the containers' classes are never unloaded.
func (v *VirtualThreads) fieldsOf(r *reader, klass Klass) javaFields {
	const maxClasses = 256
	fields, ok := v.classes[klass]
	if !ok {
		if fields = v.vm.fieldOffsets(r, klass); r.err == nil && len(v.classes) < maxClasses {
			v.classes[klass] = fields
		}
	}
	return fields
}

// field reads a reference field by the first of its names that the object's class has.
func (v *VirtualThreads) field(r *reader, object Object, names ...string) Object {
	if object == 0 {
		return 0
	}
	return v.load(r, object, v.fieldsOf(r, v.vm.klassOf(r, object)).offset(names...))
}

// Names returns the threads' names. One that has none, or that a GC has moved, gives "".
func (v *VirtualThreads) Names(threads []VirtualThread) []string {
	lines := newLineCache(v.vm.memory)
	defer lines.release()
	names := make([]string, len(threads))
	for i, thread := range threads {
		r := &reader{memory: lines}
		name := v.vm.stringText(r, v.load(r, thread.Object, v.vm.threads.name))
		if r.i64(Address(thread.Object).Add(v.vm.threads.javaID)) == thread.ID {
			names[i] = name
		}
	}
	return names
}
