package observed

import (
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sys/unix"

	"github.com/jvmtap/jvmtap/internal/elf/probesite"
	"github.com/jvmtap/jvmtap/internal/model"
)

// What a hit costs in a busy server: docs/performance.md says where these come from. An instruction traps once,
// and our program then runs for each site on it.
const (
	emulatedTrap = 800 * time.Nanosecond
	steppedTrap  = 8800 * time.Nanosecond
	programRun   = 1200 * time.Nanosecond
)

const (
	// minCoreShare is a share of one core that is allowed whatever the JVM uses, or an idle JVM could have no probes.
	minCoreShare = 0.002
	// atOnceFactor is the multiple of the budget at which a probe is detached after one measurement, not two.
	atOnceFactor = 10
	// minPeriod keeps two checks in quick succession from taking a few hits for a high rate.
	minPeriod = 500 * time.Millisecond
	// maxPeriod bounds the time between two measurements, and so the cost that an idle JVM is allowed in one.
	maxPeriod  = time.Minute
	firstRetry = time.Minute
	lastRetry  = time.Hour
)

// budget is when EnforceBudget last ran. Each run is a check, and a check that reads the probes' hits is a measurement.
type budget struct {
	checked, measured time.Time
	// cpu is the JVM's CPU time at the last measurement.
	cpu time.Duration
}

// limits says what a probe may have cost since the last measurement, and from what cost it is detached at once.
// The time up to the last check, in which the JVM was idle, is not multiplied for that.
func (b budget) limits(share float64, used time.Duration, now time.Time) (allowed, atOnce time.Duration) {
	idle, recent := minCoreShare*float64(b.checked.Sub(b.measured)), minCoreShare*float64(now.Sub(b.checked))
	share *= float64(used)
	return time.Duration(max(share, idle+recent)), time.Duration(idle + atOnceFactor*max(share, recent))
}

// CPUTime returns the CPU time of a process's threads, or 0 if it is gone. PID 0 is our own process.
func CPUTime(pid model.PID) time.Duration {
	const schedulerClock = 2 // as clock_getcpuclockid makes it
	var cpu unix.Timespec
	_ = unix.ClockGettime(^int32(pid)<<3|schedulerClock, &cpu)
	return time.Duration(cpu.Nano())
}

// hitCosts returns what a hit costs each attached site, by its instruction. The sites on one instruction divide its trap.
func hitCosts(probes []*Probe) map[probesite.Site]time.Duration {
	sharers := map[probesite.Site]int{}
	for _, p := range probes {
		for _, site := range p.sites {
			if p.attached {
				sharers[site.At]++
			}
		}
	}
	costs := make(map[probesite.Site]time.Duration, len(sharers))
	for at, count := range sharers {
		trap := steppedTrap
		if at.Emulated {
			trap = emulatedTrap
		}
		costs[at] = programRun + trap/time.Duration(count)
	}
	return costs
}

// charge returns the cost of the hits since its last call.
func (p *Probe) charge(costs map[probesite.Site]time.Duration) (cost time.Duration) {
	for i, site := range p.sites {
		hits := p.Totals(i).Hits
		cost += time.Duration(hits-p.charged[i]) * costs[site.At]
		p.charged[i] = hits
	}
	return cost
}

// EnforceBudget detaches each probe that has cost more than its share in two measurements in a row, which lets a
// burst at start-up pass, and attaches again those that have waited long enough. It returns a record of each change.
func (j *JVM) EnforceBudget(now time.Time) []model.Log {
	previous, cpu := j.budget, CPUTime(j.Resource.PID)
	if gone := cpu < previous.cpu; gone || now.Sub(previous.checked) < minPeriod {
		return nil
	}
	j.budget.checked = now
	used, elapsed := cpu-previous.cpu, now.Sub(previous.measured)
	allowed, atOnce := previous.limits(j.host.options.ProbeBudget, used, now)
	// Probes run on the JVM's own time, so those of an idle JVM are not measured. Their hits count in the next measurement.
	if used <= allowed && elapsed < maxPeriod && !slices.ContainsFunc(j.probes, func(p *Probe) bool { return p.over || !p.attached }) {
		return nil
	}
	j.budget.measured, j.budget.cpu = now, cpu
	var logs []model.Log
	costs := hitCosts(j.probes)
	for _, p := range j.probes {
		if !p.attached {
			if !now.After(p.retry) || p.lacksItsNeed() {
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
		cost, wasOver := p.charge(costs), p.over
		p.over = j.host.options.ProbeBudget > 0 && cost > allowed
		tooCostly := p.over && (wasOver || cost >= atOnce)
		if !tooCostly && !p.lacksItsNeed() {
			continue
		}
		wait := min(firstRetry<<min(p.sheds, 10), lastRetry)
		p.sheds, p.over, p.retry = p.sheds+1, false, now.Add(wait)
		message := fmt.Sprintf("The %s probe cost %.1f%% of the JVM's CPU time, and is detached for %s; disable it, or raise probe_budget",
			p.Name, 100*cost.Seconds()/max(used, cost).Seconds(), wait)
		if !tooCostly {
			message = fmt.Sprintf("The %s probe is detached along with %s, which it needs", p.Name, p.options.Needs.Name)
		}
		if p.options.BeforeShed != nil {
			p.options.BeforeShed()
		}
		j.Logger.Warn(message, zap.Error(p.detach()))
		p.charge(costs) // The hits up to the detachment do not count against the next attachment.
		logs = append(logs, p.log(now, "jvmtap.probe.shed", model.Warning, message))
	}
	return logs
}

func (p *Probe) lacksItsNeed() bool { return p.options.Needs != nil && !p.options.Needs.attached }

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
