package observed

import (
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sys/unix"

	"github.com/jvmtap/jvmtap/internal/model"
)

// What a hit costs in a busy server, our program included: docs/performance.md says where these come from.
const (
	emulatedHit = 2 * time.Microsecond
	steppedHit  = 10 * time.Microsecond
)

const (
	// negligible is a share of one core that is allowed whatever the JVM uses, or an idle JVM could have no probes.
	negligible = 0.002
	// flagrant is the multiple of the budget at which a probe gets no second look.
	flagrant = 10
	// shortestLook keeps two checks in quick succession from taking a few hits for a high rate.
	shortestLook = 500 * time.Millisecond
	// longestLook bounds the allowance that an idle JVM saves up.
	longestLook = time.Minute
	firstRetry  = time.Minute
	lastRetry   = time.Hour
)

type budget struct {
	checked time.Time
	// looked and cpu are from the last check that read the probes' hits.
	looked time.Time
	cpu    time.Duration
}

// limits says what a probe may have cost since the last look, and from what cost it is shed at once. The
// checks that were skipped add only what an idle JVM is allowed.
func (b budget) limits(share float64, used time.Duration, now time.Time) (allowed, atOnce time.Duration) {
	rested, recent := negligible*float64(b.checked.Sub(b.looked)), negligible*float64(now.Sub(b.checked))
	share *= float64(used)
	return time.Duration(max(share, rested+recent)), time.Duration(rested + flagrant*max(share, recent))
}

// CPUTime returns the CPU time of a process's threads, or 0 if it is gone. PID 0 is our own process.
func CPUTime(pid model.PID) time.Duration {
	const schedulerClock = 2 // as clock_getcpuclockid makes it
	var cpu unix.Timespec
	_ = unix.ClockGettime(^int32(pid)<<3|schedulerClock, &cpu)
	return time.Duration(cpu.Nano())
}

func (p *Probe) cost() time.Duration {
	var cost time.Duration
	for i, site := range p.sites {
		if hits := time.Duration(p.Totals(i).Hits); site.At.Emulated {
			cost += hits * emulatedHit
		} else {
			cost += hits * steppedHit
		}
	}
	return cost
}

// EnforceBudget detaches each probe that has cost more than its share twice running, which lets a burst at
// start-up pass, and attaches again those that have waited long enough. It returns a record of each change.
func (j *JVM) EnforceBudget(now time.Time) []model.Log {
	previous, cpu := j.budget, CPUTime(j.Resource.PID)
	if gone := cpu < previous.cpu; gone || now.Sub(previous.checked) < shortestLook {
		return nil
	}
	j.budget.checked = now
	used, elapsed := cpu-previous.cpu, now.Sub(previous.looked)
	allowed, atOnce := previous.limits(j.host.options.ProbeBudget, used, now)
	// Probes run on the JVM's own time, so those of an idle JVM need no look. Their hits count in the next one.
	if used <= allowed && elapsed < longestLook && !slices.ContainsFunc(j.probes, func(p *Probe) bool { return p.over || !p.attached }) {
		return nil
	}
	j.budget.looked, j.budget.cpu = now, cpu
	var logs []model.Log
	for _, p := range j.probes {
		if !p.attached {
			if !now.After(p.retry) {
				continue
			}
			p.retry = now.Add(firstRetry)
			if err := j.attach(p); err != nil {
				j.Logger.Debug("A probe cannot be attached again, and is tried later", zap.String("probe", p.Name), zap.Error(err))
			} else {
				logs = append(logs, p.log(now, "jvmtap.probe.restored", model.Info, "The "+p.Name+" probe is attached again"))
			}
			continue
		}
		cost, wasOver := p.cost()-p.charged, p.over
		p.charged += cost
		p.over = j.host.options.ProbeBudget > 0 && cost > allowed
		if !p.over || !wasOver && cost < atOnce {
			continue
		}
		wait := min(firstRetry<<min(p.Sheds, 10), lastRetry)
		p.Sheds, p.over, p.retry = p.Sheds+1, false, now.Add(wait)
		message := fmt.Sprintf("The %s probe cost %.1f%% of the JVM's CPU time, and is detached for %s; disable it, or raise probe_budget",
			p.Name, 100*cost.Seconds()/max(used, cost).Seconds(), wait)
		j.Logger.Warn(message, zap.Error(p.detach()))
		p.charged = p.cost()
		logs = append(logs, p.log(now, "jvmtap.probe.shed", model.Warning, message))
	}
	return logs
}

func (p *Probe) log(now time.Time, name string, severity model.Severity, message string) model.Log {
	return model.Log{Name: name, Time: now, Severity: severity, Message: message, Attributes: []model.Attribute{model.Text("jvmtap.probe.name", p.Name)}}
}

// ShedProbes names the probes that the budget has detached.
func (j *JVM) ShedProbes() []string {
	var names []string
	for _, p := range j.probes {
		if !p.attached {
			names = append(names, p.Name)
		}
	}
	return names
}
