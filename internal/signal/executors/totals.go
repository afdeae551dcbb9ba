package executors

import (
	"cmp"
	"maps"
	"slices"

	"github.com/jvmtap/jvmtap/hotspot/executor"
	"github.com/jvmtap/jvmtap/internal/model"
)

// maxSeries is the most names that a JVM's pools are reported under. Those with the longest queues are kept.
const maxSeries = 32

// totals adds up the pools of each name.
type totals struct {
	drop      func(limit string, count int)
	completed map[string]counter
}

// counter makes a total that never falls of a sum that does, as when one of the pools is shut down.
type counter struct{ sum, total int64 }

func (t *totals) note(pools []namedPool) []model.Executor {
	byName := map[string]model.Executor{}
	for _, pool := range pools {
		sum, seen := byName[pool.name]
		if !seen {
			sum = model.Executor{Name: pool.name, Active: new(int64), Limit: new(int64), Queued: new(int64), Completed: new(int64)}
		}
		sum.Threads += int64(len(pool.Workers))
		sum.Active, sum.Limit = plus(sum.Active, pool.Active), plus(sum.Limit, pool.Limit)
		sum.Queued, sum.Completed = plus(sum.Queued, pool.Queued), plus(sum.Completed, pool.Completed)
		byName[pool.name] = sum
	}
	sums := slices.SortedFunc(maps.Values(byName), func(a, b model.Executor) int {
		return cmp.Or(cmp.Compare(orZero(b.Queued), orZero(a.Queued)), cmp.Compare(b.Threads, a.Threads), cmp.Compare(a.Name, b.Name))
	})
	if len(sums) > maxSeries {
		t.drop("executors_full", len(sums)-maxSeries)
		sums = sums[:maxSeries]
	}
	completed := map[string]counter{}
	for i, sum := range sums {
		c := t.completed[sum.Name]
		if sum.Completed != nil {
			c = counter{sum: *sum.Completed, total: c.total + max(*sum.Completed-c.sum, 0)}
			sums[i].Completed = new(c.total)
		}
		completed[sum.Name] = c
	}
	t.completed = completed
	return sums
}

func plus(sum *int64, value int64) *int64 {
	if sum == nil || value == executor.Unknown {
		return nil
	}
	return new(*sum + value)
}

func orZero(value *int64) int64 { return *cmp.Or(value, new(int64)) }
