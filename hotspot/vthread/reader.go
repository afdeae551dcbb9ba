// Package vthread lists or samples a JVM's virtual threads, and reads their states, their names and what they wait for.
package vthread

import (
	"errors"
	"fmt"

	"github.com/jvmtap/jvmtap/hotspot/javathread"
	"github.com/jvmtap/jvmtap/hotspot/locking"
	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
)

// Phase says what a virtual thread is doing.
type Phase uint8

// The phases. In all but Idle and Mounted, the thread's frames are in the heap.
const (
	// Idle means that the thread has not started, or has ended.
	Idle Phase = iota
	// Mounted means that it is on a carrier. That includes being pinned, and being about to unmount.
	Mounted
	// Queued means that it is ready to run, and waits for a carrier.
	Queued
	Parked
	// Blocked means that it waits to enter a monitor, and Waiting that it is in Object.wait.
	Blocked
	Waiting
)

// Thread is a virtual thread at one moment.
type Thread struct {
	Object oops.Object
	ID     int64
	// Blocker is set if the thread is parked, and Monitor if it is blocked or waiting. Each is 0 if it cannot be read.
	Blocker      oops.Object
	BlockerClass oops.Klass
	Monitor      locking.Monitor
	Phase        Phase
	// Timed says that its wait has a timeout.
	Timed bool
}

type virtualState struct {
	phase Phase
	timed bool
}

// virtualStates is keyed by the names of VirtualThread's constants, since their values change between releases.
var virtualStates = map[string]virtualState{
	"NEW": {}, "TERMINATED": {},
	"STARTED": {phase: Queued}, "RUNNABLE": {phase: Queued}, "UNPARKED": {phase: Queued},
	"YIELDED": {phase: Queued}, "UNBLOCKED": {phase: Queued},
	"PARKED": {phase: Parked}, "TIMED_PARKED": {Parked, true},
	"BLOCKED": {phase: Blocked},
	"WAIT":    {phase: Waiting}, "TIMED_WAIT": {Waiting, true},
}

// ErrUntracked means that the JVM keeps no list of some of its virtual threads.
var ErrUntracked = errors.New("the JVM runs with -Djdk.trackAllThreads=false, so it lists only the virtual threads of executors")

// Reader reads a JVM's virtual threads from the JDK's own thread containers. It is not safe for
// concurrent use.
type Reader struct {
	vm      *vmstructs.VM
	objects *oops.Objects
	threads *javathread.Threads
	// klass is 0 until the JVM has made a virtual thread.
	klass, containers oops.Klass
	states            map[int32]virtualState
	suspended         int32
	shenandoah        bool
	// These are in a VirtualThread, all within its first size bytes.
	size, state, blocker, scopes, waiter remote.Offset
	monitorObject                        remote.Offset
	classes                              map[oops.Klass]oops.Fields
	poller                               pollerClass
	sweep                                sweep
}

// NewReader returns a Reader, and reads nothing yet. For a JVM that predates virtual threads, it lists none.
func NewReader(vm *vmstructs.VM, objects *oops.Objects, threads *javathread.Threads) *Reader {
	return &Reader{vm: vm, objects: objects, threads: threads}
}

// InUse reports whether the JVM has had a virtual thread. It needs no symbols, and reads no object.
func (v *Reader) InUse() bool {
	klass, _ := v.initialisedClass() // A JVM that cannot be read is not known to have had one.
	return klass != 0
}

// initialisedClass returns java.lang.VirtualThread once the first such thread has initialised it, and until then 0.
func (v *Reader) initialisedClass() (oops.Klass, error) {
	if v.threads.Fields.Mounted == vmstructs.Absent {
		return 0, nil
	}
	objects, r, need := v.objects, v.vm.NewReader(), v.vm.Tables.Require()
	klass := objects.SubclassNamed(objects.SubclassNamed(objects.WellKnownClass(r, "Thread"), "java.lang.BaseVirtualThread"), "java.lang.VirtualThread")
	if klass == 0 || int64(r.U8(remote.Address(klass).Add(need.Offset("InstanceKlass::_init_state")))) != need.Constant("InstanceKlass::fully_initialized") {
		return 0, errors.Join(need.Err(), r.Err)
	}
	return klass, errors.Join(need.Err(), r.Err)
}

