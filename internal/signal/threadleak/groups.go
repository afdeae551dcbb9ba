package threadleak

import (
	"cmp"
	"fmt"
	"regexp"

	"github.com/jvmtap/jvmtap/hotspot"
	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/internal/model"
)

// A group is large enough for a leak with this many executors, or this many threads that are in no pool. The workers of a
// few pools never are, since a pool may grow to its size.
const leakExecutors, leakThreads = 100, 500

// group is the threads whose names differ only in their numbers.
type group struct {
	name string
	// ids holds each one's Thread.threadId().
	ids   []int64
	pools map[oops.Object]bool
	// unpooled counts those that work for no pool.
	unpooled int
}

// level is the group's size as a share of a leak's.
func (g group) level() float64 {
	return max(float64(len(g.pools))/leakExecutors, float64(g.unpooled)/leakThreads)
}

func (g group) leaksExecutors() bool { return len(g.pools)*leakThreads > g.unpooled*leakExecutors }

var number = regexp.MustCompile(`\d+`)

// groupName replaces every number, since each leaked executor has one of its own, as in pool-7-thread-1.
func groupName(thread string) string {
	const maxLength = 256
	if thread == "" {
		return "*"
	}
	return number.ReplaceAllLiteralString(model.ThreadPool(fmt.Sprintf("%.*s", maxLength, thread)), "*")
}

func liveThreads(vm *hotspot.VM) (int, error) {
	if count, err := vm.PerfCounter("java.threads.live"); err == nil {
		return int(count), nil
	}
	threads, err := vm.JavaThreads.List()
	return len(threads), err
}

// findSuspect returns the group that is most like a leak. It leaves out threads that end or move while they are read.
func findSuspect(vm *hotspot.VM) (group, error) {
	threads, err := vm.JavaThreads.List()
	if err != nil {
		return group{}, err
	}
	groups, pools, suspect := map[string]*group{}, vm.NewExecutors().PoolOf(threads), &group{}
	for _, thread := range threads {
		info, infoErr := vm.JavaThreads.Info(thread)
		name, nameErr := vm.JavaThreads.Name(thread, vm.JavaThreads.TID(thread))
		pool, known := pools[thread]
		if cmp.Or(infoErr, nameErr) != nil || !known || info.Hidden {
			continue
		}
		name = groupName(name)
		g := groups[name]
		if g == nil {
			g = &group{name: name, pools: map[oops.Object]bool{}}
			groups[name] = g
		}
		g.ids = append(g.ids, info.JavaID)
		if pool == 0 {
			g.unpooled++
		} else {
			g.pools[pool] = true
		}
		if g.level() > suspect.level() {
			suspect = g
		}
	}
	return *suspect, nil
}
