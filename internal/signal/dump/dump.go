// Package dump takes a JVM's thread dump without a safepoint, finds its hangs, and writes it as jstack does. The
// event "deadlock" looks for those hangs all the time, and takes a dump when it finds one.
//
// Each thread's stack, state and awaited lock belong to one moment. Different threads are read milliseconds
// apart, and the owners of locks after that.
package dump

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

// Dump is a JVM's threads.
type Dump struct {
	Time    time.Time
	Runtime vmstructs.Runtime
	// Threads holds the Java threads by their id, and then the JVM's own.
	Threads []*Thread
	// Virtual holds the unmounted virtual threads by their id, if Options.Virtual asks for them. Unmounted counts them.
	Virtual   []*Thread
	Unmounted int
	// VirtualGap says why some may be missing.
	VirtualGap error
	Safepoint  vmstructs.SafepointPhase
	// Stragglers are the threads that a synchronizing JVM is waiting for.
	Stragglers []*Thread
	// In a deadlock each thread waits for the next, and the last for the first.
	Deadlocks [][]*Thread
	// PinnedCarriers is set if every carrier waits with its virtual thread, while so many are Queued for one.
	PinnedCarriers []*Thread
	Queued         int

	// involved holds the unmounted threads that own a lock or wait for an owner, and all of Virtual.
	involved []*Thread
}

// Thread is an OS thread, with the virtual thread that it carries, or an unmounted virtual thread.
type Thread struct {
	model.Thread
	Address javathread.Thread
	// Java is false for the JVM's own threads, which lack the fields up to Status.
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
	// Held has the monitors that its frames have entered, from the innermost.
	Held []Held

	seen sighting
	// listed is set for an unmounted thread.
	listed *vthread.Thread
	state  javathread.State
	// leaving says that the thread is in transition from its state.
	leaving bool
	// inJavaCall says that it has Java frames, and has left them for native code or the VM's.
	inJavaCall bool
	// stackPage is the page of its last Java frame, or 0 while it runs Java code.
	stackPage remote.Address
}

// Unmounted reports whether it is a virtual thread without a carrier.
func (t *Thread) Unmounted() bool { return t.listed != nil }

// Held is a monitor in a frame.
type Held struct {
	// Location indexes the Stack, and Line that location's lines.
	Location, Line int
	// Object is 0 if there is no one object: escape analysis has removed it, or a group's threads have their own.
	Object oops.Object
	Class  string
	// Eliminated says that the compiler has left out the locking.
	Eliminated bool
}

// Status is java.lang.Thread's own record of its state, in JVMTI's bits.
type Status uint32

const (
	runnable       Status = 0x4
	untimed        Status = 0x10
	timed          Status = 0x20
	sleeping       Status = 0x40
	inObjectWait   Status = 0x100
	parked         Status = 0x200
	blockedOnEnter Status = 0x400
)

// State returns the name of the java.lang.Thread.State.
func (s Status) State() string {
	state := javathread.StatusOf(uint32(s))
	if state == javathread.StatusNew { // A thread with a stack has started, so its status could not be read.
		return "UNKNOWN"
	}
	return strings.ToUpper(string(state))
}

func (t *Thread) staysIn(state javathread.State) bool { return t.state == state && !t.leaving }

// WaitKind says how a thread waits for an object.
type WaitKind string

// The kinds of wait.
const (
	Entering WaitKind = "monitor_enter"
	Waiting  WaitKind = "object_wait"
	// Reentering is the end of Object.wait, when the thread needs the monitor back.
	Reentering WaitKind = "monitor_reenter"
	Parking    WaitKind = "park"
	// Initializing is the wait for a class that another thread is initialising.
	Initializing WaitKind = "class_init"
)

// Wait is a thread's wait for an object.
type Wait struct {
	Kind WaitKind
	Lock *Lock
}

// contends reports whether the wait can end only when an owner lets go.
func (w *Wait) contends() bool { return w != nil && w.Kind != Waiting && w.Lock.ownable }

// Lock is an object's monitor, a park blocker, or a class's initialisation. All of its waiters share one Lock.
type Lock struct {
	Object oops.Object
	Class  string
	// Monitor is 0 for a park blocker.
	Monitor locking.Monitor
	// Initialization says that it is no object, but the initialisation of Class.
	Initialization bool
	// Owner is nil if it cannot be known, and Unowned then says why.
	Owner   *Thread
	Unowned string

	ownable, namesOwner bool
}

// isHeld is true of a lock whose owner has ended, too.
func (l *Lock) isHeld() bool { return l.Owner != nil || l.namesOwner }
