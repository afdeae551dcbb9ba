package engine

import (
	"time"

	"github.com/jvmtap/jvmtap/internal/bounded"
)

// refreshLimiter limits the rereading of one JVM's list of libraries to 5% of a core.
type refreshLimiter struct{ debt bounded.Debt }

// refreshBurst is how much delay may accumulate before any is enforced. Libraries are loaded in bursts and run at once,
// so a delay after the first would leave the frames of the others without names.
const refreshBurst = 10 * time.Second

// delayAfter returns how long to wait after a refresh that used the given CPU time.
func (p *refreshLimiter) delayAfter(now time.Time, cost time.Duration) time.Duration {
	// The measured cost includes work on other JVMs, so for delays over a second the limit is eased to 20%.
	p.debt.Add(now, min(20*cost, max(time.Second, 4*cost)))
	return max(0, p.debt.Owed(now)-refreshBurst)
}
