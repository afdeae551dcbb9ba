// Package threaddump holds a JVM's thread dump, and finds deadlocks and contended locks in it. Package dumper takes a
// dump, and package jstack writes one.
//
// A thread's stack, state and awaited lock are from one moment. Different threads are read milliseconds apart, and the
// owners of locks after that.
package threaddump

import (
	"strings"
	"time"

	"github.com/jvmtap/jvmtap/hotspot/javathread"
	"github.com/jvmtap/jvmtap/hotspot/locking"
	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
	"github.com/jvmtap/jvmtap/hotspot/vthread"
	"github.com/jvmtap/jvmtap/internal/model"
)

// Dump describes all threads of a JVM.
type Dump struct {
	Time    time.Time
	Runtime vmstructs.Runtime
	// Threads holds the Java threads in the order of their ids, and then the JVM's own threads.
	Threads []*Thread
	// Virtual holds the unmounted virtual threads in the order of their ids, if they were asked for. Unmounted counts
	// them in any case.
	Virtual   []*Thread
	Unmounted int
	// VirtualGap says why some virtual threads may be missing.
	VirtualGap error
	Safepoint  vmstructs.SafepointPhase
	// Stragglers are the threads that have yet to reach a safepoint that the JVM has begun.
	Stragglers []*Thread
	// In a deadlock each thread waits for the next, and the last for the first.
	Deadlocks [][]*Thread
	// PinnedCarriers is set if every carrier is waiting with its virtual thread mounted. Queued is the number of virtual
	// threads that are ready to run and have no carrier.
	PinnedCarriers []*Thread
	Queued         int

	// Involved holds the unmounted threads that own a lock or wait for an owned one, and all of Virtual.
	Involved []*Thread
}

// Thread is an OS thread, with the virtual thread that it carries, or an unmounted virtual thread.
type Thread struct {
	model.Thread
	Address javathread.Thread
	// Java is false for the JVM's own threads, which have no JavaID, Daemon, Priority or Status.
	Java     bool
	JavaID   int64
	Daemon   bool
	Priority int
	Status   Status

	Nice     int
	Age, CPU time.Duration
	Stack    model.Stack
	// Link is the application's span that the thread is in.
	Link model.Link
	// Wait is nil if the thread waits for no object.
	Wait *Wait
	// IO has the peer, local port or folder of the socket or file that the thread sleeps on. Its Cause is empty for
	// any other thread.
	IO model.WaitLabels
	// Held has the monitors that its frames have entered, starting with the innermost frame.
	Held []Held

	Target WaitTarget
	// Listed is set for an unmounted virtual thread.
	Listed  *vthread.Thread
	VMState javathread.State
	// InTransition says that the thread is leaving VMState.
	InTransition bool
	// InJavaCall says that the thread has Java frames, and has called from them into native code or the VM.
	InJavaCall bool
	// StackPage is the address of the page of its last Java frame, which jstack prints. It is 0 while the thread runs
	// Java code.
	StackPage remote.Address
}

// Unmounted reports whether it is a virtual thread without a carrier.
func (t *Thread) Unmounted() bool { return t.Listed != nil }

// Held is a monitor that a frame has entered.
type Held struct {
	// Location is an index into the thread's Stack, and Line into that location's lines.
	Location, Line int
	// Object is 0 if escape analysis has removed it, or if the entry describes several threads that each lock their own.
	Object oops.Object
	Class  string
	// Eliminated says that the compiler removed the locking.
	Eliminated bool
}

// Status is java.lang.Thread's own record of its state: a set of JVMTI thread state bits.
type Status uint32

// The bits of a Status. Untimed and Timed say whether a wait has a timeout.
const (
	Runnable       Status = 0x4
	Untimed        Status = 0x10
	Timed          Status = 0x20
	Sleeping       Status = 0x40
	InObjectWait   Status = 0x100
	Parked         Status = 0x200
	BlockedOnEnter Status = 0x400
)

// State returns the name of the java.lang.Thread.State.
func (s Status) State() string {
	state := javathread.StatusOf(uint32(s))
	if state == javathread.StatusNew { // A thread with a stack has started, so its status could not be read.
		return "UNKNOWN"
	}
	return strings.ToUpper(string(state))
}

// StaysIn reports whether the thread is in a VM state, and is not leaving it.
func (t *Thread) StaysIn(state javathread.State) bool { return t.VMState == state && !t.InTransition }

// WaitKind says how a thread waits for an object.
type WaitKind string

// The kinds of wait.
const (
	Entering WaitKind = "monitor_enter"
	Waiting  WaitKind = "object_wait"
	// Reentering is the end of Object.wait, when the thread needs the monitor back.
	Reentering WaitKind = "monitor_reenter"
	Parking    WaitKind = "park"
	// Initializing is the wait for a class that another thread is initializing.
	Initializing WaitKind = "class_init"
)

// Wait is a thread's wait for an object.
type Wait struct {
	Kind WaitKind
	Lock *Lock
}

// Contends reports whether the wait can end only when an owner releases the lock. It is false for a nil Wait.
func (w *Wait) Contends() bool { return w != nil && w.Kind != Waiting && w.Lock.Ownable }

// Lock is an object's monitor, a park blocker, or a class's initialization. All its waiters share one Lock.
type Lock struct {
	Object oops.Object
	Class  string
	// Monitor is 0 for a park blocker.
	Monitor locking.Monitor
	// Initialization says that the lock is not an object, but the initialization of Class.
	Initialization bool
	// Owner is nil if it cannot be known, and Unowned then says why.
	Owner   *Thread
	Unowned string

	// Ownable is false for a park blocker that no thread can own. NamesOwner says that the lock records an owner's id.
	Ownable, NamesOwner bool
}

// IsHeld reports whether the lock has an owner, even one that has ended.
func (l *Lock) IsHeld() bool { return l.Owner != nil || l.NamesOwner }

// WaitTarget is what a thread had recorded about its own wait when it was read: the monitor that it is entering, the
// monitor that it waits on, and its park blocker. Only its Status says which of them is current.
type WaitTarget struct {
	Entering, Waiting locking.Monitor
	Blocker           oops.Object
	BlockerClass      oops.Klass
}
