package unwinder

import (
	"math"
	"time"
)

// Totals are the counters of one site.
type Totals struct {
	// Hits counts traps, each of which costs the JVM time.
	Hits int64
	// Events and Duration count what was completed here, below the threshold too.
	Events   int64
	Duration time.Duration
	// Bytes is the allocation that an Alloc site's hits represent, including the hits whose stack was not walked.
	Bytes int64
}

// Plus returns the sum of two totals.
func (t Totals) Plus(other Totals) Totals {
	return Totals{t.Hits + other.Hits, t.Events + other.Events, t.Duration + other.Duration, t.Bytes + other.Bytes}
}

// Minus returns what was counted since an earlier reading.
func (t Totals) Minus(earlier Totals) Totals {
	return Totals{t.Hits - earlier.Hits, t.Events - earlier.Events, t.Duration - earlier.Duration, t.Bytes - earlier.Bytes}
}

// Times multiplies each counter by a factor.
func (t Totals) Times(factor float64) Totals {
	scale := func(n int64) int64 { return int64(math.Round(factor * float64(n))) }
	return Totals{scale(t.Hits), scale(t.Events), time.Duration(scale(int64(t.Duration))), scale(t.Bytes)}
}

// reading is a probe's totals, with the kernel's count of its hits just before.
type reading struct {
	hits   [8]byte
	totals []Totals
}

// hitCounter returns the probe's place in the map probe_hits.
func (p *Probe) hitCounter() uint32 {
	return uint32(p.first/idsPerProbe) % p.unwinder.bpf.ProbeHits.MaxEntries()
}

// Totals returns each site's counters, in the order given to Attach. The caller must not change them.
func (p *Probe) Totals() []Totals {
	if final := p.final.Load(); final != nil {
		return *final
	}
	var now reading
	_, _ = p.unwinder.probeHits.ReadAt(now.hits[:], int64(p.hitCounter())*int64(len(now.hits))) // It is within the map.
	// Each site takes a system call, and most probes of most JVMs have had no hit.
	if last := p.last.Load(); last != nil && last.hits == now.hits {
		return last.totals
	}
	now.totals = make([]Totals, len(p.offsets))
	for i := range now.totals {
		var site bpfSite
		_ = p.unwinder.bpf.Sites.Lookup(p.first+SiteID(i), &site) // Only Close deletes a site.
		now.totals[i] = Totals{Hits: int64(site.Hits), Events: int64(site.Count), Bytes: int64(site.Weight), Duration: time.Duration(site.Duration)}
	}
	p.last.Store(&now)
	return now.totals
}
