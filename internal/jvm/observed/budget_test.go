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
