package hotspot

import "errors"

// movementLayout says how to tell that objects have moved, and where to.
type movementLayout struct {
	// Active is a bool that is set during a GC's pause, and Collections counts those.
	Active, Collections Address
	// Concurrent is set for collectors that move objects while the program runs.
	Concurrent bool
	Z          zForwarding
}

func (vm *VM) readMovement() (movementLayout, error) {
	r, need, collector := vm.reader(), vm.tables.require(), vm.Collector()
	heap := r.pointer(need.static("Universe::_collectedHeap"))
	vm.z.once.Do(func() { vm.z.zForwarding = vm.readZForwarding() })
	l := movementLayout{
		Active:      heap.Add(need.offset("CollectedHeap::_is_stw_gc_active", "CollectedHeap::_is_gc_active")),
		Collections: heap.Add(need.offset("CollectedHeap::_total_collections")),
		Concurrent:  collector == ZGC || collector == Shenandoah, Z: vm.z.zForwarding,
	}
	if collector == ZGC && l.Z.BadMask == 0 {
		r.fail("ZGC's forwarding tables were not found")
	}
	if err := errors.Join(need.err(), r.err); err != nil {
		return movementLayout{}, err
	}
	return l, nil
}

// currentCopy follows the address that Shenandoah leaves in the mark word of an object that it has moved.
func (vm *VM) currentCopy(r *reader, object Object) Object {
	const forwarded = 3
	if mark := r.pointer(Address(object)); vm.Collector() == Shenandoah && mark&forwarded == forwarded {
		return Object(mark - forwarded)
	}
	return object
}
