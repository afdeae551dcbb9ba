package javathread

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"sync"

	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
)

// ErrNoThread means that a thread has no java.lang.Thread: it is still attaching, or has ended.
var ErrNoThread = errors.New("the thread is starting or has ended")

// Info describes a platform thread.
type Info struct {
	// JavaID is Thread.threadId().
	JavaID   int64
	Daemon   bool
	Priority int
	Status   Status
	State    State
	// Hidden is set for the threads that Java code cannot see, such as the compiler threads.
	Hidden bool
	// Allocated is the heap memory that the thread has allocated, including the used part of its current TLAB.
	Allocated remote.Size
}

type threadInfoLayout struct {
	// These are in a JavaThread, all within its first size bytes.
	size, state, allocated, tlabStart, tlabTop, tlabEnd remote.Offset
	// These are in a java.lang.Thread, all within its first objectSize bytes.
	objectSize, javaThread, holder remote.Offset
	// plain is the vtable of an ordinary JavaThread.
	plain remote.Address
}

// statusLayout holds the offsets of the fields that moved from java.lang.Thread to its FieldHolder when virtual threads
// were added.
type statusLayout struct {
	klass                          oops.Klass
	size, daemon, priority, status remote.Offset
}

type threadDetails struct {
	once   sync.Once
	layout threadInfoLayout
	err    error

	mu     sync.Mutex
	status *statusLayout
	hidden map[remote.Address]bool
}

func (ts *Threads) readThreadInfoLayout() (threadInfoLayout, error) {
	need, fields := ts.vm.Tables.Require(), ts.Fields.Java
	l := threadInfoLayout{
		state: need.Offset("JavaThread::_thread_state"), allocated: need.Offset("Thread::_allocated_bytes"),
		tlabStart: TLABField(need, "_start"), tlabTop: TLABField(need, "_top"),
		tlabEnd:    TLABField(need, "_end"),
		javaThread: fields.Offset("eetop"), holder: fields.Offset("holder"),
	}
	need.Need(l.javaThread != vmstructs.Absent && ts.Fields.ThreadID != vmstructs.Absent, "the fields of java.lang.Thread")
	l.size = max(l.state, l.allocated, l.tlabStart, l.tlabTop, l.tlabEnd, ts.Fields.Object) + remote.WordSize
	l.objectSize = max(l.javaThread, l.holder, ts.Fields.ThreadID, newStatusLayout(fields).size-remote.WordSize) + remote.WordSize
	// The oldest thread is an ordinary JavaThread. It is the last in the linked list, and the first in the array.
	if threads, _ := ts.List(); len(threads) > 0 {
		if ts.Fields.First != 0 {
			slices.Reverse(threads)
		}
		l.plain = ts.vm.NewReader().Pointer(remote.Address(threads[0]))
	}
	return l, need.Err()
}

func newStatusLayout(fields oops.Fields) *statusLayout {
	l := &statusLayout{daemon: fields.Offset("daemon"), priority: fields.Offset("priority"), status: fields.Offset("threadStatus")}
	l.size = max(l.daemon+1, l.priority+4, l.status+4, 2*remote.WordSize)
	return l
}

// Info reads a Java thread. State and Allocated are set even with ErrNoThread or ErrCorrupt. A GC that moves the
// thread's objects can cause the latter.
func (ts *Threads) Info(thread Thread) (Info, error) { return ts.readInfo(thread, ts.vm.Memory) }

// Infos yields the Info of each thread in turn. It is cheaper than calling Info for each, since their objects are often
// adjacent.
func (ts *Threads) Infos(threads []Thread) iter.Seq2[Info, error] {
	return func(yield func(Info, error) bool) {
		lines := remote.NewLineCache(ts.vm.Memory)
		defer lines.Release()
		for _, thread := range threads {
			if !yield(ts.readInfo(thread, lines)) {
				return
			}
		}
	}
}

