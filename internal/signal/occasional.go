package signal

import (
	"time"

	"github.com/jvmtap/jvmtap/internal/bounded"
	"github.com/jvmtap/jvmtap/internal/cputime"
)

// OccasionalWork limits the reads that a signal makes only when a JVM shows trouble. They may take a quarter of a second of
// CPU time at once, and 0.05% of a core in the long run.
type OccasionalWork struct{ debt bounded.Debt }

// Try does the work, unless earlier work has used up the allowance.
func (o *OccasionalWork) Try(work func()) {
	const factor = 2000
	now := time.Now()
	if o.debt.Owed(now) < factor*credit {
		o.debt.Add(now, factor*cputime.Of(work))
	}
}
