package hotspot

import (
	"cmp"
	"fmt"
	"strings"
)

// Thread is the address of a HotSpot Thread: a JavaThread, unless a function says otherwise.
type Thread Address

// TID is a thread's OS id, in the JVM's own PID namespace.
type TID int32

// maxThreads bounds the thread list.
const maxThreads = 1 << 16

type threadLayout struct {
	ThreadLayout
	threadListLayout
	pthread       Offset
	virtualObject Offset
	nativeName    Offset
	states        map[uint32]threadStateCode

	// These are fields of java.lang.Thread.
	javaFields   javaFields
	name, javaID Offset
}

func newThreadLayout(need *requirements) threadLayout {
	object, _ := need.find("JavaThread::_threadObj")
	l := threadLayout{
		ThreadLayout: ThreadLayout{
			Object: need.offset("JavaThread::_threadObj"), ObjectIsHandle: object.typeName == "OopHandle", Anchor: need.offset("JavaThread::_anchor"),
			StackBase: need.offset("JavaThread::_stack_base", "Thread::_stack_base"), StackSize: need.offset("JavaThread::_stack_size", "Thread::_stack_size"),
		},
		threadListLayout: threadListLayout{
			OSThread: need.offset("JavaThread::_osthread", "Thread::_osthread"), TID: need.offset("OSThread::_thread_id"),
			State: need.offset("JavaThread::_thread_state"), InNative: need.constant("_thread_in_native"),
		},
		pthread: need.offset("OSThread::_pthread_id"), virtualObject: need.optional("JavaThread::_vthread"),
		nativeName: need.optional("NamedThread::_name"), states: threadStateCodes(need),
	}
	if need.optional("JavaThread::_cont_entry") != absent {
		// Otherwise a virtual thread's work would pass for its carrier's.
		need.offset("JavaThread::_vthread")
	}
	if l.First = need.optionalStatic("Threads::_thread_list"); l.First != 0 {
		l.Next = need.offset("JavaThread::_next")
	} else {
		l.List = need.static("ThreadsSMRSupport::_java_thread_list")
		l.ListLength, l.ListArray = need.offset("ThreadsList::_length"), need.offset("ThreadsList::_threads")
	}
	return l
}

// awaitMainThread returns ErrNotReady until a thread has its java.lang.Thread. By then the heap,
// the interpreter and the flags are final.
func (vm *VM) awaitMainThread() error {
	if vm.reader().pointer(cmp.Or(vm.threads.First, vm.threads.List)) == 0 {
		return ErrNotReady
	}
	threads, err := vm.Threads()
	if err != nil {
		return fmt.Errorf("read the list of threads: %w", err)
	}
	for _, thread := range threads {
		if vm.reader().pointer(Address(thread).Add(vm.threads.Object)) != 0 {
			return nil
		}
	}
	return ErrNotReady
}

func (vm *VM) readThreadFields() error {
	r := vm.reader()
	fields := vm.fieldOffsets(r, vm.wellKnownClass(r, "Thread"))
	vm.threads.javaFields, vm.threads.name, vm.threads.javaID = fields, fields.offset("name"), fields.offset("tid")
	return r.err
}

// Threads lists the Java threads, compiler threads included. A thread may end at any time.
func (vm *VM) Threads() ([]Thread, error) {
	r, l := vm.reader(), &vm.threads
	var threads []Thread
	if l.First != 0 {
		for thread := r.pointer(l.First); thread != 0; thread = r.pointer(thread.Add(l.Next)) {
			if len(threads) == maxThreads {
				r.fail("more than %d threads", maxThreads)
			}
			// Within two rounds of a cycle, a thread meets itself halfway back.
			if len(threads) > 0 && threads[len(threads)/2] == Thread(thread) {
				r.fail("the list has a cycle")
			}
			threads = append(threads, Thread(thread))
		}
	} else {
		list := r.pointer(l.List)
		array := r.block(r.pointer(list.Add(l.ListArray)), int(r.u32(list.Add(l.ListLength)))*wordSize, maxThreads*wordSize)
		for at := Offset(0); int(at) < len(array); at += wordSize {
			threads = append(threads, Thread(array.pointer(at)))
		}
	}
	if r.err != nil {
		return nil, r.err
	}
	return threads, nil
}

// TID returns the OS id of any Thread, or 0 if it cannot be read.
func (vm *VM) TID(thread Thread) TID {
	r := vm.reader()
	return TID(r.i32(r.pointer(Address(thread).Add(vm.threads.OSThread)).Add(vm.threads.TID)))
}

// threadObject returns a thread's java.lang.Thread.
func (vm *VM) threadObject(r *reader, thread Thread) Object {
	slot := Address(thread).Add(vm.threads.Object)
	if vm.threads.ObjectIsHandle {
		slot = r.pointer(slot)
	}
	return vm.rootAt(r, slot)
}

// ThreadName returns a Java thread's whole name. It fails if the thread no longer has this OS id.
func (vm *VM) ThreadName(thread Thread, tid TID) (string, error) {
	var err error
	// A GC may move the objects mid-read, so a name counts when it is found in the same place twice.
	for range 3 {
		r := vm.reader()
		locate := func() Object { return vm.reference(r, vm.threadObject(r, thread), vm.threads.name) }
		object := locate()
		name := vm.stringText(r, object)
		if locate() != object || vm.TID(thread) != tid {
			r.fail("thread %d changed while it was read", tid)
		}
		if err = r.err; err == nil {
			return name, nil
		}
	}
	return "", err
}

// VirtualThreadName returns the name of the virtual thread with this id, if a GC has not moved it.
// A virtual thread without a name is called as in its toString.
func (vm *VM) VirtualThreadName(object Object, id int64) string {
	r := vm.reader()
	name := vm.stringText(r, vm.reference(r, object, vm.threads.name))
	if r.i64(Address(object).Add(vm.threads.javaID)) != id || name == "" {
		return fmt.Sprintf("VirtualThread[#%d]", id)
	}
	return name
}

// VMThreadName returns the whole name of one of the VM's own threads, such as a GC worker, or "".
// Not every such thread has the field, so the caller should compare the result with the kernel's name.
func (vm *VM) VMThreadName(thread Thread, tid TID) string {
	r := vm.reader()
	if watcher, ok := vm.symbols.Lookup("_ZN13WatcherThread15_watcher_threadE"); ok && Thread(r.pointer(watcher)) == thread {
		return "VM Periodic Task Thread"
	}
	name := r.cString(r.pointer(Address(thread).Add(vm.threads.nativeName)))
	if vm.TID(thread) != tid || !printableASCII(name) {
		return ""
	}
	return name
}

func printableASCII(text string) bool {
	return !strings.ContainsFunc(text, func(c rune) bool { return c < ' ' || c > '~' })
}

// NamesThreads reports whether the JVM tells the kernel its threads' names. That came in the same release
// as the segmented code cache.
func (vm *VM) NamesThreads() bool { return vm.code.heaps != 0 }
