// Package javathread lists a JVM's platform threads, and reads their names, ids, states and allocated bytes.
package javathread

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
)

// Threads reads the threads of one JVM. It is safe for concurrent use.
type Threads struct {
	Fields Fields

	vm      *vmstructs.VM
	objects *oops.Objects
	details threadDetails
}

// New looks up the layout of HotSpot's threads, and records in need the fields that the JVM lacks. ReadJavaFields
// completes it.
func New(vm *vmstructs.VM, objects *oops.Objects, need *vmstructs.Requirements) *Threads {
	return &Threads{vm: vm, objects: objects, Fields: newFields(need)}
}

// Thread is the address of a HotSpot Thread: a JavaThread, unless a function says otherwise.
type Thread remote.Address

// TID is a thread's OS id, in the JVM's own PID namespace.
type TID int32

// MaxThreads bounds the thread list.
const MaxThreads = 1 << 16

// CheckStarted returns ErrNotReady until a thread has its java.lang.Thread. By then the heap,
// the interpreter and the flags are final.
func (ts *Threads) CheckStarted() error {
	if ts.vm.NewReader().Pointer(cmp.Or(ts.Fields.First, ts.Fields.List)) == 0 {
		return vmstructs.ErrNotReady
	}
	threads, err := ts.List()
	if err != nil {
		return fmt.Errorf("read the list of threads: %w", err)
	}
	for _, thread := range threads {
		if ts.vm.NewReader().Pointer(remote.Address(thread).Add(ts.Fields.Object)) != 0 {
			return nil
		}
	}
	return vmstructs.ErrNotReady
}

// List lists the Java threads, compiler threads included. A thread may end at any time.
func (ts *Threads) List() ([]Thread, error) {
	r, l := ts.vm.NewReader(), &ts.Fields
	var threads []Thread
	if l.First != 0 {
		for thread := r.Pointer(l.First); thread != 0; thread = r.Pointer(thread.Add(l.Next)) {
			if len(threads) == MaxThreads {
				r.Fail("more than %d threads", MaxThreads)
			}
			// This detects a cycle: within two rounds of it, a thread equals the one at half its index.
			if len(threads) > 0 && threads[len(threads)/2] == Thread(thread) {
				r.Fail("the list has a cycle")
			}
			threads = append(threads, Thread(thread))
		}
	} else {
		list := r.Pointer(l.List)
		array := r.Block(r.Pointer(list.Add(l.ListArray)), int(r.U32(list.Add(l.ListLength)))*remote.WordSize, MaxThreads*remote.WordSize)
		for at := remote.Offset(0); int(at) < len(array); at += remote.WordSize {
			threads = append(threads, Thread(array.Pointer(at)))
		}
	}
	if r.Err != nil {
		return nil, r.Err
	}
	return threads, nil
}

// TID returns the OS id of any Thread, or 0 if it cannot be read.
func (ts *Threads) TID(thread Thread) TID {
	r := ts.vm.NewReader()
	return TID(r.I32(r.Pointer(remote.Address(thread).Add(ts.Fields.OSThread)).Add(ts.Fields.TID)))
}

// Object returns a thread's java.lang.Thread.
func (ts *Threads) Object(r *remote.Reader, thread Thread) oops.Object {
	slot := remote.Address(thread).Add(ts.Fields.Object)
	if ts.Fields.ObjectIsHandle {
		slot = r.Pointer(slot)
	}
	return ts.objects.RootAt(r, slot)
}

// Name returns a Java thread's full name. It fails if the thread no longer has this OS id.
func (ts *Threads) Name(thread Thread, tid TID) (string, error) {
	var err error
	// A GC may move the objects during the read, so a name is accepted only if it has the same address afterwards.
	for range 3 {
		r := ts.vm.NewReader()
		locate := func() oops.Object { return ts.objects.Reference(r, ts.Object(r, thread), ts.Fields.JavaName) }
		object := locate()
		name := ts.objects.StringText(r, object)
		if locate() != object || ts.TID(thread) != tid {
			r.Fail("thread %d changed while it was read", tid)
		}
		err = r.Err
		if err == nil {
			return name, nil
		}
	}
	return "", err
}

// VirtualName returns the name of the virtual thread with this id. If the thread has no name, or a GC has moved it, the
// result is "VirtualThread[#id]", as in its toString.
func (ts *Threads) VirtualName(object oops.Object, id int64) string {
	r := ts.vm.NewReader()
	name := ts.objects.StringText(r, ts.objects.Reference(r, object, ts.Fields.JavaName))
	if r.I64(remote.Address(object).Add(ts.Fields.ThreadID)) != id || name == "" {
		return fmt.Sprintf("VirtualThread[#%d]", id)
	}
	return name
}

// NativeName returns the full name of one of the VM's own threads, such as a GC worker, or "". Not every such thread has
// a name field, so the caller should compare the result with the kernel's name for the thread.
func (ts *Threads) NativeName(thread Thread, tid TID) string {
	r := ts.vm.NewReader()
	if watcher, ok := ts.vm.Symbols.Lookup("_ZN13WatcherThread15_watcher_threadE"); ok && Thread(r.Pointer(watcher)) == thread {
		return "VM Periodic Task Thread"
	}
	name := r.CString(r.Pointer(remote.Address(thread).Add(ts.Fields.nativeName)))
	if ts.TID(thread) != tid || !printableASCII(name) {
		return ""
	}
	return name
}

func printableASCII(text string) bool {
	return !strings.ContainsFunc(text, func(c rune) bool { return c < ' ' || c > '~' })
}

// NamedInKernel reports whether the JVM gives its threads' names to the kernel. That feature came in the same release as
// the segmented code cache, which is what this checks.
func (ts *Threads) NamedInKernel() bool { return ts.vm.Tables.OptionalStatic("CodeCache::_heap") == 0 }

// StackRanges returns the stacks of the Java threads.
func (ts *Threads) StackRanges() ([]remote.Range, error) {
	const maxStackBytes = 1 << 30 // The limit of -Xss.
	threads, err := ts.List()
	ranges := make([]remote.Range, 0, len(threads))
	for _, thread := range threads {
		r := ts.vm.NewReader()
		top, size := r.Pointer(remote.Address(thread).Add(ts.Fields.StackBase)), r.I64(remote.Address(thread).Add(ts.Fields.StackSize))
		// A thread may have ended meanwhile.
		if r.Err == nil && top%remote.PageSize == 0 && size > 0 && size <= maxStackBytes {
			ranges = append(ranges, remote.WholePages(top-remote.Address(size), size))
		}
	}
	return ranges, err
}

// Carriers counts the platform threads that have a virtual thread mounted, and those of them that are pinned: waiting
// without being able to unmount it. continuationEntry is the offset of that pointer in a JavaThread.
func (ts *Threads) Carriers(continuationEntry remote.Offset) (mounted, pinned int64, err error) {
	threads, err := ts.List()
	for _, thread := range threads {
		r := ts.vm.NewReader()
		entry := func() remote.Address { return r.Pointer(remote.Address(thread).Add(continuationEntry)) }
		if entry() == 0 || ts.objects.RootAt(r, r.Pointer(remote.Address(thread).Add(ts.Fields.Mounted))) == ts.Object(r, thread) {
			continue
		}
		mounted++
		// A carrier that has become idle meanwhile is waiting too, so the entry is checked again.
		info, err := ts.Info(thread)
		if err == nil && info.Status != StatusRunnable && entry() != 0 {
			pinned++
		}
	}
	return mounted, pinned, err
}
