package executors

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/hotspot/executor"
	"github.com/jvmtap/jvmtap/internal/jvm/threaddump"
	"github.com/jvmtap/jvmtap/internal/model"
)

func busyPool(name string, queued, completed int64) namedPool {
	return namedPool{executor.Pool{Workers: []executor.Worker{{JavaID: 1}, {JavaID: 2}}, Active: 2, Limit: 2, Queued: queued, Completed: completed}, name}
}

func TestOnlyAPoolThatFinishesNothingIsDumpedAndOnlyOnce(t *testing.T) {
	dumps, now := 0, time.Now()
	s := stalls{threshold: 5 * time.Second, takeDump: func() (*threaddump.Dump, error) {
		dumps++
		return &threaddump.Dump{}, nil
	}}
	after := func(wait time.Duration, pool namedPool) []model.Log {
		now = now.Add(wait)
		return s.note([]namedPool{pool}, now)
	}
	for i := range int64(5) {
		assert.Empty(t, after(time.Minute, busyPool("slow", 9, i)))
	}
	for range 5 {
		assert.Empty(t, after(time.Minute, busyPool("consumers", 0, 7)), "no task waits for these long ones")
	}
	assert.Empty(t, after(time.Minute, busyPool("stuck", 9, 7)))
	assert.Len(t, after(time.Minute, busyPool("stuck", 20, 7)), 1)
	assert.Empty(t, after(time.Minute, busyPool("stuck", 30, 7)))

	assert.Empty(t, after(time.Minute, busyPool("stuck", 30, 8)))
	assert.Len(t, after(time.Minute, busyPool("stuck", 30, 8)), 1, "it is stuck anew")
	assert.Equal(t, 1, dumps, "it is too early for another")
	assert.Len(t, after(dumpInterval, busyPool("stuck", 30, 8)), 1)
	assert.Empty(t, after(dumpInterval, busyPool("stuck", 30, 8)))
	assert.Equal(t, 2, dumps)
}

func TestPoolsOfOneNameAreAddedUp(t *testing.T) {
	dropped := 0
	sums := totals{drop: func(_ string, count int) { dropped += count }}
	both := sums.note([]namedPool{busyPool("a", 1, 10), busyPool("a", executor.Unknown, 20)})
	assert.Equal(t, []model.Executor{{Name: "a", Threads: 4, Active: new(int64(4)), Limit: new(int64(4)), Completed: new(int64(30))}}, both)
	assert.EqualValues(t, 30, *sums.note([]namedPool{busyPool("a", 1, 11)})[0].Completed, "a counter does not fall when a pool ends")
	assert.EqualValues(t, 34, *sums.note([]namedPool{busyPool("a", 1, 15)})[0].Completed)

	var many []namedPool
	for i := range int64(maxSeries + 3) {
		many = append(many, busyPool(fmt.Sprint(i), i, 0))
	}
	kept := sums.note(many)
	require.Len(t, kept, maxSeries)
	assert.EqualValues(t, 3, *kept[maxSeries-1].Queued)
	assert.Equal(t, 3, dropped)
}

func TestWaitingForWorkIsNoWork(t *testing.T) {
	var meter workMeter
	now, waited := time.Now(), map[model.WaitCause]time.Duration{}
	after := func(cause model.WaitCause) bool {
		now, waited[cause] = now.Add(time.Second), waited[cause]+time.Second
		return meter.note(&model.Report{End: now, Metrics: &model.Metrics{CPU: model.CPUUsage{Time: new(time.Duration)}, Waiting: &model.WaitTotals{ByCause: waited}}})
	}
	after(model.CauseIdle)
	assert.False(t, after(model.CauseIdle))
	assert.True(t, after(model.CauseSocket))
	assert.True(t, meter.note(&model.Report{}), "a JVM is idle only if the report shows it")
}
