package events

import (
	"math/rand/v2"
	"slices"

	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
)

// totals adds up what the probes have counted. For the time in which a probe was sampled or not attached, it uses the
// JVM's own counters if there are any, and otherwise estimates.
func (s *source) totals() *model.EventTotals {
	totals := &model.EventTotals{Since: s.since}
	for _, p := range s.plans {
		if p.raw {
			continue
		}
		count := p.total()
		totals.Counts = append(totals.Counts, count)
		switch p.event {
		case model.GC:
			totals.GC = slices.Clone(s.collections)
		case model.Safepoint:
			if p.probe == nil {
				totals.SafepointSync = new(p.byJVM.sum().sync)
			} else if s.sync != nil && p.byJVM != nil {
				totals.SafepointSync = new(*s.sync + p.byJVM.sum().sync)
			} else if s.sync != nil {
				totals.SafepointSync = new(*s.sync)
			}
		}
	}
	if len(totals.Counts) == 0 {
		return nil
	}
	return totals
}

func (p *plan) total() model.EventCount {
	if p.catchUp != nil {
		p.catchUp()
	}
	count := p.tally
	count.Event = p.event
	if p.probe != nil {
		probed := p.probe.Totals()
		sites := probed.Exact
		if p.byJVM == nil {
			sites, count.Estimated = probed.Estimated, probed.Windows > 0 || p.probe.Phase() != observed.Continuous
		}
		for _, site := range p.counted {
			count.Count, count.Duration = count.Count+sites[site].Events, count.Duration+sites[site].Duration
		}
	}
	if p.byJVM != nil {
		rest := p.byJVM.sum()
		count.Count, count.Duration = count.Count+rest.count, count.Duration+rest.duration
	}
	return count
}

// weight returns the factor by which a handler scales an event in the totals that Go keeps itself. It is 0 while the
// JVM's own counters are used instead of the probe.
func (p *plan) weight() int64 {
	switch {
	case p.probe == nil || p.probe.Phase() == observed.Continuous:
		return 1
	case p.byJVM != nil:
		return 0
	default:
		return int64(p.probe.Scale() + rand.Float64())
	}
}
