package query

import (
	"github.com/jvmtap/jvmtap/internal/store"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

// Coverage says which part of a range was observed.
type Coverage = index.Coverage

func observeAll(c *Coverage, observations []index.Observation, q Query) {
	for _, o := range observations {
		if q.JVM.Matches(o.JVMID) {
			c.Observe(o, q.Range)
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
