package hotspot

// LockLayout says how to get from a waiting thread to the lock that it waits for.
type LockLayout struct {
	// MonitorObject is the place of the locked object in an ObjectMonitor, or of a handle to it.
	MonitorObject   Offset
	MonitorIsHandle bool
	// MonitorInTable says that a table leads from an object to its monitor. Otherwise the mark word points there.
	MonitorInTable bool
	// ParkBlocker is a field of java.lang.Thread.
	ParkBlocker Offset
	Blocker     BlockerLayout
}

// BlockerLayout is what it takes to tell a lock from the other things that a thread can park on.
type BlockerLayout struct {
	// FirstSuper is the place, in a Klass, of its ancestor just below Object.
	FirstSuper, SymbolBody Offset
	// Owner is the place of exclusiveOwnerThread in an AbstractOwnableSynchronizer.
	Owner Offset
}

// LockLayout reads the layout of monitors and park blockers.
func (vm *VM) LockLayout() (LockLayout, error) {
	need := vm.tables.require()
	layout := vm.lockLayout(need)
	return layout, need.err()
}

func (vm *VM) lockLayout(need *requirements) LockLayout {
	layout := LockLayout{
		MonitorObject: need.offset("ObjectMonitor::_object"),
		// The field has no type in the tables. It became a handle in the same release as a thread's object.
		MonitorIsHandle: vm.threads.ObjectIsHandle,
		MonitorInTable:  vm.uses(monitorTable),
		ParkBlocker:     vm.threads.javaFields.offset("parkBlocker"),
		Blocker: BlockerLayout{
			FirstSuper: need.offset("Klass::_primary_supers[0]") + wordSize, SymbolBody: vm.classes.symbolBody,
			// That class may not be loaded yet, but this is its only field, so it comes where an array's length does.
			Owner: vm.objects.arrayLength,
		},
	}
	if !vm.objects.Oops.Enabled {
		layout.Blocker.Owner = (layout.Blocker.Owner + wordSize - 1) &^ (wordSize - 1)
	}
	need.need(layout.ParkBlocker != absent, "java.lang.Thread.parkBlocker")
	return layout
}

// AllocationLayout places the fields of a Thread that say how much it has allocated.
type AllocationLayout struct {
	// Retired counts the bytes in its past TLABs and outside any.
	Retired            Offset
	TLABStart, TLABEnd Offset
}

// tlabField places a field of a thread's TLAB in the Thread.
func tlabField(need *requirements, name string) Offset {
	return need.offset("Thread::_tlab") + need.offset("ThreadLocalAllocBuffer::"+name)
}

// AllocationLayout reads the layout of a thread's allocation counters.
func (vm *VM) AllocationLayout() (AllocationLayout, error) {
	need := vm.tables.require()
	layout := AllocationLayout{
		Retired:   need.offset("Thread::_allocated_bytes"),
		TLABStart: tlabField(need, "_start"), TLABEnd: tlabField(need, "_end"),
	}
	return layout, need.err()
}
