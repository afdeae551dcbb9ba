package observed

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jvmtap/jvmtap/internal/elf/probesite"
	"github.com/jvmtap/jvmtap/unwinder"
)

const ms = time.Millisecond

func TestAllowance(t *testing.T) {
	from := usage{at: time.Now()}
	assert.Equal(t, 20*ms, allowance(0.01, from, usage{from.at.Add(time.Second), 2 * time.Second}), "a busy JVM has its share")
	assert.Equal(t, 2*ms, allowance(0.01, from, usage{from.at.Add(time.Second), 10 * ms}), "an idle JVM has a little of a core")
}

func TestCreditPaysForOneBurst(t *testing.T) {
	var b credit
	assert.False(t, b.settle(0, time.Hour, maxCredit))
	assert.False(t, b.settle(maxCredit, 0, maxCredit))
	assert.True(t, b.settle(ms, 0, maxCredit), "an idle hour saves up no more than the credit")
	assert.False(t, b.settle(0, 10*ms, maxCredit))
	assert.False(t, b.settle(10*ms, 0, maxCredit), "the debt was forgiven, since the probe was cut back for it")
}

// hitsAtEachSite stands in for the kernel.
type hitsAtEachSite struct {
	kernelProbe
	hits *int64
}

func (h hitsAtEachSite) Totals() []unwinder.Totals { return []unwinder.Totals{{Hits: *h.hits}} }

func TestASharedTrapIsChargedOnce(t *testing.T) {
	var hits int64
	probeAt := func(at probesite.Site) *Probe {
		return &Probe{sites: []Site{{At: at}}, kernel: hitsAtEachSite{hits: &hits}, charged: make([]int64, 1)}
	}
	microsecondsForAThousand := func(probes []*Probe) (each []int64) {
		hits += 1000
		for _, p := range probes {
			each = append(each, hitCostsOf(probes).charge([]*Probe{p}).Microseconds())
		}
		return each
	}
	shared := probesite.Site{Address: 1}
	probes := []*Probe{probeAt(shared), probeAt(shared), probeAt(probesite.Site{Address: 2}), probeAt(probesite.Site{Address: 3, Emulated: true})}
	assert.Equal(t, []int64{5600, 5600, 10_000, 2000}, microsecondsForAThousand(probes), "one trap of 8.8 µs, and two runs of 1.2")
	assert.Equal(t, []int64{10_000, 10_000, 2000}, microsecondsForAThousand(probes[1:]), "the probe that stays bears the whole trap")
}

func TestTheCostliestAreCutBack(t *testing.T) {
	for name, c := range map[string]struct {
		costs map[string]time.Duration
		cut   []string
	}{
		"at least one":       {map[string]time.Duration{"gc": ms, "alloc": 2 * ms}, []string{"alloc"}},
		"the rest fit":       {map[string]time.Duration{"gc": ms, "compile": 4 * ms, "alloc": 60 * ms}, []string{"alloc"}},
		"two are too costly": {map[string]time.Duration{"gc": ms, "compile": 11 * ms, "alloc": 12 * ms}, []string{"compile", "alloc"}},
	} {
		var groups []*group
		for probe, cost := range c.costs {
			groups = append(groups, &group{name: probe, cost: cost})
		}
		var cut []string
		for _, g := range costliest(groups, 5*ms) {
			cut = append(cut, g.name)
		}
		assert.Equal(t, c.cut, cut, name)
	}
}

func TestGapsPayForTheirWindows(t *testing.T) {
	const draws = 10_000
	var sum time.Duration
	for range draws {
		sum += gapAfter(20*ms, 5*ms, 0.005, 100*ms)
	}
	assert.InEpsilon(t, 3900*ms, sum/draws, 0.02, "20 ms are half a percent of 4 s")
	assert.Equal(t, 250*ms, windowFor(0.02, 0.005))
	assert.Equal(t, shortestWindow, windowFor(4, 0.005))
	assert.Equal(t, cycle, windowFor(0, 0.005))
}

func TestEachWindowStandsForTheGapBeforeIt(t *testing.T) {
	now := time.Now()
	a := newAccount(1, now)
	enter := func(phase Phase, after time.Duration, events int64) {
		now = now.Add(after)
		a.enter(phase, now, []unwinder.Totals{{Events: events}})
	}
	enter(Gap, time.Second, 100)
	enter(Window, 900*ms, 107) // These came while it was being detached and attached.
	enter(Gap, 100*ms, 137)
	enter(Window, 300*ms, 140)
	enter(Continuous, 100*ms, 150)
	enter(Detached, time.Second, 155)
	enter(Continuous, time.Minute, 155)
	assert.EqualValues(t, 105, a.Exact[0].Events)
	assert.EqualValues(t, 40, a.InWindows[0].Events)
	assert.EqualValues(t, 105+10*30+4*10, a.Estimated[0].Events)
	assert.Equal(t, 2200*ms, a.Observed)
	assert.Equal(t, 2, a.Windows)
}