func (ts *Threads) readInfo(thread Thread, cached io.ReaderAt) (Info, error) {
	d := &ts.details
	d.once.Do(func() { d.layout, d.err = ts.readThreadInfoLayout() })
	if d.err != nil {
		return Info{Allocated: remote.Unknown}, d.err
	}
	r, l := ts.vm.NewReader(), &d.layout
	native := r.Block(remote.Address(thread), int(l.size), 2*vmstructs.MaxStructSize+remote.WordSize)
	if r.Err != nil {
		return Info{Allocated: remote.Unknown}, r.Err
	}
	info := Info{State: ts.Fields.States[native.U32(l.state)].State, Allocated: remote.Size(native.I64(l.allocated))}
	if start, top := native.Pointer(l.tlabStart), native.Pointer(l.tlabTop); start != 0 && start <= top && top <= native.Pointer(l.tlabEnd) {
		info.Allocated += remote.Size(top - start)
	}
	if info.Allocated < 0 {
		info.Allocated = remote.Unknown
	}
	slot := remote.Address(thread).Add(ts.Fields.Object)
	if ts.Fields.ObjectIsHandle {
		slot = native.Pointer(ts.Fields.Object)
	}
	if native.Pointer(ts.Fields.Object) == 0 {
		return info, ErrNoThread
	}
	var err error
	for _, memory := range [...]io.ReaderAt{cached, ts.vm.Memory} {
		if err = ts.readThreadObject(&remote.Reader{Memory: memory}, thread, slot, &info); err == nil {
			info.Hidden = ts.isHidden(thread, native.Pointer(0))
			return info, nil
		}
	}
	return info, err
}

func (ts *Threads) readThreadObject(r *remote.Reader, thread Thread, slot remote.Address, info *Info) error {
	l := &ts.details.layout
	object := ts.objects.RootAt(r, slot)
	if object == 0 && r.Err == nil {
		return ErrNoThread
	}
	fields := r.Block(remote.Address(object), int(l.objectSize), vmstructs.MaxStructSize)
	// Thread.eetop points back to the JavaThread until that ends, so a match also shows that no GC has moved the object.
	if owner := Thread(fields.Pointer(l.javaThread)); owner == 0 && fields.I64(ts.Fields.ThreadID) > 0 && ts.IsThreadClass(ts.objects.Format.KlassIn(fields)) {
		return ErrNoThread
	} else if owner != thread {
		r.Fail("the object of thread %s moved", remote.Address(thread))
	}
	javaID, holder := fields.I64(ts.Fields.ThreadID), object
	if l.holder != vmstructs.Absent && ts.objects.Format.Oops.Enabled {
		holder = oops.Object(ts.objects.Format.Oops.Widen(fields.U32(l.holder)))
	} else if l.holder != vmstructs.Absent {
		holder = ts.objects.Reference(r, object, l.holder)
	}
	status := ts.statusLayoutOf(r, holder)
	if holder != object {
		fields = r.Block(remote.Address(holder), int(status.size), vmstructs.MaxStructSize)
		if ts.objects.Format.KlassIn(fields) != status.klass {
			r.Fail("the fields of thread %s moved", remote.Address(thread))
		}
	}
	if r.Err != nil {
		return fmt.Errorf("%w: %w", remote.ErrCorrupt, r.Err)
	}
	info.JavaID, info.Daemon = javaID, fields.U8(status.daemon) != 0
	info.Priority, info.Status = int(fields.I32(status.priority)), StatusOf(fields.U32(status.status))
	return nil
}

// IsThreadClass reports whether a class is java.lang.Thread or a subclass. That tells the object of a thread that has
// ended from memory that a GC has reused.
func (ts *Threads) IsThreadClass(klass oops.Klass) bool {
	r := ts.vm.NewReader()
	thread := ts.objects.WellKnownClass(r, "Thread")
	for depth := 0; depth < oops.MaxSuperDepth && klass != 0 && klass != thread; depth++ {
		klass = oops.Klass(r.Pointer(remote.Address(klass).Add(ts.objects.Classes.Super)))
	}
	return klass != 0 && klass == thread
}

func (ts *Threads) statusLayoutOf(r *remote.Reader, holder oops.Object) *statusLayout {
	d := &ts.details
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.status != nil {
		return d.status
	}
	fields, klass := ts.Fields.Java, oops.Klass(0)
	if d.layout.holder != vmstructs.Absent {
		klass = ts.objects.KlassOf(r, holder)
		if ts.objects.ClassName(r, klass) != "java.lang.Thread$FieldHolder" {
			r.Fail("no FieldHolder at %s", remote.Address(holder))
		}
		fields = ts.objects.FieldOffsets(r, klass)
	}
	status := newStatusLayout(fields)
	status.klass = klass
	if min(status.daemon, status.priority, status.status) == vmstructs.Absent {
		r.Fail("a java.lang.Thread without a status")
	}
	if r.Err == nil {
		d.status = status
	}
	return status
}

// AllocatedByEnded returns the heap memory that threads allocated before they ended.
func (ts *Threads) AllocatedByEnded() (remote.Size, error) {
	at, ok := ts.vm.Symbols.Lookup("_ZN13ThreadService23_exited_allocated_bytesE")
	if !ok {
		return remote.Unknown, errors.New("libjvm has no symbol for the bytes that ended threads allocated")
	}
	size := ts.vm.NewReader().Size(at)
	if size == remote.Unknown {
		return size, remote.ErrCorrupt
	}
	return size, nil
}
