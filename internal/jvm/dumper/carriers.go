package dumper

import (
	"slices"

	"github.com/jvmtap/jvmtap/hotspot/locking"
	"github.com/jvmtap/jvmtap/hotspot/vthread"
	"github.com/jvmtap/jvmtap/internal/jvm/threaddump"
)

// pinnedCarriers returns the scheduler's carriers that are waiting with a virtual thread mounted. It returns nil if any
// carrier can still run other virtual threads.
func pinnedCarriers(threads []*threaddump.Thread, locks *locking.Locks, virtual *vthread.Reader) (carriers []*threaddump.Thread) {
	pinned := func(t *threaddump.Thread) bool {
		return t.VirtualID != 0 && (t.Status&threaddump.Runnable == 0 && t.Status != 0 || t.Wait != nil)
	}
	if !slices.ContainsFunc(threads, pinned) {
		return nil
	}
	spare, unreplaced := false, 0
	for _, t := range threads {
		switch {
		case !t.Java || !locks.IsCarrier(t.Address):
		case pinned(t):
			// The scheduler makes up for a carrier in Object.wait by letting another one run.
			carriers = append(carriers, t)
			if t.Status&threaddump.InObjectWait == 0 {
				unreplaced++
			}
		case t.VirtualID == 0 && t.Status&threaddump.Parked != 0:
			spare = true
		default:
			return nil
		}
	}
	// Such extra carriers stay for a while, parked. The scheduler does not wake them while its parallelism is used up.
	if spare {
		if parallelism, known := virtual.Parallelism(); !known || unreplaced < parallelism {
			return nil
		}
	}
	return carriers
}
