// Package locking reads Java monitors and java.util.concurrent locks: what a thread waits for, who owns it, and which
// monitors a stack frame holds.
package locking

import (
	"slices"

	"github.com/jvmtap/jvmtap/hotspot/javathread"
	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
)

// Monitor is the address of an ObjectMonitor, which the JVM creates for an object when a thread has to wait for it.
type Monitor remote.Address

// Lock is an object that a thread waits for.
type Lock struct {
	Object oops.Object
	// Class is like "a.B", or "java.lang.Class for a.B".
	Class string
	// Ownable is false for a park blocker that no thread can own, such as a condition or a latch.
	Ownable bool
	// Owner is the thread that holds the lock, or carries the virtual thread that does. If it is 0, Unowned says why.
	Owner   javathread.Thread
	Unowned string
	// OwnerID is the owner's threadId(), if the lock records that. It can name a virtual thread that is not mounted.
	OwnerID int64
	// Unmatched says that the recorded owner is not a live thread. A GC that is moving objects can cause that.
	Unmatched bool
}

// Locks finds the owners of locks among the threads that were alive when it was made. It is not safe for
// concurrent use.
type Locks struct {
	Layout WaitLayout

	vm                                     *vmstructs.VM
	objects                                *oops.Objects
	threads                                *javathread.Threads
	listed                                 []javathread.Thread
	owner, stackLocker                     remote.Offset
	lockStack, lockStackTop, lockStackBase remote.Offset
	// ownerIsID says that a monitor records its owner's threadId(), which allows a virtual thread to be the owner.
	ownerIsID   bool
	mirrorKlass remote.Address
	// concurrent says that the collector moves objects while the program runs.
	concurrent bool

	// These are filled as they are needed, and are bounded by the number of threads.
	byID         map[int64]javathread.Thread
	stacks       []threadStack
	fastLocked   map[oops.Object]javathread.Thread
	ownerFields  map[oops.Klass]remote.Offset
	classNames   map[oops.Klass]string
	initializing []Initialization
	lines        *remote.LineCache
}

type threadStack struct {
	thread    javathread.Thread
	low, high remote.Address
}

// New returns a Locks that looks for owners among the listed threads.
func New(vm *vmstructs.VM, objects *oops.Objects, threads *javathread.Threads, listed []javathread.Thread) (*Locks, error) {
	need := vm.Tables.Require()
	owner, _ := need.Find("ObjectMonitor::_owner")
	l := &Locks{
		Layout: WaitLayout{
			LockLayout:      ReadLayout(vm, objects, threads, need),
			State:           need.Offset("JavaThread::_thread_state"),
			EnteringMonitor: need.Offset("JavaThread::_current_pending_monitor", "Thread::_current_pending_monitor"),
			WaitingMonitor:  need.Offset("JavaThread::_current_waiting_monitor", "Thread::_current_waiting_monitor"),
		},
		vm: vm, objects: objects, threads: threads, listed: listed, ownerFields: map[oops.Klass]remote.Offset{}, classNames: map[oops.Klass]string{},
		concurrent: vm.Collector() == vmstructs.ZGC || vm.Collector() == vmstructs.Shenandoah,
		owner:      need.Offset("ObjectMonitor::_owner"),
		ownerIsID:  owner.TypeName == "int64_t", stackLocker: need.Optional("ObjectMonitor::_stack_locker"),
		lockStack: need.Optional("JavaThread::_lock_stack"), mirrorKlass: need.OptionalStatic("java_lang_Class::_klass_offset"),
	}
	if l.lockStack != vmstructs.Absent {
		l.lockStackTop, l.lockStackBase = need.Offset("LockStack::_top"), need.Offset("LockStack::_base[0]")
	}
	return l, need.Err()
}

const (
	ownerUnlisted = "its owner has ended, or is a virtual thread that is not listed"
	unownedNow    = "it was free a moment later"
	ownerUnknown  = "no live thread matches the owner that the JVM recorded"
)

// Monitor reads a monitor's object and owner.
func (l *Locks) Monitor(monitor Monitor) (Lock, error) {
	const anonymous, deflating = 1, 2
	r := l.vm.NewReader()
	slot := remote.Address(monitor).Add(l.Layout.MonitorObject)
	if l.Layout.MonitorIsHandle {
		slot = r.Pointer(slot)
	}
	lock := Lock{Object: l.objects.RootAt(r, slot), Ownable: true, Unowned: ownerUnknown}
	lock.Class = l.describe(r, lock.Object)
	switch owner := r.Pointer(remote.Address(monitor).Add(l.owner)); {
	case owner == 0 || owner == deflating:
		lock.Unowned = unownedNow
	case owner == anonymous:
		// The owner locked the object before it had a monitor, and has not yet recorded itself in the monitor.
		lock.Owner = l.fastLocker(lock.Object)
		if lock.Owner == 0 && l.stackLocker != vmstructs.Absent {
			lock.Owner = l.threadAt(r.Pointer(remote.Address(monitor).Add(l.stackLocker)))
		}
	case l.ownerIsID:
		lock.Owner, lock.OwnerID, lock.Unowned = l.threadWithID(int64(owner)), int64(owner), ownerUnlisted
	default:
		lock.Owner = l.threadAt(owner)
	}
	lock.Unmatched = lock.Owner == 0 && lock.Unowned == ownerUnknown
	return lock, r.Err
}

