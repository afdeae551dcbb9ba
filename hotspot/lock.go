package hotspot

import "slices"

// Monitor is the address of an ObjectMonitor: the lock of an object that a thread has had to wait for.
type Monitor Address

// The low bits of an object's mark word say how it is locked.
const (
	lockBits, fastLocked, unlocked, inflated = 3, 0, 1, 2
	biasBits, biased                         = 7, 5
)

// WaitLayout says where a thread notes what it waits for.
type WaitLayout struct {
	LockLayout
	// State, EnteringMonitor and WaitingMonitor are in a JavaThread.
	State, EnteringMonitor, WaitingMonitor Offset
}

// Lock is an object that a thread waits for.
type Lock struct {
	Object Object
	// Class is like "a.B", or "java.lang.Class for a.B".
	Class string
	// Ownable is false for a park blocker that no thread can own, such as a condition or a latch.
	Ownable bool
	// Owner is the thread that holds the lock, or carries the virtual thread that does. If it is 0, Unowned says why.
	Owner   Thread
	Unowned string
	// OwnerID is the owner's threadId(), if the lock records that. It can name a virtual thread that is not mounted.
	OwnerID int64
	// Unmatched says that the recorded owner is no live thread, which a GC that is moving objects can cause.
	Unmatched bool
}

// Locks finds the owners of locks among the threads that were alive when it was made. It is not safe for
// concurrent use.
type Locks struct {
	Layout WaitLayout

	vm                                     *VM
	threads                                []Thread
	owner, stackLocker                     Offset
	lockStack, lockStackTop, lockStackBase Offset
	// ownerIsID says that a monitor names its owner by threadId(), so that a virtual thread can be one.
	ownerIsID   bool
	mirrorKlass Address
	// concurrent says that the collector moves objects while the program runs.
	concurrent bool

	// These are filled as they are needed, and are bounded by the number of threads.
	byID        map[int64]Thread
	stacks      []threadStack
	fastLocked  map[Object]Thread
	ownerFields map[Klass]Offset
	classNames  map[Klass]string
	begun       []Initialization
	lines       *lineCache
}

type threadStack struct {
	thread    Thread
	low, high Address
}

// NewLocks prepares to read the locks of these threads.
func (vm *VM) NewLocks(threads []Thread) (*Locks, error) {
	need := vm.tables.require()
	owner, _ := need.find("ObjectMonitor::_owner")
	l := &Locks{
		Layout: WaitLayout{
			LockLayout:      vm.lockLayout(need),
			State:           need.offset("JavaThread::_thread_state"),
			EnteringMonitor: need.offset("JavaThread::_current_pending_monitor", "Thread::_current_pending_monitor"),
			WaitingMonitor:  need.offset("JavaThread::_current_waiting_monitor", "Thread::_current_waiting_monitor"),
		},
		vm: vm, threads: threads, ownerFields: map[Klass]Offset{}, classNames: map[Klass]string{},
		concurrent: vm.Collector() == ZGC || vm.Collector() == Shenandoah,
		owner:      need.offset("ObjectMonitor::_owner"),
		ownerIsID:  owner.typeName == "int64_t", stackLocker: need.optional("ObjectMonitor::_stack_locker"),
		lockStack: need.optional("JavaThread::_lock_stack"), mirrorKlass: need.optionalStatic("java_lang_Class::_klass_offset"),
	}
	if l.lockStack != absent {
		l.lockStackTop, l.lockStackBase = need.offset("LockStack::_top"), need.offset("LockStack::_base[0]")
	}
	return l, need.err()
}

const (
	ownerUnlisted = "its owner has ended, or is a virtual thread that is not listed"
	unownedNow    = "it was free a moment later"
	ownerUnknown  = "no live thread matches the owner that the JVM recorded"
)

// Monitor reads a monitor's object and owner.
func (l *Locks) Monitor(monitor Monitor) (Lock, error) {
	const anonymous, deflating = 1, 2
	r := l.vm.reader()
	slot := Address(monitor).Add(l.Layout.MonitorObject)
	if l.Layout.MonitorIsHandle {
		slot = r.pointer(slot)
	}
	lock := Lock{Object: l.vm.rootAt(r, slot), Ownable: true, Unowned: ownerUnknown}
	lock.Class = l.describe(r, lock.Object)
	switch owner := r.pointer(Address(monitor).Add(l.owner)); {
	case owner == 0 || owner == deflating:
		lock.Unowned = unownedNow
	case owner == anonymous:
		// The owner took the lock before it had a monitor, and has not noticed the monitor yet.
		if lock.Owner = l.fastLocker(lock.Object); lock.Owner == 0 && l.stackLocker != absent {
			lock.Owner = l.threadAt(r.pointer(Address(monitor).Add(l.stackLocker)))
		}
	case l.ownerIsID:
		lock.Owner, lock.OwnerID, lock.Unowned = l.threadWithID(int64(owner)), int64(owner), ownerUnlisted
	default:
		lock.Owner = l.threadAt(owner)
	}
	lock.Unmatched = lock.Owner == 0 && lock.Unowned == ownerUnknown
	return lock, r.err
}

