package dump

import (
	"fmt"
	"slices"

	"github.com/jvmtap/jvmtap/hotspot/locking"
	"github.com/jvmtap/jvmtap/hotspot/vthread"
)

// blocker returns the thread that must let go of a lock before this one can go on, or nil.
func (t *Thread) blocker() *Thread {
	if !t.Wait.contends() {
		return nil
	}
	return t.Wait.Lock.Owner
}

// findCycles returns each cycle of waits once, without the threads that only queue behind it. A wait with a
// timeout ends by itself, so it closes no cycle.
func findCycles(threads []*Thread) [][]*Thread {
	var cycles [][]*Thread
	visited := map[*Thread]bool{}
	for _, thread := range threads {
		var path []*Thread
		for ; thread != nil && !visited[thread] && thread.Status&timed == 0; thread = thread.blocker() {
			visited[thread], path = true, append(path, thread)
		}
		// A thread that owns the lock it waits for has just been given it.
		if start := slices.Index(path, thread); start >= 0 && len(path)-start > 1 {
			cycles = append(cycles, path[start:])
		}
	}
	return cycles
}

// pinnedCarriers returns the scheduler's carriers that wait and keep their virtual thread meanwhile, if that leaves none to run.
func pinnedCarriers(threads []*Thread, locks *locking.Locks, virtual *vthread.Reader) (carriers []*Thread) {
	pinned := func(t *Thread) bool {
		return t.VirtualID != 0 && (t.Status&runnable == 0 && t.Status != 0 || t.Wait != nil)
	}
	if !slices.ContainsFunc(threads, pinned) {
		return nil
	}
	spare, unreplaced := false, 0
	for _, t := range threads {
		switch {
		case !t.Java || !locks.IsCarrier(t.Address):
		case pinned(t):
			// The scheduler lets another carrier run for one that is in Object.wait.
			carriers = append(carriers, t)
			if t.Status&inObjectWait == 0 {
				unreplaced++
			}
		case t.VirtualID == 0 && t.Status&parked != 0:
			spare = true
		default:
			return nil
		}
	}
	// Carriers that once stood in for blocked ones stay for a while, and are not woken while the parallelism is used up.
	if spare {
		if parallelism, known := virtual.Parallelism(); !known || unreplaced < parallelism {
			return nil
		}
	}
	return carriers
}

// hangKey is equal for the same threads, in whatever order, carrying the same virtual threads.
type hangKey string

func keyOf(threads []*Thread) hangKey {
	parts := make([]string, len(threads))
	for i, t := range threads {
		parts[i] = fmt.Sprint(t.Address, "/", t.VirtualID)
	}
	slices.Sort(parts)
	return hangKey(fmt.Sprint(parts))
}
