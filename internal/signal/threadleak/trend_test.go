package threadleak

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jvmtap/jvmtap/hotspot/oops"
)

// follow gives a trend a group's size at each step, and returns the steps at which the threads were grouped, and at which
// they were a leak. Each perPool threads have a pool, or none if that is 0.
func follow(step time.Duration, steps, perPool int, size func(step int) int) (grouped, leaks []int) {
	var tr trend
	for i := range steps {
		const others = 30
		now, g := time.Unix(0, 0).Add(time.Duration(i)*step), group{name: "a-*", ids: make([]int64, size(i)), pools: map[oops.Object]bool{}}
		if perPool == 0 {
			g.unpooled = len(g.ids)
		}
		for thread := g.unpooled; thread < len(g.ids); thread += perPool {
			g.pools[oops.Object(thread)] = true
		}
		if count := others + len(g.ids); tr.due(count, now) {
			grouped = append(grouped, i)
			if tr.note(g, count, now) {
				leaks = append(leaks, i)
			}
		}
	}
	return grouped, leaks
}

func TestWhatIsALeak(t *testing.T) {
	for name, c := range map[string]struct {
		perPool int
		size    func(int) int
		leaks   bool
	}{
		"an executor for each job":      {1, func(i int) int { return 40 * i }, true},
		"plain threads":                 {0, func(i int) int { return 10 * i }, true},
		"many executors at first sight": {1, func(int) int { return 600 }, true},
		"a pool that grows to its size": {2000, func(i int) int { return min(40*i, 2000) }, false},
		"executors that start together": {1, func(i int) int { return min(100*i, 200) }, false},
		"a thread for each connection":  {0, func(i int) int { return min(10*i, 400) }, false},
		"bursts of plain threads":       {0, func(i int) int { return i % 2 * 800 }, false},
	} {
		_, leaks := follow(time.Second, 100, c.perPool, c.size)
		assert.Equal(t, c.leaks, len(leaks) > 0, name)
	}
}

func TestSteadyThreadsAreNeverGrouped(t *testing.T) {
	grouped, _ := follow(time.Second, 1000, 200, func(i int) int { return 200 + i%10 })
	assert.Empty(t, grouped)
}

func TestASlowLeakIsLoggedEveryFewMinutes(t *testing.T) {
	_, leaks := follow(time.Minute, 1000, 1, func(i int) int { return i })
	assert.InDelta(t, 102, leaks[0], 3)
	assert.Equal(t, 5, leaks[len(leaks)-1]-leaks[len(leaks)-2])
}

func TestGroupNames(t *testing.T) {
	for thread, want := range map[string]string{"pool-17-thread-1": "pool-*-thread-*", "HttpClient-9-SelectorManager": "HttpClient-*-SelectorManager", "": "*"} {
		assert.Equal(t, want, groupName(thread))
	}
}

func TestALeakEndsWithItsThreads(t *testing.T) {
	var tr trend
	now := time.Now()
	assert.True(t, tr.note(group{name: "a-*", ids: make([]int64, 3000), unpooled: 3000}, 3030, now))
	assert.Equal(t, 3000, tr.leaked(now))
	assert.Zero(t, tr.leaked(now.Add(patience)))
	assert.True(t, tr.due(30, now))
	assert.False(t, tr.note(group{}, 30, now))
	assert.Zero(t, tr.leaked(now))
}
