package locking

import (
	"github.com/jvmtap/jvmtap/hotspot/javathread"
	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
)

// LockLayout says how to get from a waiting thread to the lock that it waits for.
type LockLayout struct {
	// MonitorObject is the offset, in an ObjectMonitor, of the locked object or of a handle to it.
	MonitorObject   remote.Offset
	MonitorIsHandle bool
	// MonitorInTable says that a hash table maps an object to its monitor. Otherwise the mark word points to the
	// monitor.
	MonitorInTable bool
	// ParkBlocker is a field of java.lang.Thread.
	ParkBlocker remote.Offset
	Blocker     BlockerLayout
}

// BlockerLayout holds the offsets that tell a lock from the other objects that a thread can park on.
type BlockerLayout struct {
	// FirstSuper is the offset, in a Klass, of its ancestor that extends Object directly.
	FirstSuper, SymbolBody remote.Offset
	// Owner is the offset of exclusiveOwnerThread in an AbstractOwnableSynchronizer.
	Owner remote.Offset
}

// WaitLayout holds the offsets at which a thread records what it waits for.
type WaitLayout struct {
	LockLayout
	// State, EnteringMonitor and WaitingMonitor are in a JavaThread.
	State, EnteringMonitor, WaitingMonitor remote.Offset
}

// IsOwnable reports whether a class extends AbstractOwnableSynchronizer. It does not read the class's fields, which is
// slow and fails if the class is being unloaded.
func (l *BlockerLayout) IsOwnable(r *remote.Reader, objects *oops.Objects, klass oops.Klass) bool {
	base := oops.Klass(r.Pointer(remote.Address(klass).Add(l.FirstSuper)))
	return base != 0 && objects.ClassName(r, base) == "java.util.concurrent.locks.AbstractOwnableSynchronizer"
}

// ReadLayout looks up the layout of monitors and park blockers, and records in need the fields that the JVM lacks.
func ReadLayout(vm *vmstructs.VM, objects *oops.Objects, threads *javathread.Threads, need *vmstructs.Requirements) LockLayout {
	layout := LockLayout{
		MonitorObject: need.Offset("ObjectMonitor::_object"),
		// vmStructs gives no type for this field. It became a handle in the same release as JavaThread::_threadObj.
		MonitorIsHandle: threads.Fields.ObjectIsHandle,
		MonitorInTable:  vm.Uses(vmstructs.MonitorTable),
		ParkBlocker:     threads.Fields.Java.Offset("parkBlocker"),
		Blocker: BlockerLayout{
			FirstSuper: need.Offset("Klass::_primary_supers[0]") + remote.WordSize, SymbolBody: objects.Classes.SymbolBody,
			// That class may not be loaded yet. But this is its only field, so it follows the header, as an array's
			// length does.
			Owner: objects.Format.ArrayLength,
		},
	}
	if !objects.Format.Oops.Enabled {
		layout.Blocker.Owner = (layout.Blocker.Owner + remote.WordSize - 1) &^ (remote.WordSize - 1)
	}
	need.Need(layout.ParkBlocker != vmstructs.Absent, "java.lang.Thread.parkBlocker")
	return layout
}
