package events

import (
	"errors"
	"sync"
	"time"

	"github.com/jvmtap/jvmtap/hotspot"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
)

// figures are the totals of one event. Only safepoints have a sync time.
type figures struct {
	count          int64
	duration, sync time.Duration
}

// counterNames are the JVM's performance counters that add up to an event's figures.
type counterNames struct{ count, duration, sync []string }

// counters lists the events that the JVM counts itself.
var counters = map[model.EventName]counterNames{
	model.Safepoint:  {count: []string{"sun.rt.safepoints"}, duration: []string{"sun.rt.safepointTime"}, sync: []string{"sun.rt.safepointSyncTime"}},
	model.ClassInit:  {count: []string{"sun.cls.initializedClasses"}, duration: []string{"sun.cls.classInitTime"}},
	model.Compile:    {count: []string{"sun.ci.totalCompiles", "sun.ci.totalBailouts", "sun.ci.totalInvalidates"}, duration: []string{"java.ci.totalTime"}},
	model.ClassLoad:  {count: []string{"java.cls.loadedClasses", "java.cls.sharedLoadedClasses"}},
	model.ThreadLife: {count: []string{"java.threads.started"}},
}

func (names counterNames) read(vm *hotspot.VM) (figures, error) {
	var errs []error
	sum := func(names ...string) (total int64) {
		for _, name := range names {
			value, err := vm.PerfCounter(name)
			total, errs = total+value, append(errs, err)
		}
		return total
	}
	tick := float64(time.Second) / float64(max(sum("sun.os.hrt.frequency"), 1))
	f := figures{sum(names.count...), time.Duration(tick * float64(sum(names.duration...))), time.Duration(tick * float64(sum(names.sync...)))}
	// The release that dropped this flag also took the sync time out of the safepoint time.
	if _, includesSync := vm.Flags["PrintSafepointStatistics"]; !includesSync {
		f.duration += f.sync
	}
	return f, errors.Join(errs...)
}

// counted accumulates the JVM's own performance counters of an event while its probe is sampled or detached. It is safe
// for concurrent use.
type counted struct {
	read func() (figures, error)

	mu     sync.Mutex
	active bool
	// last is the most recent reading included in total.
	last, total figures
}

// newCounted returns nil if the JVM keeps no counters of the event.
func newCounted(vm *hotspot.VM, event model.EventName) *counted {
	names, known := counters[event]
	if !known {
		return nil
	}
	c := &counted{read: func() (figures, error) { return names.read(vm) }}
	_, err := c.read()
	if err != nil {
		return nil
	}
	return c
}

// enter records a change of the probe's phase. It is passed as ProbeOptions.OnPhase.
func (c *counted) enter(phase observed.Phase) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if active := phase != observed.Continuous; active != c.active {
		c.update()
		c.active = active
	}
}

// sum returns the totals for the time in which the probe was not attached continuously.
func (c *counted) sum() figures {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.active {
		c.update()
	}
	return c.total
}

func (c *counted) update() {
	now, err := c.read()
	if err != nil {
		return
	}
	if c.active {
		c.total.count += max(now.count-c.last.count, 0)
		c.total.duration += max(now.duration-c.last.duration, 0)
		c.total.sync += max(now.sync-c.last.sync, 0)
	}
	c.last = now
}
