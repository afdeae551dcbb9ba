package engine

import (
	"slices"
	"time"

	"github.com/jvmtap/jvmtap/unwinder"
)

// maxTimes limits one JVM's timestamped samples per interval to 12 MiB: enough for 256 CPUs for 10 s at 199 Hz.
const maxTimes = 1 << 19

// timedSamples holds the CPU samples that the kernel sends one by one, in place of counting them.
type timedSamples struct {
	byKey map[unwinder.Key][]time.Time
	count int
}

// add stores a sample, and reports whether there was room.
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

// take removes and returns an interval's samples. Those taken just after its end stay for the next interval. A sample
// that fits neither, because it arrived late or the clock was changed, is moved to the nearest valid time.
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
		taken[key] = within
		if len(within) == 0 {
			delete(taken, key)
		}
	}
	return taken
}
