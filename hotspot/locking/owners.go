package locking

import "github.com/jvmtap/jvmtap/hotspot/remote"

// OwnerLayout holds what it takes to tell whether a thread owns a monitor. An offset that the JVM lacks is 0.
type OwnerLayout struct {
	// Owner and StackLocker are offsets in an ObjectMonitor.
	Owner, StackLocker remote.Offset
	// OwnerIsID says that a monitor names its owner by threadId(). Otherwise it has a JavaThread, or an address in its stack.
	OwnerIsID bool
	// LockStackTop and LockStackBase are offsets in a JavaThread.
	LockStackTop, LockStackBase remote.Offset
}

// OwnerLayout returns the layout of monitors' owners.
func (l *Locks) OwnerLayout() OwnerLayout {
	layout := OwnerLayout{Owner: l.owner, StackLocker: max(l.stackLocker, 0), OwnerIsID: l.ownerIsID}
	if l.lockStack > 0 {
		layout.LockStackTop, layout.LockStackBase = l.lockStack+l.lockStackTop, l.lockStack+l.lockStackBase
	}
	return layout
}
