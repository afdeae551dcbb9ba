package exceptions

import (
	"github.com/jvmtap/jvmtap/hotspot/javathread"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
)

// estimator scales the exceptions in a sampled probe's windows up to all the time.
//
// Scaling by the clock would give too few, since the probe's traps slow a storm down while they count it. Allocation
// slows down just as much, so this finds the exceptions for each allocated byte, and multiplies by the JVM's own count.
type estimator struct {
	// last is the most recent interval that had a window.
	last windows
}

// windows are the windows of one interval.
type windows struct {
	exceptions int64
	// throwers are the threads with samples, or nil for all. bytes is what they allocated in the windows.
	throwers map[javathread.TID]bool
	bytes    float64
}

// estimate returns the exceptions of an interval, given those in its windows and each thread's allocation.
//
// The bytes of all threads give too few if some allocate without throwing. Those of the threads with samples give too
// few if they are only a part of a pool. So this takes the larger result.
func (e *estimator) estimate(inWindows int64, allocated map[javathread.TID]observed.AllocatedBytes, samples []model.Sample) int64 {
	now := windows{exceptions: inWindows}
	if len(samples) > 0 {
		now.throwers = map[javathread.TID]bool{}
	} else {
		now.throwers = e.last.throwers
	}
	for _, sample := range samples {
		now.throwers[javathread.TID(sample.Thread.ID)] = true
	}
	var all, throwers observed.AllocatedBytes
	for tid, bytes := range allocated {
		all = all.Plus(bytes)
		// Thread 0 stands for those that have ended.
		if now.throwers == nil || now.throwers[tid] || tid == 0 && inWindows == 0 {
			throwers = throwers.Plus(bytes)
		}
	}
	now.bytes = float64(throwers.InWindows)
	// The time before an interval's first window is also like the window before that. In an interval with none, or at
	// the end of a storm, that is all there is to go by.
	count := float64(inWindows+e.last.exceptions) * float64(throwers.All) / max(now.bytes+e.last.bytes, 1)
	if all.InWindows > 0 {
		count, e.last = max(count, float64(inWindows)*float64(all.All)/float64(all.InWindows)), now
	}
	return max(int64(count), inWindows)
}
