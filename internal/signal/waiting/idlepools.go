package waiting

import "github.com/jvmtap/jvmtap/internal/model"

// maxIdlePool is how many threads of a pool keep their own labels in off_cpu while they are idle for a whole interval.
const maxIdlePool = 64

type threadID struct {
	id, virtual int64
}

func (w *wait) threadID() threadID { return threadID{int64(w.thread.ID), w.thread.VirtualID} }

func (w *wait) isOnlyIdle() bool { return w.labels.Cause == model.CauseIdle && w.Queued == 0 }

// idlePools says which threads share their pool's label.
type idlePools struct {
	// sizes counts each pool's threads that have only been idle, up to one past the limit. worked has the other threads.
	sizes  map[string]int
	worked map[threadID]bool
}

func largeIdlePools(waits []*wait) (pools idlePools) {
	if len(waits) <= maxIdlePool {
		return pools
	}
	pools = idlePools{map[string]int{}, map[threadID]bool{}}
	for _, w := range waits {
		if !w.isOnlyIdle() {
			pools.worked[w.threadID()] = true
		}
	}
	counted := map[threadID]bool{}
	for _, w := range waits {
		if id := w.threadID(); w.isOnlyIdle() && pools.sizes[w.pool] <= maxIdlePool && !pools.worked[id] && !counted[id] {
			counted[id] = true
			pools.sizes[w.pool]++
		}
	}
	return pools
}

// has reports whether a wait's thread has only been idle, like many of its pool.
func (p idlePools) has(w *wait) bool { return p.sizes[w.pool] > maxIdlePool && !p.worked[w.threadID()] }
