package observed

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jvmtap/jvmtap/internal/elf/probesite"
	"github.com/jvmtap/jvmtap/unwinder"
)

func TestLimitsOfAMeasurement(t *testing.T) {
	const ms = time.Millisecond
	for name, c := range map[string]struct{ used, idle, allowed, atOnce time.Duration }{
		"a busy JVM has its share":           {used: 2 * time.Second, allowed: 20 * ms, atOnce: 200 * ms},
		"an idle JVM has a little of a core": {used: 10 * ms, allowed: 2 * ms, atOnce: 20 * ms},
		"idle time allows no later burst":    {used: 200 * ms, idle: 49 * time.Second, allowed: 100 * ms, atOnce: 118 * ms},
	} {
		now := time.Now()
		previous := budget{checked: now.Add(-time.Second), measured: now.Add(-time.Second - c.idle)}
		allowed, atOnce := previous.limits(0.01, c.used, now)
		assert.InDelta(t, c.allowed, allowed, float64(time.Microsecond), name)
		assert.InDelta(t, c.atOnce, atOnce, float64(time.Microsecond), name)
	}
}

// hitsAtEachSite stands in for the kernel.
type hitsAtEachSite struct {
	attachment
	hits *int64
}

func (h hitsAtEachSite) Totals(int) (unwinder.Totals, error) {
	return unwinder.Totals{Hits: *h.hits}, nil
}
func (h hitsAtEachSite) Close() error { return nil }

func TestASharedTrapIsChargedOnce(t *testing.T) {
	var hits int64
	probeAt := func(at probesite.Site) *Probe {
		return &Probe{sites: []Site{{At: at}}, last: hitsAtEachSite{hits: &hits}, attached: true, earlier: make([]unwinder.Totals, 1), charged: make([]int64, 1)}
	}
	shared := probesite.Site{Address: 1}
	probes := []*Probe{probeAt(shared), probeAt(shared), probeAt(probesite.Site{Address: 2}), probeAt(probesite.Site{Address: 3, Emulated: true})}
	microsecondsForAThousand := func() (each []int64) {
		hits += 1000
		costs := hitCosts(probes)
		for _, p := range probes {
			each = append(each, p.charge(costs).Microseconds())
		}
		return each
	}
	assert.Equal(t, []int64{5600, 5600, 10_000, 2000}, microsecondsForAThousand(), "one trap of 8.8 µs, and two runs of 1.2")
	assert.NoError(t, probes[0].detach())
	assert.Equal(t, []int64{0, 10_000, 10_000, 2000}, microsecondsForAThousand(), "the probe that stays bears the whole trap")
}

func TestTheBudgetCoversAllProbesTogether(t *testing.T) {
	const ms = time.Millisecond
	options := map[string]ProbeOptions{"sampled": {StandIn: func(bool, unwinder.SiteID) {}}, "parks": {Leaves: 0.009}}
	for name, c := range map[string]struct {
		costs map[string]time.Duration
		share float64
		shed  []string
	}{
		"all fit":                          {map[string]time.Duration{"gc": 4 * ms, "alloc": 6 * ms}, 0.01, nil},
		"each fits alone":                  {map[string]time.Duration{"gc": ms, "compile": 5 * ms, "alloc": 6 * ms}, 0.01, []string{"alloc"}},
		"two are too costly":               {map[string]time.Duration{"gc": ms, "compile": 11 * ms, "alloc": 12 * ms}, 0.01, []string{"compile", "alloc"}},
		"what has a stand-in goes first":   {map[string]time.Duration{"sampled": 5 * ms, "monitor": 6 * ms}, 0.01, []string{"sampled"}},
		"but not if that would not help":   {map[string]time.Duration{"sampled": ms, "alloc": 10 * ms}, 0.01, []string{"alloc"}},
		"a probe leaves its part unused":   {map[string]time.Duration{"parks": 2 * ms, "alloc": 5 * ms}, 0.01, []string{"parks"}},
		"a larger budget is there for all": {map[string]time.Duration{"parks": 40 * ms, "alloc": 5 * ms}, 0.05, nil},
	} {
		var probes []charged
		for probe, cost := range c.costs {
			probes = append(probes, charged{&Probe{Name: probe, options: options[probe]}, cost})
		}
		over, _ := excess(probes, c.share, func(share float64) time.Duration { return time.Duration(share * float64(time.Second)) })
		var shed []string
		for _, p := range over {
			shed = append(shed, p.Name)
		}
		assert.Equal(t, c.shed, shed, name)
	}
}
