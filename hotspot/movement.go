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
	vm.z.once.Do(func() { vm.z.zForwarding = vm.readZForwarding() })
	l := movementLayout{Concurrent: collector == ZGC || collector == Shenandoah, Z: vm.z.zForwarding}
	l.Active, l.Collections = pauseFields(r, need)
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
	if copied := forwardee(r.pointer(Address(object))); copied != 0 && vm.Collector() == Shenandoah {
		return Object(copied)
	}
	return object
}

var errMoved = errors.New("a GC moved objects while they were read")

// Epoch is a time between two pauses of the GC. A concurrent collector moves objects within one too.
type Epoch struct {
	collections uint32
	paused      bool
}

// Epoch returns the present one.
func (vm *VM) Epoch() Epoch {
	r, need := vm.reader(), vm.tables.require()
	active, collections := pauseFields(r, need)
	return Epoch{collections: r.u32(collections), paused: r.u8(active) != 0 || r.err != nil}
}

// Lasts reports whether no pause has moved an object between two readings.
func (e Epoch) Lasts(later Epoch) bool { return e == later && !e.paused }

func pauseFields(r *reader, need *requirements) (active, collections Address) {
	heap := r.pointer(need.static("Universe::_collectedHeap"))
	return heap.Add(need.offset("CollectedHeap::_is_stw_gc_active", "CollectedHeap::_is_gc_active")),
		heap.Add(need.offset("CollectedHeap::_total_collections"))
}
