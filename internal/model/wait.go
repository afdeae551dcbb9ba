package model

import "time"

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
	CauseLock, CauseWait, CauseSocket, CauseFile, CauseRunQueue, CauseThrottled, CauseStopped, CausePause, CauseAllocationStall,
	CauseSleep, CauseOther, CauseIdle,
}

// The labels of a wait, on samples and on spans.
const (
	WaitCauseKey   = "jvm.wait.cause"
	PeerAddressKey = "network.peer.address"
	PeerPortKey    = "network.peer.port"
	LocalPortKey   = "network.local.port"
	FolderKey      = "file.directory"
)

// WaitLabels say what a thread waited for. Only Cause is always set.
type WaitLabels struct {
	Cause WaitCause
	// A socket that the JVM connected has a peer. One that it accepted has only LocalPort, as its peer is a client.
	PeerAddress         string
	PeerPort, LocalPort int
	// Folder holds the file, as the JVM sees it. One that is too long starts with "…".
	Folder string
}

// Attributes returns the labels that have a value.
func (w WaitLabels) Attributes() []Attribute {
	if w.Cause == "" {
		return nil
	}
	return withValues(
		Text(WaitCauseKey, string(w.Cause)), Text(PeerAddressKey, w.PeerAddress), Int(PeerPortKey, int64(w.PeerPort)),
		Int(LocalPortKey, int64(w.LocalPort)), Text(FolderKey, w.Folder),
	)
}

// WaitTotals is the time that a JVM's threads have spent off the CPU since a moment, by cause.
type WaitTotals struct {
	Since   time.Time
	ByCause map[WaitCause]time.Duration
}
