package observed

import (
	"cmp"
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
	// atOnceFactor is the multiple of the budget at which probes are detached after one measurement, not two.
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
	// over says that the probes cost too much in it, and were left attached.
	over bool
}

// limits says what the probes may have cost since the last measurement, and from what cost they are detached at once.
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

// charged is what a probe has cost in one measurement.
type charged struct {
	*Probe
	cost time.Duration
}

// excess returns the probes that must go, if all together are to keep to the budget. The costliest go first, and one that has a
// stand-in counts double. allowed turns a share of the JVM's CPU time into a cost.
func excess(probes []charged, share float64, allowed func(share float64) time.Duration) (over []charged, total time.Duration) {
	rank := func(p charged) time.Duration {
		if p.options.StandIn != nil {
			return 2 * p.cost
		}
		return p.cost
	}
	slices.SortStableFunc(probes, func(a, b charged) int { return cmp.Compare(rank(a), rank(b)) })
	var kept time.Duration
	for _, p := range probes {
		if total += p.cost; kept+p.cost > allowed(share) || p.cost > allowed(share-p.options.Leaves) {
			over = append(over, p)
		} else {
			kept += p.cost
		}
	}
	return over, total
}

// EnforceBudget detaches probes when they have cost too much in two measurements in a row, which lets a burst at start-up
// pass, and attaches again those that have waited long enough. It returns a record of each change.
func (j *JVM) EnforceBudget(now time.Time) []model.Log {
	previous, cpu, share := j.budget, CPUTime(j.Resource.PID), j.host.options.ProbeBudget
	if gone := cpu < previous.cpu; gone || share == 0 || now.Sub(previous.checked) < minPeriod {
		return nil
	}
	j.budget.checked = now
	used, elapsed := cpu-previous.cpu, now.Sub(previous.measured)
	allowed, atOnce := previous.limits(share, used, now)
	// Probes run on the JVM's own time, so those of an idle JVM are not measured. Their hits count in the next measurement.
	if used <= allowed && elapsed < maxPeriod && !previous.over && len(j.ShedProbes()) == 0 {
		return nil
	}
	j.budget.measured, j.budget.cpu = now, cpu
	costs := hitCosts(j.probes)
	var attached []charged
	for _, p := range j.probes {
		if p.attached {
			attached = append(attached, charged{p, p.charge(costs)})
		}
	}
	over, total := excess(attached, share, func(share float64) time.Duration {
		allowed, _ := previous.limits(share, used, now)
		return allowed
	})
	var logs []model.Log
	if j.budget.over = len(over) > 0; previous.over || total >= atOnce {
		j.budget.over = false
		for _, p := range over {
			logs = append(logs, j.shed(p.Probe, now, costs, fmt.Sprintf("cost %.1f%% of the JVM's CPU time", 100*p.cost.Seconds()/max(used, p.cost).Seconds())))
		}
	}
	for _, p := range j.probes {
		if p.attached && p.lacksItsNeed() {
			logs = append(logs, j.shed(p, now, costs, "needs "+p.options.Needs.Name))
		} else if !p.attached && now.After(p.retry) && !p.lacksItsNeed() && j.restore(p, now) {
			logs = append(logs, p.log(now, "jvmtap.probe.restored", model.Info, "The "+p.Name+" probe is attached again"))
		}
	}
	return logs
}

func (j *JVM) shed(p *Probe, now time.Time, costs map[probesite.Site]time.Duration, cause string) model.Log {
	wait := min(firstRetry<<min(p.sheds, 10), lastRetry)
	p.sheds, p.retry = p.sheds+1, now.Add(wait)
	if p.options.BeforeShed != nil {
		p.options.BeforeShed()
	}
	advice := "; disable it, or raise "
	if p.options.StandIn != nil {
		advice = "; samples estimate what it measured. For exact figures, raise "
		p.options.StandIn(true, p.last.ID())
	}
	message := fmt.Sprintf("The %s probe %s, and is detached for %s%s%s", p.Name, cause, wait, advice, cmp.Or(j.host.options.BudgetName, "probe_budget"))
	j.Logger.Warn(message, zap.Error(p.detach()))
	p.charge(costs) // The hits up to the detachment do not count against the next attachment.
	return p.log(now, "jvmtap.probe.shed", model.Warning, message)
}

func (j *JVM) restore(p *Probe, now time.Time) bool {
	p.retry = now.Add(firstRetry)
	if err := j.attach(p); err != nil {
		j.Logger.Debug("A probe cannot be attached again, and is tried later", zap.String("probe", p.Name), zap.Error(err))
		return false
	}
	if p.options.StandIn != nil {
		p.options.StandIn(false, p.last.ID())
	}
	return true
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
