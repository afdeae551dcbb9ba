package cgroup

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"github.com/jvmtap/jvmtap/internal/model"
)

// Throttling is what one group's CPU quota has done since the group was made.
type Throttling struct {
	Group string
	// The group may use Quota of CPU time in each Period.
	Quota, Period time.Duration
	// Periods counts those in which it used that up, and had to wait for the next.
	Periods int64
	// Waited is the time of those waits, added up over the CPUs.
	Waited time.Duration
	// ActivePeriods counts the periods in which it had a thread to run, throttled or not.
	ActivePeriods int64
}

// Throttlings has an entry for each group with a quota, among a process's own and its ancestors. Any of them can stop it.
func Throttlings(proc procfs.Proc) ([]Throttling, error) { return flatten(throttlings.of(proc)) }

var throttlings = query[result[[]Throttling]]{"cpu", func(g group) (all result[[]Throttling]) {
	waited, unit := "throttled_usec", time.Microsecond
	if g.isV1() {
		waited, unit = "throttled_time", time.Nanosecond
	}
	for level := range g.lineage() {
		quota, period, limited := level.quota()
		if !limited {
			continue
		}
		counts, err := level.counters("cpu.stat", "nr_throttled", waited, "nr_periods")
		if err != nil {
			return result[[]Throttling]{err: err}
		}
		all.value = append(all.value, Throttling{level.Path, quota, period, counts[0], time.Duration(counts[1]) * unit, counts[2]})
	}
	return all
}}

// AnonymousMemory is Memory with only the usage that no file backs. The kernel drops the page cache before it kills.
func AnonymousMemory(proc procfs.Proc) (*model.ContainerMemory, error) {
	return flatten(anonymousMemory.of(proc))
}

var anonymousMemory = query[result[*model.ContainerMemory]]{"memory", func(g group) (found result[*model.ContainerMemory]) {
	owner, memory := g.lowestMemoryLimit()
	if memory == nil {
		return found
	}
	keys := []string{"anon", "shmem"}
	if g.isV1() {
		keys = []string{"total_rss", "total_shmem"}
	}
	counts, err := owner.counters("memory.stat", keys...)
	found.err = err
	if err == nil {
		found.value = &model.ContainerMemory{Limit: memory.Limit, Usage: counts[0] + counts[1]}
	}
	return found
}}

// result is the answer of a query that can fail in a group that was found.
type result[T any] struct {
	value T
	err   error
}

func flatten[T any](r result[T], err error) (T, error) {
	if err != nil {
		return r.value, err
	}
	return r.value, r.err
}

// counters returns the values of some keys in a file such as cpu.stat.
func (g group) counters(file string, keys ...string) ([]int64, error) {
	all, values := parseCounters(g.start(file, maxStatBytes)), make([]int64, len(keys))
	for i, key := range keys {
		var found bool
		values[i], found = all[key]
		if !found {
			return nil, fmt.Errorf("%s of the cgroup %s has no %s; see that it can be read", file, g.Path, key)
		}
	}
	return values, nil
}

// parseCounters reads lines of a key and a count. It skips any other line, and a last one that may have been cut.
func parseCounters(text string) map[string]int64 {
	counters := map[string]int64{}
	for line := range strings.Lines(text) {
		line, whole := strings.CutSuffix(line, "\n")
		key, digits, _ := strings.Cut(line, " ")
		if count, err := strconv.ParseUint(digits, 10, 63); err == nil && whole {
			counters[key] = int64(count)
		}
	}
	return counters
}