// prepare reads the layout of java.lang.VirtualThread, once. It reports whether the JVM has had a virtual thread.
func (v *Reader) prepare() (bool, error) {
	if v.klass != 0 {
		return true, nil
	}
	vm, objects, threads := v.vm, v.objects, v.threads
	klass, err := v.initialisedClass()
	if klass == 0 {
		return false, err
	}
	r, need := v.vm.NewReader(), v.vm.Tables.Require()
	v.containers = objects.SubclassNamed(objects.WellKnownClass(r, "Object"), "jdk.internal.vm.ThreadContainers")
	if v.containers == 0 {
		return false, nil
	}
	v.classes, v.shenandoah = map[oops.Klass]oops.Fields{}, vm.Collector() == vmstructs.Shenandoah
	fields, statics := v.fieldsOf(r, klass), remote.Address(v.mirror(r, klass))
	v.states = map[int32]virtualState{}
	for name, state := range virtualStates {
		if at := fields.Offset(name); at != vmstructs.Absent {
			v.states[r.I32(statics.Add(at))] = state
		}
	}
	if at := fields.Offset("SUSPENDED"); at != vmstructs.Absent {
		v.suspended = r.I32(statics.Add(at))
	}
	if v.states[0] != (virtualState{}) || len(v.states) < 4 || remote.Address(v.mirror(r, klass)) != statics {
		r.Fail("the states of java.lang.VirtualThread")
	}
	v.state, v.blocker, v.scopes, v.waiter = fields.Offset("state"), fields.Offset("parkBlocker"), fields.Offset("headStackableScopes"), vmstructs.Absent
	// The JVM injects this field, so the class does not declare it.
	if at, ok := vm.Symbols.Lookup("_ZN23java_lang_VirtualThread20_objectWaiter_offsetE"); ok {
		v.waiter = remote.Offset(r.I32(at))
	}
	v.size = max(v.state, v.blocker, v.scopes, v.waiter, threads.Fields.ThreadID) + remote.WordSize
	v.monitorObject = need.Offset("ObjectMonitor::_object")
	need.Need(min(v.state, v.blocker, v.scopes) != vmstructs.Absent, "the fields of java.lang.VirtualThread")
	if err := errors.Join(need.Err(), r.Err); err != nil {
		return false, fmt.Errorf("read the layout of virtual threads: %w", err)
	}
	v.klass = klass
	return true, nil
}

func (v *Reader) reread(r *remote.Reader, earlier Thread) (Thread, error) {
	thread := v.read(r, v.current(r, earlier.Object))
	if thread.ID != earlier.ID {
		r.Fail("virtual thread %d moved", earlier.ID)
	}
	return thread, r.Err
}

// Update reads listed threads again, in place. It returns the indexes of those that a GC has moved, which stay as they
// were.
func (v *Reader) Update(threads []Thread) (moved []int) {
	lines := remote.NewLineCache(v.vm.Memory)
	defer lines.Release()
	for i, earlier := range threads {
		if now, err := v.reread(&remote.Reader{Memory: lines}, earlier); err == nil {
			threads[i] = now
		} else {
			moved = append(moved, i)
		}
	}
	return moved
}

