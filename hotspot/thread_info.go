package hotspot

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"sync"
)

// ErrNoThread means that a thread has no java.lang.Thread: it is still attaching, or has ended.
var ErrNoThread = errors.New("the thread is starting or has ended")

// ThreadInfo describes a platform thread.
type ThreadInfo struct {
	// JavaID is Thread.threadId().
	JavaID   int64
	Daemon   bool
	Priority int
	Status   ThreadStatus
	State    ThreadState
	// Hidden is set for the threads that Java code is not shown, such as the compilers'.
	Hidden bool
	// Allocated is the heap memory that it has allocated, its open TLAB included.
	Allocated Size
}

type threadInfoLayout struct {
	// These are in a JavaThread, all within its first size bytes.
	size, state, allocated, tlabStart, tlabTop, tlabEnd Offset
	// These are in a java.lang.Thread, all within its first objectSize bytes.
	objectSize, javaThread, holder Offset
	// plain is the vtable of an ordinary JavaThread.
	plain Address
}

// statusLayout places fields that moved from java.lang.Thread to a FieldHolder with virtual threads.
type statusLayout struct {
	klass                          Klass
	size, daemon, priority, status Offset
}

type threadDetails struct {
	once   sync.Once
	layout threadInfoLayout
	err    error

	mu     sync.Mutex
	status *statusLayout
	hidden map[Address]bool
}

func (vm *VM) readThreadInfoLayout() (threadInfoLayout, error) {
	need, fields := vm.tables.require(), vm.threads.javaFields
	l := threadInfoLayout{
		state: need.offset("JavaThread::_thread_state"), allocated: need.offset("Thread::_allocated_bytes"),
		tlabStart: tlabField(need, "_start"), tlabTop: tlabField(need, "_top"),
		tlabEnd:    tlabField(need, "_end"),
		javaThread: fields.offset("eetop"), holder: fields.offset("holder"),
	}
	need.need(l.javaThread != absent && vm.threads.javaID != absent, "the fields of java.lang.Thread")
	l.size = max(l.state, l.allocated, l.tlabStart, l.tlabTop, l.tlabEnd, vm.threads.Object) + wordSize
	l.objectSize = max(l.javaThread, l.holder, vm.threads.javaID, newStatusLayout(fields).size-wordSize) + wordSize
	// The oldest thread is an ordinary one. The linked list has it last, and the array first.
	if threads, _ := vm.Threads(); len(threads) > 0 {
		if vm.threads.First != 0 {
			slices.Reverse(threads)
		}
		l.plain = vm.reader().pointer(Address(threads[0]))
	}
	return l, need.err()
}

func newStatusLayout(fields javaFields) *statusLayout {
	l := &statusLayout{daemon: fields.offset("daemon"), priority: fields.offset("priority"), status: fields.offset("threadStatus")}
	l.size = max(l.daemon+1, l.priority+4, l.status+4, 2*wordSize)
	return l
}

// ThreadInfo reads a Java thread. With ErrNoThread or ErrCorrupt, which a GC that moves the thread's
// objects may cause, State and Allocated are still set.
func (vm *VM) ThreadInfo(thread Thread) (ThreadInfo, error) { return vm.threadInfo(thread, vm.memory) }

// ThreadInfos yields the ThreadInfo of each thread in turn. It is cheaper, since their objects are often neighbours.
func (vm *VM) ThreadInfos(threads []Thread) iter.Seq2[ThreadInfo, error] {
	return func(yield func(ThreadInfo, error) bool) {
		lines := newLineCache(vm.memory)
		defer lines.release()
		for _, thread := range threads {
			if !yield(vm.threadInfo(thread, lines)) {
				return
			}
		}
	}
}

