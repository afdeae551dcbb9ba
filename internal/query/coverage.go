package query

import (
	"github.com/jvmtap/jvmtap/internal/store"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

// Coverage says which part of a range was observed. A rate must divide by the length of Observed, never by that of the
// range: what happened in the rest is unknown, not zero.
type Coverage struct {
	// Observed is the time in which at least one of the chosen JVMs was observed.
	Observed index.Ranges `json:"observed"`
	// Estimated is the part of that whose amounts were scaled up from a probe that was on for only a share of the time.
	Estimated index.Ranges `json:"estimated"`
}

func (c *Coverage) add(o index.Observation, within index.Range) {
	c.Observed = c.Observed.Add(o.Within(within))
	if o.Estimated {
		c.Estimated = c.Estimated.Add(o.Within(within))
	}
}

func (c *Coverage) addAll(observations []index.Observation, q Query) {
	for _, o := range observations {
		if q.JVM.Matches(o.JVMID) {
			c.add(o, q.Range)
		}
	}
}

// observations returns when a file's JVMs were observed. A roll-up of format 2 does not record that, so its parts are
// read.
func (r *Reader) observations(f store.File, x index.Index) (all []index.Observation) {
	if x.Observed != nil || !f.IsRollup() {
		return x.Observed
	}
	for _, part := range r.listing.Series[f.Type].Parts(f) {
		x, _ := r.catalog.Index(part) // The time of a damaged one is not in the roll-up either.
		all = append(all, x.Observed...)
	}
	return all
}
