package locking

import (
	"github.com/jvmtap/jvmtap/hotspot/javathread"
	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
)

// LockLayout says how to get from a waiting thread to the lock that it waits for.
type LockLayout struct {
	// MonitorObject is the place of the locked object in an ObjectMonitor, or of a handle to it.
	MonitorObject   remote.Offset
	MonitorIsHandle bool
	// MonitorInTable says that a table leads from an object to its monitor. Otherwise the mark word points there.
	MonitorInTable bool
	// ParkBlocker is a field of java.lang.Thread.
	ParkBlocker remote.Offset
	Blocker     BlockerLayout
}

// BlockerLayout is what it takes to tell a lock from the other things that a thread can park on.
type BlockerLayout struct {
	// FirstSuper is the place, in a Klass, of its ancestor just below Object.
	FirstSuper, SymbolBody remote.Offset
	// Owner is the place of exclusiveOwnerThread in an AbstractOwnableSynchronizer.
	Owner remote.Offset
}

// WaitLayout says where a thread notes what it waits for.
type WaitLayout struct {
	LockLayout
	// State, EnteringMonitor and WaitingMonitor are in a JavaThread.
	State, EnteringMonitor, WaitingMonitor remote.Offset
}

// IsOwnable reads no layout of the class itself, which takes long and may be unloaded.
func (l *BlockerLayout) IsOwnable(r *remote.Reader, objects *oops.Objects, klass oops.Klass) bool {
	base := oops.Klass(r.Pointer(remote.Address(klass).Add(l.FirstSuper)))
	return base != 0 && objects.ClassName(r, base) == "java.util.concurrent.locks.AbstractOwnableSynchronizer"
}

// ReadLayout looks up the layout of monitors and park blockers, and records in need the fields that the JVM lacks.
func ReadLayout(vm *vmstructs.VM, objects *oops.Objects, threads *javathread.Threads, need *vmstructs.Requirements) LockLayout {
	layout := LockLayout{
		MonitorObject: need.Offset("ObjectMonitor::_object"),
		// The field has no type in the tables. It became a handle in the same release as a thread's object.
		MonitorIsHandle: threads.Fields.ObjectIsHandle,
		MonitorInTable:  vm.Uses(vmstructs.MonitorTable),
		ParkBlocker:     threads.Fields.Java.Offset("parkBlocker"),
		Blocker: BlockerLayout{
			FirstSuper: need.Offset("Klass::_primary_supers[0]") + remote.WordSize, SymbolBody: objects.Classes.SymbolBody,
			// That class may not be loaded yet, but this is its only field, so it comes where an array's length does.
			Owner: objects.Format.ArrayLength,
		},
	}
	if !objects.Format.Oops.Enabled {
		layout.Blocker.Owner = (layout.Blocker.Owner + remote.WordSize - 1) &^ (remote.WordSize - 1)
	}
	need.Need(layout.ParkBlocker != vmstructs.Absent, "java.lang.Thread.parkBlocker")
	return layout
}
