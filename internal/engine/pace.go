package engine

import (
	"time"

	"github.com/jvmtap/jvmtap/internal/bounded"
)

// refreshPace gives a JVM that loads libraries all day a twentieth of a core for it at most.
type refreshPace struct{ debt bounded.Debt }

// restInAdvance is the rest that a JVM may owe. Libraries come in bursts, and each runs as soon as it is
// loaded: a rest after the first would leave the frames of the others unknown.
const restInAdvance = 10 * time.Second

// rest returns how long to wait after a refresh that took so much CPU time.
func (p *refreshPace) rest(now time.Time, cost time.Duration) time.Duration {
	// The cost includes the work on other JVMs, so past a second of rest the share is a fifth.
	p.debt.Add(now, min(20*cost, max(time.Second, 4*cost)))
	return max(0, p.debt.Owed(now)-restInAdvance)
}
