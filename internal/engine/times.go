package engine

import (
	"slices"
	"time"

	"github.com/jvmtap/jvmtap/unwinder"
)

// maxTimes bounds one JVM's samples with a time in one interval, at 12 MiB: 256 CPUs for 10 s at 199 Hz.
const maxTimes = 1 << 19

// timedSamples holds the CPU samples that the kernel sends one by one, in place of counting them.
type timedSamples struct {
	byKey map[unwinder.Key][]time.Time
	count int
}

// add reports whether there was room.
func (t *timedSamples) add(key unwinder.Key, at time.Time) bool {
	if t.count == maxTimes {
		return false
	}
	if t.byKey == nil {
		t.byKey = map[unwinder.Key][]time.Time{}
	}
	t.byKey[key], t.count = append(t.byKey[key], at), t.count+1
	return true
}

// take returns the samples of an interval. Those just after its end stay for the next. One outside both, which
// was on its way as the last interval ended or was taken before the clock was set, moves to the nearest moment.
func (t *timedSamples) take(start, end time.Time) map[unwinder.Key][]time.Time {
	taken, now := t.byKey, time.Now()
	*t = timedSamples{}
	for key, times := range taken {
		within := times[:0]
		for _, at := range times {
			switch {
			case at.Before(start):
				within = append(within, start)
			case at.Before(end):
				within = append(within, at)
			case at.After(now):
				within = append(within, end.Add(-1))
			default:
				t.add(key, at)
			}
		}
		slices.SortFunc(within, time.Time.Compare)
		if taken[key] = within; len(within) == 0 {
			delete(taken, key)
		}
	}
	return taken
}
