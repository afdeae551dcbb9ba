package observed

import (
	"cmp"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/jvmtap/jvmtap/internal/model"
)

const (
	// minCoreShare is the share of one core that probes may always use. Without it an idle JVM could have no probes.
	minCoreShare = 0.002
	// maxCredit is how much unused budget a JVM can save, to allow a burst of probe hits such as at start-up.
	maxCredit = 50 * time.Millisecond
	// sampledShare is the fraction of the budget that is divided among the sampled probes, if there are any.
	sampledShare = 0.5
	// A probe that cannot be sampled learns nothing in a moment. So it has a larger credit, which is paid for while it is
	// detached. It is tried again after firstRetry, and then twice as late each time.
	unsampledCredit = 400 * time.Millisecond
	firstRetry      = time.Minute
	lastRetry       = time.Hour
)

// usage is a reading of the clock and of the JVM's CPU time.
type usage struct {
	at  time.Time
	cpu time.Duration
}

// allowance returns the CPU time that probes may cost between two readings, given their share of the JVM's.
func allowance(share float64, from, to usage) time.Duration {
	return time.Duration(max(share*float64(to.cpu-from.cpu), minCoreShare*float64(to.at.Sub(from.at))))
}

// budget tracks the cost of the continuously attached probes. Each sampled group tracks its own.
type budget struct {
	checked usage
	credit  credit
	// sampled counts the groups that are being sampled.
	sampled atomic.Int32
}

// credit is the cost that probes have had beyond their allowance.
type credit struct{ spent time.Duration }

// settle books a cost against an allowance, and reports whether the credit's limit is passed.
func (c *credit) settle(cost, allowed, limit time.Duration) (exhausted bool) {
	c.spent = max(c.spent+cost-allowed, 0)
	exhausted = c.spent > limit
	c.spent = min(c.spent, limit)
	return exhausted
}

// group is a set of probes that are attached and detached together.
type group struct {
	name   string
	probes []*Probe
	// cost is what its hits cost between the last two checks.
	cost time.Duration
	// sampler is set while the group is sampled, and retry while it is detached.
	sampler *sampler
	retry   time.Time
	retries int
	// credit is for a group that needs every hit.
	credit credit
}

func (g *group) continuous() bool { return g.sampler == nil && g.retry.IsZero() }

// costliest returns the groups to sample: the costliest, and then others until the rest cost no more than allowed.
func costliest(groups []*group, allowed time.Duration) []*group {
	slices.SortStableFunc(groups, func(a, b *group) int { return cmp.Compare(a.cost, b.cost) })
	var kept time.Duration
	for i, g := range groups {
		kept += g.cost
		if kept > allowed || i == len(groups)-1 {
			return groups[i:]
		}
	}
	return nil
}

// EnforceBudget keeps the probes' cost within the budget. Once the saved credit is used up, it switches the most
// expensive probes to sampling: they are attached only for short windows. It returns a log record for each change since
// the last call.
func (j *JVM) EnforceBudget(now time.Time) []model.Log {
	share, from, to := j.host.options.ProbeBudget, j.budget.checked, usage{now, CPUTime(j.Resource.PID)}
	if gone := to.cpu < from.cpu; gone || share == 0 {
		return nil
	}
	j.budget.checked = to
	logs := j.restore(now)
	var groups []*group
	var probes []*Probe
	for _, g := range j.groups {
		if g.continuous() {
			groups, probes = append(groups, g), append(probes, g.probes...)
		}
	}
	const cause = "costs more than the budget allows"
	allowed, costs := allowance(share, from, to), hitCostsOf(probes)
	unsampled := time.Duration((1 - sampledShare) * float64(allowed))
	if j.budget.sampled.Load() > 0 {
		allowed = unsampled
	}
	var total time.Duration
	var canBeSampled []*group
	for _, g := range groups {
		g.cost = costs.charge(g.probes)
		if !g.probes[0].options.NeedsEveryHit {
			total, canBeSampled = total+g.cost, append(canBeSampled, g)
		} else if g.credit.settle(g.cost, unsampled, unsampledCredit) {
			logs = append(logs, j.detach(g, now, cause)...)
		}
	}
	if j.budget.credit.settle(total, allowed, maxCredit) {
		for _, g := range costliest(canBeSampled, unsampled) {
			g.sampler = j.startSampler(g.probes)
			logs = append(logs, j.announce(g, now, true, cause+", and is now attached only for random parts of the time. Its totals are scaled up. For exact figures")...)
		}
	}
	for _, g := range groups {
		if g.continuous() && g.lacksItsNeed() {
			logs = append(logs, j.detach(g, now, "needs "+g.probes[0].options.Needs.Name)...)
		}
	}
	return logs
}

