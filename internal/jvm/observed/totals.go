package observed

import (
	"slices"
	"time"

	"github.com/jvmtap/jvmtap/unwinder"
)

// Phase says how a probe is attached at present, and so how its hits are counted.
type Phase uint8

// The phases. A probe that is sampled goes back and forth between Window and Gap.
const (
	// Continuous is the usual phase, in which every hit is seen.
	Continuous Phase = iota
	// Window is a short period in which a sampled probe counts hits. They are scaled up to cover the gap before it.
	Window
	// Gap is the time between windows. The probe is attached at its edges, but those hits are left out of the totals.
	Gap
	// Detached is a period without the probe, for which nothing is estimated.
	Detached
)

// Totals are a probe's counts and durations since it was first attached, with one entry for each site.
type Totals struct {
	// Exact is what was counted while the probe was continuous, and InWindows what was counted in its windows.
	Exact, InWindows []unwinder.Totals
	// Estimated is Exact, plus each window's counts scaled up to the time since the previous window.
	Estimated []unwinder.Totals
	// Hits counts every hit, those at the edges of gaps included, up to the same moment.
	Hits int64
	// Windows is the number of windows that have ended.
	Windows int
	// Observed is the time for which the probe was continuous or in a window.
	Observed time.Duration
	// Scale is the last window's factor, or 1 while the probe is continuous.
	Scale float64
}

// account turns the kernel's counters into Totals, as a probe passes through its phases.
type account struct {
	Totals
	phase Phase
	// since is when the phase began, and atStart holds the kernel's counters at that time. The estimate extends up to
	// covered.
	since, covered time.Time
	atStart        []unwinder.Totals
	// lastWindow is what the last window counted, and lastLength how long it took.
	lastWindow []unwinder.Totals
	lastLength time.Duration
}

func newAccount(sites int, now time.Time) account {
	each := func() []unwinder.Totals { return make([]unwinder.Totals, sites) }
	return account{
		Totals: Totals{Exact: each(), InWindows: each(), Estimated: each(), Scale: 1},
		since:  now, covered: now, atStart: each(), lastWindow: each(),
	}
}

// enter ends the current phase and starts the next, given the kernel's counters at this moment.
func (a *account) enter(phase Phase, now time.Time, kernel []unwinder.Totals) {
	length := max(now.Sub(a.since), 1)
	switch a.phase {
	case Continuous:
		for i := range kernel {
			counted := kernel[i].Minus(a.atStart[i])
			a.Exact[i], a.Estimated[i] = a.Exact[i].Plus(counted), a.Estimated[i].Plus(counted)
		}
		a.Observed, a.covered = a.Observed+length, now
	case Window:
		a.Scale = float64(now.Sub(a.covered)) / float64(length)
		for i := range kernel {
			counted := kernel[i].Minus(a.atStart[i])
			a.lastWindow[i], a.InWindows[i], a.Estimated[i] = counted, a.InWindows[i].Plus(counted), a.Estimated[i].Plus(counted.Times(a.Scale))
		}
		a.Windows, a.Observed, a.covered, a.lastLength = a.Windows+1, a.Observed+length, now, length
	case Detached:
		a.covered = now
	}
	for i := range kernel {
		a.Hits += kernel[i].Hits - a.atStart[i].Hits
	}
	if phase == Continuous {
		a.Scale = 1
	}
	a.phase, a.since, a.atStart = phase, now, kernel
}

func (t Totals) clone() Totals {
	t.Exact, t.InWindows, t.Estimated = slices.Clone(t.Exact), slices.Clone(t.InWindows), slices.Clone(t.Estimated)
	return t
}

func (p *Probe) enter(phase Phase) {
	if p.options.OnPhase != nil {
		p.options.OnPhase(phase)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.account.enter(phase, time.Now(), p.read())
}

// Phase returns the probe's present phase.
func (p *Probe) Phase() Phase {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.account.phase
}

// Scale returns the factor by which to multiply an event that the probe sees now.
func (p *Probe) Scale() float64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.account.Scale
}

// HasBeenSampled reports whether any window has ended.
func (p *Probe) HasBeenSampled() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.account.Windows > 0
}

// Totals returns the probe's counts: up to now if it is continuous, and else up to the end of its last window. It works
// after the JVM's Close too.
func (p *Probe) Totals() Totals {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.account.phase == Continuous {
		p.account.enter(Continuous, time.Now(), p.read())
	}
	return p.account.clone()
}

// windowRate returns what the hits of the last window cost, as a share of a core.
func (p *Probe) windowRate(costs hitCosts) float64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	var cost time.Duration
	for i, counted := range p.account.lastWindow {
		cost += time.Duration(counted.Hits) * costs[p.sites[i].At]
	}
	return float64(cost) / float64(p.account.lastLength)
}

// Sums are a probe's Totals, added up over its sites.
type Sums struct{ Exact, InWindows unwinder.Totals }

// Sum adds up the sites.
func (t Totals) Sum() (sums Sums) {
	for i := range t.Exact {
		sums = Sums{sums.Exact.Plus(t.Exact[i]), sums.InWindows.Plus(t.InWindows[i])}
	}
	return sums
}

// Minus returns what was counted since an earlier reading.
func (s Sums) Minus(earlier Sums) Sums {
	return Sums{s.Exact.Minus(earlier.Exact), s.InWindows.Minus(earlier.InWindows)}
}