// Blocker reads the object that a thread is parked on. Its class shows whether a GC has moved it since.
func (l *Locks) Blocker(object Object, klass Klass) (Lock, error) {
	r := l.vm.reader()
	lock := Lock{Object: object, Class: l.describe(r, object)}
	if field := l.ownerField(klass); field != absent {
		lock.Ownable, lock.Unowned = true, "it is free, or held in shared mode, which records no owner"
		if owner := l.vm.reference(r, object, field); owner != 0 {
			lock.OwnerID = r.i64(Address(owner).Add(l.vm.threads.javaID))
			lock.Owner, lock.Unowned = l.threadWithID(lock.OwnerID), ownerUnlisted
		}
	}
	if l.vm.klassOf(r, object) != klass {
		r.fail("the object at %s moved", Address(object))
	}
	return lock, r.err
}

func (l *Locks) describe(r *reader, object Object) string {
	klass := l.vm.klassOf(r, object)
	class, ok := l.classNames[klass]
	if !ok {
		if class = l.vm.className(r, klass); r.err == nil {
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
func (l *Locks) mirrored(object Object) string {
	r := l.vm.reader()
	return l.vm.className(r, Klass(r.pointer(Address(object).Add(Offset(r.i32(l.mirrorKlass))))))
}

// frozenLines caches the frames of the chunks that are being read. They rest while their threads do.
func (l *Locks) frozenLines() *lineCache {
	if l.lines == nil {
		l.lines = newLineCache(l.vm.memory)
	}
	return l.lines
}

// Ownable reports whether a park blocker of this class can have an owner.
func (l *Locks) Ownable(klass Klass) bool { return l.ownerField(klass) != absent }

// ownerField finds the field that an AbstractOwnableSynchronizer has.
func (l *Locks) ownerField(klass Klass) Offset {
	field, ok := l.ownerFields[klass]
	if !ok {
		if field = absent; l.vm.isOwnable(l.vm.reader(), &l.Layout.LockLayout, klass) {
			field = l.vm.fieldOffsets(l.vm.reader(), klass).offset("exclusiveOwnerThread")
		}
		l.ownerFields[klass] = field
	}
	return field
}

// isOwnable reads no layout of the class itself, which takes long and may be unloaded.
func (vm *VM) isOwnable(r *reader, layout *LockLayout, klass Klass) bool {
	base := Klass(r.pointer(Address(klass).Add(layout.Blocker.FirstSuper)))
	return base != 0 && vm.className(r, base) == "java.util.concurrent.locks.AbstractOwnableSynchronizer"
}

// threadAt takes a JavaThread, or the address of a lock record in a thread's stack.
func (l *Locks) threadAt(address Address) Thread {
	if slices.Contains(l.threads, Thread(address)) {
		return Thread(address)
	}
	if l.stacks == nil {
		for _, thread := range l.threads {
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

func (l *Locks) stackOf(thread Thread) threadStack {
	r, layout := l.vm.reader(), &l.vm.threads
	high := r.pointer(Address(thread).Add(layout.StackBase))
	return threadStack{thread, high - r.pointer(Address(thread).Add(layout.StackSize)), high}
}

func (l *Locks) threadWithID(id int64) Thread {
	if l.byID == nil {
		l.byID = map[int64]Thread{}
		for _, thread := range l.threads {
			r, layout := l.vm.reader(), &l.vm.threads
			note := func(object Object) {
				if id := r.i64(Address(object).Add(layout.javaID)); r.err == nil {
					l.byID[id] = thread
				}
			}
			if note(l.vm.threadObject(r, thread)); layout.virtualObject != absent {
				note(l.vm.rootAt(r, r.pointer(Address(thread).Add(layout.virtualObject))))
			}
		}
	}
	return l.byID[id]
}

// fastLocker searches the threads' lock stacks. A stack's top is a distance from its thread.
func (l *Locks) fastLocker(object Object) Thread {
	const maxLockStack = 64 * wordSize
	if l.fastLocked == nil && l.lockStack != absent {
		l.fastLocked = map[Object]Thread{}
		for _, thread := range l.threads {
			r, base := l.vm.reader(), l.lockStack+l.lockStackBase
			top := Offset(r.i32(Address(thread).Add(l.lockStack + l.lockStackTop)))
			held := r.block(Address(thread).Add(base), int(top-base), maxLockStack)
			for at := Offset(0); int(at) < len(held); at += wordSize {
				l.fastLocked[Object(held.pointer(at))] = thread
			}
		}
	}
	return l.fastLocked[object]
}
