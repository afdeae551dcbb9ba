package javathread

import (
	"cmp"
	"slices"

	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
)

// ListLayout says how to list the Java threads, and to read the state and OS id of each.
type ListLayout struct {
	// JDK 8 and 11 link their threads in a list that starts at First. Later releases keep an array in List.
	First, List                 remote.Address
	Next, ListLength, ListArray remote.Offset
	State, OSThread, TID        remote.Offset
	InNative                    int64
}

// Layout says how to find the current JavaThread, and holds the offsets of its fields.
type Layout struct {
	// Slot is the offset, from a thread's TLS base (the FS register), of the pthread key that holds its Thread, or 0.
	Slot remote.Offset
	// VTables are those of JavaThread and its subclasses. They tell a JavaThread from the VM's other threads.
	VTables                      []remote.Address
	Anchor, StackBase, StackSize remote.Offset

	// Object and VirtualObject are the offsets of OopHandles to the platform thread's java.lang.Thread and to the
	// current one. The two differ while a virtual thread is mounted.
	Object, VirtualObject remote.Offset
	// JavaID is the offset of tid in a java.lang.Thread.
	JavaID remote.Offset
	// ObjectIsHandle is false in releases where the field at Object holds the reference itself.
	ObjectIsHandle bool
	// JavaStatus is the offset of threadStatus: in the java.lang.Thread, or in the object at JavaHolder if that is set.
	JavaStatus, JavaHolder remote.Offset
}

// MaxVTables is the maximum length of Layout.VTables.
const MaxVTables = 12

// VTables returns the current value for Layout.VTables.
func (ts *Threads) VTables() ([]remote.Address, error) {
	threads, err := ts.List()
	return ts.vtablesOf(threads), err
}

func (ts *Threads) vtablesOf(threads []Thread) []remote.Address {
	// The VM's own kinds of JavaThread start first, so they are at one end of the list.
	const eachEnd = 32
	if len(threads) > 2*eachEnd {
		threads = slices.Concat(threads[:eachEnd], threads[len(threads)-eachEnd:])
	}
	var vtables []remote.Address
	for _, thread := range threads {
		vtable := ts.vm.NewReader().Pointer(remote.Address(thread))
		if vtable != 0 && !slices.Contains(vtables, vtable) && len(vtables) < MaxVTables {
			vtables = append(vtables, vtable)
		}
	}
	return vtables
}

// findThreadSlot returns Layout.Slot. It searches the C library's control block of some threads, whose address is the
// TLS base, for the offset at which each has its own Thread. A thread that is starting or ending has none.
func (ts *Threads) findThreadSlot(threads []Thread) remote.Offset {
	const sampled, blockSize = 16, 2304
	votes := map[remote.Offset]int{}
	var best remote.Offset
	for _, thread := range threads[:min(len(threads), sampled)] {
		r := ts.vm.NewReader()
		pthread := r.UpTo(r.Pointer(r.Pointer(remote.Address(thread).Add(ts.Fields.OSThread)).Add(ts.Fields.pthread)), blockSize)
		// The first match is the key. A later one is the start routine's argument, which is the Thread too.
		for at := remote.Offset(remote.WordSize); int(at) < len(pthread); at += remote.WordSize {
			if Thread(pthread.Pointer(at)) == thread {
				votes[at]++
				if votes[at] > votes[best] {
					best = at
				}
				break
			}
		}
	}
	return best
}

// AllocationLayout holds the offsets of the fields of a Thread that say how much it has allocated.
type AllocationLayout struct {
	// Retired is the offset of the count of bytes in its earlier TLABs and outside any TLAB.
	Retired                     remote.Offset
	TLABStart, TLABTop, TLABEnd remote.Offset
}

// TLABField returns the offset, in a Thread, of a field of its TLAB.
func TLABField(need *vmstructs.Requirements, name string) remote.Offset {
	return need.Offset("Thread::_tlab") + need.Offset("ThreadLocalAllocBuffer::"+name)
}

