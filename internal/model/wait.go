package model

import (
	"net"
	"strconv"
	"time"
)

// LongWait is the length from which a wait or a pause gets a span in its request's trace. waits.h has it too.
const LongWait = 10 * time.Millisecond

// WaitCause says why a thread did not run.
type WaitCause string

// The causes. They are the values of the label jvm.wait.cause.
const (
	// CauseLock is a monitor or a lock of java.util.concurrent.
	CauseLock WaitCause = "lock"
	// CauseWait is a pool, future, queue, latch, condition or Object.wait.
	CauseWait   WaitCause = "wait"
	CauseSocket WaitCause = "socket"
	CauseFile   WaitCause = "file"
	// CauseRunQueue is a wait for a CPU, and CauseThrottled one that the cgroup's quota imposed.
	CauseRunQueue  WaitCause = "run_queue"
	CauseThrottled WaitCause = "throttled"
	// CauseCarrier is a virtual thread that could run, but has no carrier.
	CauseCarrier WaitCause = "carrier"
	// CauseStopped is SIGSTOP, a debugger or a frozen cgroup.
	CauseStopped WaitCause = "stopped"
	// CausePause is a safepoint, such as a GC's.
	CausePause           WaitCause = "pause"
	CauseAllocationStall WaitCause = "allocation_stall"
	CauseSleep           WaitCause = "sleep"
	CauseOther           WaitCause = "other"
	// CauseIdle is a wait for work. No time is lost in it, so views and totals leave it out unless asked.
	CauseIdle WaitCause = "idle"
)

// WaitCauses lists the causes, in the order in which they are shown.
var WaitCauses = []WaitCause{
	CauseLock, CauseWait, CauseSocket, CauseFile, CauseRunQueue, CauseThrottled, CauseCarrier, CauseStopped, CausePause,
	CauseAllocationStall, CauseSleep, CauseOther, CauseIdle,
}

// The labels of a wait, on samples and on spans.
const (
	WaitCauseKey   = "jvm.wait.cause"
	PeerAddressKey = "network.peer.address"
	PeerPortKey    = "network.peer.port"
	LocalPortKey   = "network.local.port"
	FolderKey      = "file.directory"
)

// EstimatedKey marks a sample, span or data point that was estimated from samples, or guessed. An exact one lacks it.
const EstimatedKey = "jvmtap.estimated"

// WaitLabels say what a thread waited for. Only Cause is always set.
type WaitLabels struct {
	Cause WaitCause
	// A socket that the JVM connected has a peer. One that it accepted has only LocalPort, as its peer is a client.
	PeerAddress         string
	PeerPort, LocalPort int
	// Folder holds the file, as the JVM sees it. One that is too long starts with "…".
	Folder string
	// Estimated is set for an unmounted virtual thread, whose waits are not timed but found by reading it now and then.
	Estimated bool
}

// Attributes returns the labels that have a value.
func (w WaitLabels) Attributes() []Attribute {
	if w.Cause == "" {
		return nil
	}
	return withValues(
		Text(WaitCauseKey, string(w.Cause)), Text(PeerAddressKey, w.PeerAddress), Int(PeerPortKey, int64(w.PeerPort)),
		Int(LocalPortKey, int64(w.LocalPort)), Text(FolderKey, w.Folder), Bool(EstimatedKey, w.Estimated),
	)
}

// Subject returns the peer, the local port or the folder as text for people. It is empty if there is none.
func (w WaitLabels) Subject() string {
	switch {
	case w.PeerAddress != "":
		return net.JoinHostPort(w.PeerAddress, strconv.Itoa(w.PeerPort))
	case w.LocalPort != 0:
		return "a client of port " + strconv.Itoa(w.LocalPort)
	default:
		return w.Folder
	}
}

// WaitMechanism is the operation of Java in which a thread sleeps. It is zero for a wait in native code, the JVM or the
// run queue.
type WaitMechanism uint8

// The mechanisms.
const (
	ByMonitorEnter WaitMechanism = iota + 1
	ByObjectWait
	ByPark
	BySleep
)

// WholeWait is one stretch that a thread spent off the CPU for one cause. It is measured, and stands for no other waits.
type WholeWait struct {
	WaitLabels
	// Start is when observing began, for a wait that was under way then.
	Start, End time.Time
	// Unfinished says that the wait still went on at End, when observing ended.
	Unfinished bool
	// TimedOut says that the thread woke at its deadline.
	TimedOut  bool
	Thread    Thread
	Stack     Stack
	Link      Link
	Endpoint  string
	Mechanism WaitMechanism
	// Class is that of the monitor's object or the park blocker, if it is known.
	Class string
	// Owner is nil unless the wait was for a lock whose owner has had a sample.
	Owner *WaitOwner
}

// Duration returns how long the wait took.
func (w *WholeWait) Duration() time.Duration { return w.End.Sub(w.Start) }

// WaitOwner is the thread that held a lock for the largest part of a wait, and where it was.
type WaitOwner struct {
	Thread Thread
	Stack  Stack
	// Estimated says that the sample is from after the wait, which had none.
	Estimated bool
}

// WaitTotals is the time that a JVM's threads have spent off the CPU since a moment, by cause.
type WaitTotals struct {
	Since   time.Time
	ByCause map[WaitCause]time.Duration
}
