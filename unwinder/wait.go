package unwinder

import (
	"bytes"
	"net/netip"
	"slices"
	"time"
	"unsafe"
)

// WaitKind says what a thread slept on, as far as the kernel can tell.
type WaitKind uint8

// The kinds. The stack of the first four starts with the class of the object or park blocker, if it could be read.
const (
	// InMonitorEnter is a wait to enter a monitor.
	InMonitorEnter = WaitKind(bpfWaitKindWAIT_MONITOR)
	// OnLock is a park whose blocker is a lock, and InPark any other.
	OnLock       = WaitKind(bpfWaitKindWAIT_LOCK)
	InPark       = WaitKind(bpfWaitKindWAIT_PARK)
	InObjectWait = WaitKind(bpfWaitKindWAIT_OBJECT)
	InSleep      = WaitKind(bpfWaitKindWAIT_SLEEP)
	// OnNativeLock is any other futex, such as a safepoint's. A Java thread's stack then has its native frames too.
	OnNativeLock = WaitKind(bpfWaitKindWAIT_NATIVE_LOCK)
	OnSocket     = WaitKind(bpfWaitKindWAIT_SOCKET)
	// InSelect is a wait for any of several descriptors, or for a new connection.
	InSelect = WaitKind(bpfWaitKindWAIT_SELECT)
	OnFile   = WaitKind(bpfWaitKindWAIT_FILE)
	Stopped  = WaitKind(bpfWaitKindWAIT_STOPPED)
	OnOther  = WaitKind(bpfWaitKindWAIT_OTHER)
	// ForCarrier is for a virtual thread that is ready to run.
	ForCarrier = WaitKind(bpfWaitKindWAIT_CARRIER)
	// NoSleep is for a thread that was only preempted.
	NoSleep = WaitKind(bpfWaitKindWAIT_NONE)
)

// LockID identifies a lock for a while: a GC may move it, and another may take its place.
type LockID uint64

// Wait is one period that a thread spent off the CPU: first asleep, and then in the run queue.
type Wait struct {
	End  time.Time
	Kind WaitKind
	// Slept and Queued are the two parts. Throttled is the first part of Queued, in which the cgroup had no quota left.
	Slept, Queued, Throttled time.Duration
	// SleptWeight and QueuedWeight are the time that each part represents in a profile, after sampling. Either may be
	// 0.
	SleptWeight, QueuedWeight time.Duration
	// Whole is Slept, plus the earlier parts of the same wait, which other records have counted.
	Whole time.Duration
	// Open is set if the thread is still asleep. TimedOut is set if it woke at its deadline, and did not find a monitor
	// that it waits for free. That is checked only for a monitor, and for a sleep that reached some threshold.
	Open, TimedOut bool
	// Unmounted is set in a sample of an UnmountedSampler. It is Open, and Slept is UnmountedWait.Since.
	Unmounted bool
	// Waking is set for a short sleep on the way out of the wait before it. It is no wait of its own.
	Waking bool
	// Lock is the lock that the thread waits for. Held are up to two recently contended locks that it holds.
	Lock LockID
	Held [2]LockID
	// Running is non-zero if this is not a wait, but a CPU sample of that weight from a thread that holds a contended
	// lock.
	Running time.Duration
	Descriptor
}

// Descriptor describes the socket or file that a thread sleeps on. It is zero for anything else.
type Descriptor struct {
	// Peer is set for a socket that the JVM connected, and LocalPort for one that it accepted.
	Peer      netip.AddrPort
	LocalPort int
	// Folders are the untrusted names of a file's folders, outermost first. The first is empty if they start at the root.
	Folders [][]byte
}

func parseWait(raw []byte, boot time.Time) Record {
	var r bpfWaitRecord
	copy(unsafe.Slice((*byte)(unsafe.Pointer(&r)), unsafe.Sizeof(r)), raw)
	wait := &Wait{
		End: boot.Add(time.Duration(r.End)), Kind: WaitKind(r.Kind), Whole: time.Duration(r.Whole), Running: time.Duration(r.Running),
		Slept: time.Duration(r.Slept), Queued: time.Duration(r.Queued), Throttled: time.Duration(r.Throttled),
		SleptWeight: time.Duration(r.SleptWeight), QueuedWeight: time.Duration(r.QueuedWeight),
		Unmounted: r.Key.Labels.Tid == 0, Open: r.Open, TimedOut: r.TimedOut, Waking: r.Waking,
		Lock: LockID(r.Lock), Held: [2]LockID{LockID(r.Held[0]), LockID(r.Held[1])},
	}
	wait.Descriptor = parseDescriptor(wait.Kind, raw[unsafe.Offsetof(r.Detail):][:r.DetailLength])
	return Record{Key: keyOf(&r.Key), Wait: wait}
}

func parseDescriptor(kind WaitKind, detail []byte) (d Descriptor) {
	if kind == OnSocket && len(detail) > 0 {
		var peer bpfPeer
		copy(unsafe.Slice((*byte)(unsafe.Pointer(&peer)), unsafe.Sizeof(peer)), detail)
		d.LocalPort = int(peer.LocalPort)
		if peer.Port != 0 {
			d.Peer = netip.AddrPortFrom(netip.AddrFrom16(peer.Address).Unmap(), peer.Port)
		}
	} else if len(detail) > 0 {
		d.Folders = bytes.Split(detail[:len(detail)-1], []byte{0})
		slices.Reverse(d.Folders)
	}
	return d
}