// AllocationLayout reads the layout of a thread's allocation counters.
func (ts *Threads) AllocationLayout() (AllocationLayout, error) {
	need := ts.vm.Tables.Require()
	layout := AllocationLayout{
		Retired:   need.Offset("Thread::_allocated_bytes"),
		TLABStart: TLABField(need, "_start"), TLABTop: TLABField(need, "_top"), TLABEnd: TLABField(need, "_end"),
	}
	return layout, need.Err()
}

// Fields holds the offsets of the fields of JavaThread and java.lang.Thread.
type Fields struct {
	Layout
	ListLayout
	pthread    remote.Offset
	Mounted    remote.Offset
	nativeName remote.Offset
	States     map[uint32]threadStateCode

	// These are fields of java.lang.Thread.
	Java               oops.Fields
	JavaName, ThreadID remote.Offset
}

func newFields(need *vmstructs.Requirements) Fields {
	object, _ := need.Find("JavaThread::_threadObj")
	l := Fields{
		Layout: Layout{
			Object: need.Offset("JavaThread::_threadObj"), ObjectIsHandle: object.TypeName == "OopHandle", Anchor: need.Offset("JavaThread::_anchor"),
			StackBase: need.Offset("JavaThread::_stack_base", "Thread::_stack_base"), StackSize: need.Offset("JavaThread::_stack_size", "Thread::_stack_size"),
		},
		ListLayout: ListLayout{
			OSThread: need.Offset("JavaThread::_osthread", "Thread::_osthread"), TID: need.Offset("OSThread::_thread_id"),
			State: need.Offset("JavaThread::_thread_state"), InNative: need.Constant("_thread_in_native"),
		},
		pthread: need.Offset("OSThread::_pthread_id"), Mounted: need.Optional("JavaThread::_vthread"),
		nativeName: need.Optional("NamedThread::_name"), States: threadStateCodes(need),
	}
	if need.Optional("JavaThread::_cont_entry") != vmstructs.Absent {
		// Without this field, a virtual thread's work would be attributed to its carrier.
		need.Offset("JavaThread::_vthread")
	}
	l.First = need.OptionalStatic("Threads::_thread_list")
	if l.First != 0 {
		l.Next = need.Offset("JavaThread::_next")
	} else {
		l.List = need.Static("ThreadsSMRSupport::_java_thread_list")
		l.ListLength, l.ListArray = need.Offset("ThreadsList::_length"), need.Offset("ThreadsList::_threads")
	}
	return l
}

// ReadJavaFields adds the fields of java.lang.Thread to Fields. Call it once the JVM has started.
func (ts *Threads) ReadJavaFields() error {
	r := ts.vm.NewReader()
	fields := ts.objects.FieldOffsets(r, ts.objects.WellKnownClass(r, "Thread"))
	ts.Fields.Java, ts.Fields.JavaName, ts.Fields.ThreadID = fields, fields.Offset("name"), fields.Offset("tid")
	return r.Err
}

// WalkerLayout returns Layout with the fields that only a stack walker needs.
func (ts *Threads) WalkerLayout() (Layout, error) {
	r, layout := ts.vm.NewReader(), ts.Fields.Layout
	layout.VirtualObject, layout.JavaID = max(ts.Fields.Mounted, 0), max(ts.Fields.ThreadID, 0)
	layout.JavaStatus = ts.Fields.Java.Offset("threadStatus")
	if holder := ts.Fields.Java.Offset("holder"); holder != vmstructs.Absent {
		layout.JavaHolder = holder
		layout.JavaStatus = ts.objects.FieldOffsets(r, ts.objects.WellKnownClass(r, "Thread_FieldHolder")).Offset("threadStatus")
	}
	threads, err := ts.List()
	layout.Slot, layout.VTables = ts.findThreadSlot(threads), ts.vtablesOf(threads)
	return layout, cmp.Or(err, r.Err)
}
