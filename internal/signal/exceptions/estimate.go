package exceptions

import (
	"cmp"

	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
)

// leastBytes is a lower bound on what an exception allocates for its stack trace. It limits the error from an
// allocation counter that was read slightly early or late.
const leastBytes = 384

// estimator extrapolates from the exceptions seen in a probe's sampling windows to the whole interval.
//
// Scaling by time would give too few, because the probe's traps slow an exception storm down while they count it.
// Allocation slows down equally, so the estimator measures exceptions per allocated byte in the windows, and multiplies
// by the JVM's own count of allocated bytes. It uses the bytes of the thread pools that throw: other threads are not
// slowed, and a window sees only a few threads of a pool.
type estimator struct {
	// throwing has the pools that threw most recently, or is nil for all.
	throwing map[string]bool
	// exceptions and bytes are from the windows of the most recent interval that had any.
	exceptions, bytes float64
}

// estimate returns the exceptions of an interval, given those in its windows, each pool's allocation, and the samples.
func (e *estimator) estimate(inWindows int64, allocated map[string]observed.AllocatedBytes, samples []model.Sample) int64 {
	e.noteThrowers(samples, inWindows)
	var all, throwers observed.AllocatedBytes
	for pool, bytes := range allocated {
		all = all.Plus(bytes)
		// The pool of a thread that has ended is not known.
		if e.throwing == nil || e.throwing[pool] || pool == "" {
			throwers = throwers.Plus(bytes)
		}
	}
	exceptions, bytes := float64(inWindows), float64(max(int64(throwers.InWindows), leastBytes*inWindows))
	// Include the previous window, which also represents the time before this interval's first. It is the only data in
	// an interval without windows, or at the end of a storm.
	count := (exceptions + e.exceptions) * float64(throwers.All) / max(bytes+e.bytes, 1)
	if bytes > 0 {
		e.exceptions, e.bytes = exceptions, bytes
	}
	return max(int64(count), inWindows)
}

func (e *estimator) noteThrowers(samples []model.Sample, inWindows int64) {
	const leastShare = 0.02
	var total int64
	byPool := map[string]int64{}
	for _, sample := range samples {
		total += sample.Value
		byPool[model.ThreadPool(cmp.Or(sample.Thread.Carrier, sample.Thread.Name))] += sample.Value
	}
	// The samples of a window that has just ended come with the next interval.
	if total <= inWindows/4 {
		return
	}
	e.throwing = map[string]bool{}
	for pool, count := range byPool {
		e.throwing[pool] = float64(count) >= leastShare*float64(total)
	}
}