func (vm *VM) threadInfo(thread Thread, cached io.ReaderAt) (ThreadInfo, error) {
	d := &vm.details
	d.once.Do(func() { d.layout, d.err = vm.readThreadInfoLayout() })
	if d.err != nil {
		return ThreadInfo{Allocated: Unknown}, d.err
	}
	r, l := vm.reader(), &d.layout
	native := r.block(Address(thread), int(l.size), 2*maxStructSize+wordSize)
	if r.err != nil {
		return ThreadInfo{Allocated: Unknown}, r.err
	}
	info := ThreadInfo{State: vm.threads.states[native.u32(l.state)].state, Allocated: Size(native.i64(l.allocated))}
	if start, top := native.pointer(l.tlabStart), native.pointer(l.tlabTop); start != 0 && start <= top && top <= native.pointer(l.tlabEnd) {
		info.Allocated += Size(top - start)
	}
	if info.Allocated < 0 {
		info.Allocated = Unknown
	}
	slot := Address(thread).Add(vm.threads.Object)
	if vm.threads.ObjectIsHandle {
		slot = native.pointer(vm.threads.Object)
	}
	if native.pointer(vm.threads.Object) == 0 {
		return info, ErrNoThread
	}
	var err error
	for _, memory := range [...]io.ReaderAt{cached, vm.memory} {
		if err = vm.readThreadObject(&reader{memory: memory}, thread, slot, &info); err == nil {
			info.Hidden = vm.isHidden(thread, native.pointer(0))
			return info, nil
		}
	}
	return info, err
}

func (vm *VM) readThreadObject(r *reader, thread Thread, slot Address, info *ThreadInfo) error {
	l := &vm.details.layout
	object := vm.rootAt(r, slot)
	if object == 0 && r.err == nil {
		return ErrNoThread
	}
	fields := r.block(Address(object), int(l.objectSize), maxStructSize)
	// eetop points back to the JavaThread until it ends, which also shows that no GC moved the object.
	if owner := Thread(fields.pointer(l.javaThread)); owner == 0 && fields.i64(vm.threads.javaID) > 0 && vm.isThreadClass(vm.objects.klassIn(fields)) {
		return ErrNoThread
	} else if owner != thread {
		r.fail("the object of thread %s moved", Address(thread))
	}
	javaID, holder := fields.i64(vm.threads.javaID), object
	if l.holder != absent && vm.objects.Oops.Enabled {
		holder = Object(vm.objects.Oops.widen(fields.u32(l.holder)))
	} else if l.holder != absent {
		holder = vm.reference(r, object, l.holder)
	}
	status := vm.statusLayoutOf(r, holder)
	if holder != object {
		if fields = r.block(Address(holder), int(status.size), maxStructSize); vm.objects.klassIn(fields) != status.klass {
			r.fail("the fields of thread %s moved", Address(thread))
		}
	}
	if r.err != nil {
		return fmt.Errorf("%w: %w", ErrCorrupt, r.err)
	}
	info.JavaID, info.Daemon = javaID, fields.u8(status.daemon) != 0
	info.Priority, info.Status = int(fields.i32(status.priority)), StatusOf(fields.u32(status.status))
	return nil
}

// isThreadClass tells a thread that has ended from memory that a GC has reused.
func (vm *VM) isThreadClass(klass Klass) bool {
	r := vm.reader()
	thread := vm.wellKnownClass(r, "Thread")
	for depth := 0; depth < maxSuperDepth && klass != 0 && klass != thread; depth++ {
		klass = Klass(r.pointer(Address(klass).Add(vm.classes.super)))
	}
	return klass != 0 && klass == thread
}

func (vm *VM) statusLayoutOf(r *reader, holder Object) *statusLayout {
	d := &vm.details
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.status != nil {
		return d.status
	}
	fields, klass := vm.threads.javaFields, Klass(0)
	if d.layout.holder != absent {
		if klass = vm.klassOf(r, holder); vm.className(r, klass) != "java.lang.Thread$FieldHolder" {
			r.fail("no FieldHolder at %s", Address(holder))
		}
		fields = vm.fieldOffsets(r, klass)
	}
	status := newStatusLayout(fields)
	if status.klass = klass; min(status.daemon, status.priority, status.status) == absent {
		r.fail("a java.lang.Thread without a status")
	}
	if r.err == nil {
		d.status = status
	}
	return status
}

// AllocatedByEndedThreads returns the heap memory that threads allocated before they ended.
func (vm *VM) AllocatedByEndedThreads() (Size, error) {
	at, ok := vm.symbols.Lookup("_ZN13ThreadService23_exited_allocated_bytesE")
	if !ok {
		return Unknown, errors.New("libjvm has no symbol for the bytes that ended threads allocated")
	}
	size := gaugeAt(at).read(vm.memory)
	if size == Unknown {
		return size, ErrCorrupt
	}
	return size, nil
}