func (v *Reader) read(r *remote.Reader, object oops.Object) Thread {
	fields := r.Block(remote.Address(object), int(v.size), vmstructs.MaxStructSize)
	if v.objects.Format.KlassIn(fields) != v.klass {
		r.Fail("no virtual thread at %s", remote.Address(object))
		return Thread{}
	}
	state, known := v.states[fields.I32(v.state)&^v.suspended]
	if !known {
		state.phase = Mounted
	}
	thread := Thread{Object: object, ID: fields.I64(v.threads.Fields.ThreadID), Phase: state.phase, Timed: state.timed}
	if state.phase == Parked {
		thread.Blocker = v.load(r, object, v.blocker)
		if thread.Blocker != 0 {
			thread.BlockerClass = v.objects.KlassOf(r, thread.Blocker)
		}
	} else if state.phase >= Blocked && v.waiter != vmstructs.Absent {
		thread.Monitor, _ = v.monitorOf(fields.Pointer(v.waiter))
	}
	return thread
}

// monitorOf returns the monitor that an ObjectWaiter waits for and where it points to that, or 0. vmStructs does not
// describe that class, so it searches for a pointer to a monitor whose object is marked as inflated.
func (v *Reader) monitorOf(waiter remote.Address) (_ locking.Monitor, slot remote.Address) {
	const searched = 8 * remote.WordSize
	words := v.vm.NewReader().UpTo(waiter, searched)
	for at := remote.Offset(0); int(at) < len(words); at += remote.WordSize {
		r, monitor := v.vm.NewReader(), words.Pointer(at)
		object := v.current(r, v.objects.RootAt(r, r.Pointer(monitor.Add(v.monitorObject))))
		if r.Pointer(remote.Address(object))&oops.MarkLockBits == oops.MarkInflated && v.objects.ClassName(r, v.objects.KlassOf(r, object)) != "" && r.Err == nil {
			return locking.Monitor(monitor), waiter.Add(at)
		}
	}
	return 0, 0
}

// current is Objects.CurrentCopy with the check of the JVM's flags cached. That check would double the cost of a long
// list.
func (v *Reader) current(r *remote.Reader, object oops.Object) oops.Object {
	if v.shenandoah && object != 0 {
		return v.objects.CurrentCopy(r, object)
	}
	return object
}

// load reads a reference field. A null object or an absent field gives null.
func (v *Reader) load(r *remote.Reader, object oops.Object, field remote.Offset) oops.Object {
	if object == 0 || field == vmstructs.Absent {
		return 0
	}
	return v.current(r, v.objects.Reference(r, object, field))
}

func (v *Reader) mirror(r *remote.Reader, klass oops.Klass) oops.Object {
	return v.current(r, v.objects.RootAt(r, v.objects.MirrorSlot(r, klass)))
}

// fieldsOf returns a class's field offsets. It caches them, which is safe since the containers' classes are never
// unloaded.
func (v *Reader) fieldsOf(r *remote.Reader, klass oops.Klass) oops.Fields {
	const maxClasses = 256
	fields, ok := v.classes[klass]
	if !ok {
		fields = v.objects.FieldOffsets(r, klass)
		if r.Err == nil && len(v.classes) < maxClasses {
			v.classes[klass] = fields
		}
	}
	return fields
}

// field reads a reference field by the first of its names that the object's class has.
func (v *Reader) field(r *remote.Reader, object oops.Object, names ...string) oops.Object {
	if object == 0 {
		return 0
	}
	return v.load(r, object, v.fieldsOf(r, v.objects.KlassOf(r, object)).Offset(names...))
}

// Names returns the threads' names. The name is "" for a thread that has none, or that a GC has moved.
func (v *Reader) Names(threads []Thread) []string {
	lines := remote.NewLineCache(v.vm.Memory)
	defer lines.Release()
	names := make([]string, len(threads))
	for i, thread := range threads {
		r := &remote.Reader{Memory: lines}
		name := v.objects.StringText(r, v.load(r, thread.Object, v.threads.Fields.JavaName))
		if r.I64(remote.Address(thread.Object).Add(v.threads.Fields.ThreadID)) == thread.ID {
			names[i] = name
		}
	}
	return names
}