func (j *JVM) detach(g *group, now time.Time, cause string) []model.Log {
	wait := min(firstRetry<<min(g.retries, 10), lastRetry)
	g.retries, g.retry, g.credit = g.retries+1, now.Add(wait), credit{}
	for _, p := range g.probes {
		p.enter(Detached)
	}
	j.noteFailure(inParallel(g.probes, (*Probe).detach))
	hitCostsOf(g.probes).charge(g.probes) // These hits do not count against the next attachment.
	return j.announce(g, now, false, fmt.Sprintf("%s, and is detached for %s. To keep it", cause, wait))
}

func (j *JVM) announce(g *group, now time.Time, sampled bool, what string) (logs []model.Log) {
	for _, p := range g.probes {
		message := fmt.Sprintf("The %s probe %s, raise %s", p.Name, what, cmp.Or(j.host.options.BudgetName, "probe_budget"))
		if sampled {
			j.Logger.Info(message)
		} else {
			// Unlike sampling, this leaves a gap in the data.
			j.Logger.Warn(message)
		}
		log := p.log(now, "jvmtap.probe.shed", model.Warning, message)
		log.Attributes = append(log.Attributes, model.Bool("jvmtap.probe.sampled", sampled))
		logs = append(logs, log)
	}
	return logs
}

// restore returns groups to continuous operation: those whose sampler has ended, and those that are due for a retry.
func (j *JVM) restore(now time.Time) (logs []model.Log) {
	for _, g := range j.groups {
		switch {
		case g.sampler != nil && g.sampler.ended():
			g.sampler = nil
			if g.probes[0].Phase() != Continuous {
				g.retry = now.Add(firstRetry) // The sampler has failed.
				continue
			}
		case !g.retry.IsZero() && now.After(g.retry) && !g.lacksItsNeed():
			err := inParallel(g.probes, (*Probe).attach)
			if err != nil {
				j.noteFailure(err)
				g.retry = now.Add(firstRetry)
				continue
			}
			g.retry = time.Time{}
			for _, p := range g.probes {
				p.enter(Continuous)
			}
		default:
			continue
		}
		for _, p := range g.probes {
			logs = append(logs, p.log(now, "jvmtap.probe.restored", model.Info, "The "+p.Name+" probe is attached all the time again"))
		}
	}
	return logs
}

func (j *JVM) noteFailure(err error) {
	if err != nil {
		j.Logger.Debug("A probe cannot be attached or detached; it is tried again later", zap.Error(err))
	}
}

func (g *group) lacksItsNeed() bool {
	needs := g.probes[0].options.Needs
	return needs != nil && needs.Phase() != Continuous
}

func (p *Probe) log(now time.Time, name string, severity model.Severity, message string) model.Log {
	return model.Log{Name: name, Time: now, Severity: severity, Message: message, Attributes: []model.Attribute{model.Text("jvmtap.probe.name", p.Name)}}
}

// ShedProbes names the probes that are sampled or detached because they exceeded the budget.
func (j *JVM) ShedProbes() []string {
	var names []string
	for _, g := range j.groups {
		for _, p := range g.probes {
			if !g.continuous() {
				names = append(names, p.Name)
			}
		}
	}
	return names
}

// SeesEveryHit reports whether the probe of this name is attached, and neither sampled nor detached.
func (j *JVM) SeesEveryHit(name string) bool {
	return slices.ContainsFunc(j.groups, func(g *group) bool {
		return g.continuous() && slices.ContainsFunc(g.probes, func(p *Probe) bool { return p.Name == name })
	})
}