// Blocker reads the object that a thread is parked on, and its owner. It fails if the object no longer has this class,
// which means that a GC has moved it.
func (l *Locks) Blocker(object oops.Object, klass oops.Klass) (Lock, error) {
	r := l.vm.NewReader()
	lock := Lock{Object: object, Class: l.describe(r, object)}
	if field := l.ownerField(klass); field != vmstructs.Absent {
		lock.Ownable, lock.Unowned = true, "it is free, or held in shared mode, which records no owner"
		if owner := l.objects.Reference(r, object, field); owner != 0 {
			lock.OwnerID = r.I64(remote.Address(owner).Add(l.threads.Fields.ThreadID))
			lock.Owner, lock.Unowned = l.threadWithID(lock.OwnerID), ownerUnlisted
		}
	}
	if l.objects.KlassOf(r, object) != klass {
		r.Fail("the object at %s moved", remote.Address(object))
	}
	return lock, r.Err
}

func (l *Locks) describe(r *remote.Reader, object oops.Object) string {
	klass := l.objects.KlassOf(r, object)
	class, ok := l.classNames[klass]
	if !ok {
		class = l.objects.ClassName(r, klass)
		if r.Err == nil {
			l.classNames[klass] = class
		}
	}
	if class == "java.lang.Class" {
		if name := l.mirrored(object); name != "" {
			return class + " for " + name
		}
	}
	return class
}

// mirrored returns the name of the class that a java.lang.Class stands for, or "".
func (l *Locks) mirrored(object oops.Object) string {
	r := l.vm.NewReader()
	return l.objects.ClassName(r, oops.Klass(r.Pointer(remote.Address(object).Add(remote.Offset(r.I32(l.mirrorKlass))))))
}

// frozenLines returns a cache for reading frames from stack chunks. Those do not change while their threads are
// unmounted.
func (l *Locks) frozenLines() *remote.LineCache {
	if l.lines == nil {
		l.lines = remote.NewLineCache(l.vm.Memory)
	}
	return l.lines
}

// Ownable reports whether a park blocker of this class can have an owner.
func (l *Locks) Ownable(klass oops.Klass) bool { return l.ownerField(klass) != vmstructs.Absent }

// ownerField returns the offset of exclusiveOwnerThread in a class, or Absent if it is no AbstractOwnableSynchronizer.
func (l *Locks) ownerField(klass oops.Klass) remote.Offset {
	field, ok := l.ownerFields[klass]
	if !ok {
		field = vmstructs.Absent
		if l.Layout.Blocker.IsOwnable(l.vm.NewReader(), l.objects, klass) {
			field = l.objects.FieldOffsets(l.vm.NewReader(), klass).Offset("exclusiveOwnerThread")
		}
		l.ownerFields[klass] = field
	}
	return field
}

// threadAt returns the thread for an address, which is a JavaThread or a lock record on a thread's stack. It returns 0
// if there is none.
func (l *Locks) threadAt(address remote.Address) javathread.Thread {
	if slices.Contains(l.listed, javathread.Thread(address)) {
		return javathread.Thread(address)
	}
	if l.stacks == nil {
		for _, thread := range l.listed {
			l.stacks = append(l.stacks, l.stackOf(thread))
		}
	}
	for _, stack := range l.stacks {
		if stack.low <= address && address < stack.high {
			return stack.thread
		}
	}
	return 0
}

func (l *Locks) stackOf(thread javathread.Thread) threadStack {
	r, layout := l.vm.NewReader(), &l.threads.Fields
	high := r.Pointer(remote.Address(thread).Add(layout.StackBase))
	return threadStack{thread, high - r.Pointer(remote.Address(thread).Add(layout.StackSize)), high}
}

func (l *Locks) threadWithID(id int64) javathread.Thread {
	if l.byID == nil {
		l.byID = map[int64]javathread.Thread{}
		for _, thread := range l.listed {
			r, layout := l.vm.NewReader(), &l.threads.Fields
			note := func(object oops.Object) {
				if id := r.I64(remote.Address(object).Add(layout.ThreadID)); r.Err == nil {
					l.byID[id] = thread
				}
			}
			note(l.threads.Object(r, thread))
			if layout.Mounted != vmstructs.Absent {
				note(l.objects.RootAt(r, r.Pointer(remote.Address(thread).Add(layout.Mounted))))
			}
		}
	}
	return l.byID[id]
}

// fastLocker returns the thread that has an object on its lock stack, or 0. A lock stack's top is stored as an offset
// from its JavaThread.
func (l *Locks) fastLocker(object oops.Object) javathread.Thread {
	const maxLockStack = 64 * remote.WordSize
	if l.fastLocked == nil && l.lockStack != vmstructs.Absent {
		l.fastLocked = map[oops.Object]javathread.Thread{}
		for _, thread := range l.listed {
			r, base := l.vm.NewReader(), l.lockStack+l.lockStackBase
			top := remote.Offset(r.I32(remote.Address(thread).Add(l.lockStack + l.lockStackTop)))
			held := r.Block(remote.Address(thread).Add(base), int(top-base), maxLockStack)
			for at := remote.Offset(0); int(at) < len(held); at += remote.WordSize {
				l.fastLocked[oops.Object(held.Pointer(at))] = thread
			}
		}
	}
	return l.fastLocked[object]
}
