package oops

import (
	"errors"

	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
)

// MovementLayout says how to tell that a GC has moved objects, and where to.
type MovementLayout struct {
	// Active is the address of a bool that is set during a GC pause, and Collections that of the number of GCs.
	Active, Collections remote.Address
	// Concurrent is set for collectors that move objects while the program runs.
	Concurrent bool
	Z          ZForwarding
}

// Movement reads the MovementLayout. It fails under a ZGC whose forwarding tables are not found.
func (o *Objects) Movement() (MovementLayout, error) {
	r, need, collector := o.vm.NewReader(), o.vm.Tables.Require(), o.vm.Collector()
	o.z.once.Do(func() { o.z.ZForwarding = o.ReadZForwarding() })
	l := MovementLayout{Concurrent: collector == vmstructs.ZGC || collector == vmstructs.Shenandoah, Z: o.z.ZForwarding}
	l.Active, l.Collections = PauseFields(r, need)
	if collector == vmstructs.ZGC && l.Z.BadMask == 0 {
		r.Fail("ZGC's forwarding tables were not found")
	}
	if err := errors.Join(need.Err(), r.Err); err != nil {
		return MovementLayout{}, err
	}
	return l, nil
}

// CurrentCopy returns an object's new address if Shenandoah has moved it, and otherwise the same address. Shenandoah
// leaves the new address in the old copy's mark word.
func (o *Objects) CurrentCopy(r *remote.Reader, object Object) Object {
	if copied := Forwardee(r.Pointer(remote.Address(object))); copied != 0 && o.vm.Collector() == vmstructs.Shenandoah {
		return Object(copied)
	}
	return object
}

// ErrMoved means that a GC ran during a read that follows many references. Try again.
var ErrMoved = errors.New("a GC moved objects while they were read")

// Epoch identifies the time between two GC pauses. A concurrent collector also moves objects within an epoch.
type Epoch struct {
	collections uint32
	paused      bool
}

// Epoch returns the current epoch.
func (o *Objects) Epoch() Epoch {
	r, need := o.vm.NewReader(), o.vm.Tables.Require()
	active, collections := PauseFields(r, need)
	return Epoch{collections: r.U32(collections), paused: r.U8(active) != 0 || r.Err != nil}
}

// Lasts reports whether no GC pause ran from the reading of e to the reading of later.
func (e Epoch) Lasts(later Epoch) bool { return e == later && !e.paused }

// Collections returns the number of GCs that had started by the epoch.
func (e Epoch) Collections() uint32 { return e.collections }

// PauseFields returns the addresses of the bool that is set during a GC pause, and of the number of GCs.
func PauseFields(r *remote.Reader, need *vmstructs.Requirements) (active, collections remote.Address) {
	heap := r.Pointer(need.Static("Universe::_collectedHeap"))
	return heap.Add(need.Offset("CollectedHeap::_is_stw_gc_active", "CollectedHeap::_is_gc_active")),
		heap.Add(need.Offset("CollectedHeap::_total_collections"))
}

// Forwardee returns the forwarding address that a GC leaves in the mark word of an object that it has copied, or 0.
func Forwardee(mark remote.Address) remote.Address {
	const forwarded = 3
	if mark&forwarded == forwarded {
		return mark - forwarded
	}
	return 0
}
