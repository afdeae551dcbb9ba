package threadleak

import "time"

const (
	// The threads are grouped each time that their number has risen by a tenth, and by leastStep, once it is leastCount.
	leastStep, leastCount = 20, 60
	// A group is followed from suspectLevel. From certainLevel it is logged even if it was not seen to grow.
	suspectLevel, certainLevel = 0.4, 5
	// A leak has grown leastRises times over leastPeriod, which a program that starts its threads in one go has not.
	leastRises  = 2
	leastPeriod = 3 * time.Second
	// repeat is how often a slow leak is logged again.
	repeat = 5 * time.Minute
	// patience is how long a group stays suspect without growing.
	patience = time.Hour
)

// trend decides when the threads are worth grouping, and follows the growth of the suspect group.
type trend struct {
	// base is the number of threads from which a rise is measured: the lowest since they were last grouped.
	base int
	// grouped is when that was, and counted how many there were.
	grouped time.Time
	counted int

	// name is the suspect's, if there is one. It had firstSize threads at since, and has not shrunk from then on.
	name            string
	firstSize, size int
	since, grew     time.Time
	rises           int
	leaks           bool
}

func (t *trend) due(count int, now time.Time) bool {
	if t.base == 0 && count < leakExecutors*certainLevel {
		t.base = count
	}
	t.base = min(t.base, count)
	hasFallen, creeps := count < t.counted-t.size/10, count > t.base && now.Sub(t.grouped) >= repeat
	if t.name != "" && (hasFallen || creeps) {
		return true
	}
	return count >= max(t.base+max(t.base/10, leastStep), leastCount)
}

// note takes the suspect among count threads, and reports whether it is a leak that has grown.
func (t *trend) note(suspect group, count int, now time.Time) bool {
	size := len(suspect.ids)
	switch {
	case suspect.level() < suspectLevel:
		*t = trend{}
	case suspect.name != t.name || size < t.size-t.size/20:
		*t = trend{name: suspect.name, firstSize: size, size: size, since: now, grew: now}
	case size > t.size:
		t.size, t.grew, t.rises = size, now, t.rises+1
	}
	t.base, t.counted, t.grouped = count, count, now
	t.leaks = suspect.level() >= certainLevel || suspect.level() >= 1 && t.rises >= leastRises && t.grew.Sub(t.since) >= leastPeriod
	return t.leaks && t.grew.Equal(now)
}

// active reports whether there is a suspect that has grown lately.
func (t *trend) active(now time.Time) bool { return t.name != "" && now.Sub(t.grew) < patience }

// leaked returns the size of the group that leaks, or 0.
func (t *trend) leaked(now time.Time) int {
	if t.leaks && t.active(now) {
		return t.size
	}
	return 0
}
