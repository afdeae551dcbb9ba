package triage

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/prometheus/procfs"

	"github.com/jvmtap/jvmtap/internal/jvm/cgroup"
	"github.com/jvmtap/jvmtap/internal/model"
)

// CPU throttling is an alarm, or is listed, when the quota runs out in this share of the watch's cgroup periods.
const throttledAlarm, throttledNote = 0.25, 0.01

// Reading is a snapshot of the kernel's counters for the process and its cgroups.
type Reading struct {
	Time        time.Time
	Stopped     bool
	Throttlings []cgroup.Throttling
	// Container has the memory that no file backs. It is nil without a limit.
	Container                             *model.ContainerMemory
	StateErr, ThrottlingErr, ContainerErr error
}

// Read takes a reading now.
func Read(proc procfs.Proc) Reading {
	r := Reading{Time: time.Now()}
	stat, err := proc.Stat()
	r.Stopped, r.StateErr = stat.State == "T" || stat.State == "t", err
	r.Throttlings, r.ThrottlingErr = cgroup.Throttlings(proc)
	r.Container, r.ContainerErr = cgroup.AnonymousMemory(proc)
	return r
}

func (r *Reading) err() error { return cmp.Or(r.StateErr, r.ThrottlingErr, r.ContainerErr) }

type process struct{ first, last *Reading }

// AddReading adds a reading. One that fails, as when the JVM exits, does not replace one that did not.
func (w *Watch) AddReading(reading Reading) {
	w.mu.Lock()
	defer w.mu.Unlock()
	p := &w.process
	p.first = cmp.Or(p.first, &reading)
	if p.last == nil || reading.err() == nil || p.last.err() != nil {
		p.last = &reading
	}
}

var errNoReading = errors.New("the process ended before it could be read")

func judgeStopped(w *Watch) (*Finding, error) {
	last := w.process.last
	if last == nil {
		return nil, errNoReading
	}
	if !last.Stopped {
		return nil, last.StateErr
	}
	return atLevel(1, "the process is stopped, by a signal or a debugger", fmt.Sprint("sudo kill -CONT ", w.subject.Resource.PID)), nil
}

func judgeThrottling(w *Watch) (*Finding, error) {
	first, last := w.process.first, w.process.last
	if last == nil {
		return nil, errNoReading
	}
	if err := cmp.Or(first.ThrottlingErr, last.ThrottlingErr); err != nil {
		return nil, err
	}
	var worst *Finding
	var unknown error
	for _, now := range last.Throttlings {
		i := slices.IndexFunc(first.Throttlings, func(t cgroup.Throttling) bool { return t.Group == now.Group })
		if i < 0 || first == last {
			unknown = fmt.Errorf("the quota of %s was read only once; run it again", now.Group)
			continue
		}
		// The kernel counts only the periods in which the group ran, and in an idle one a single hit would be a large share of those.
		before, periods := first.Throttlings[i], max(int64(last.Time.Sub(first.Time)/now.Period), 1)
		throttled := min(now.Periods-before.Periods, periods)
		share := ratio(throttled, periods)
		if share < throttledNote || worst != nil && share <= worst.lost {
			continue
		}
		worst = atLevel(share/throttledAlarm, fmt.Sprintf("the container's CPU quota stopped it in %s of the periods", percent(share)), w.command("top"))
		worst.lost, worst.Evidence = share, []string{
			fmt.Sprintf("%d of %d periods of %s, with %s of waiting over all CPUs", throttled, periods, span(now.Period), span(now.Waited-before.Waited)),
			fmt.Sprintf("the cgroup %s may use %.2f cores, and the JVM used %.2f", now.Group, now.Quota.Seconds()/now.Period.Seconds(), w.cores()),
		}
	}
	return worst, unknown
}
