package engine

import "time"

// refreshPace gives a JVM that loads libraries all day a twentieth of a core for it at most.
type refreshPace struct{ paidUntil time.Time }

// restInAdvance is the rest that a JVM may owe. Libraries come in bursts, and each runs as soon as it is
// loaded: a rest after the first would leave the frames of the others unknown.
const restInAdvance = 10 * time.Second

// rest returns how long to wait after a refresh that took so much CPU time.
func (p *refreshPace) rest(now time.Time, cost time.Duration) time.Duration {
	if p.paidUntil.Before(now) {
		p.paidUntil = now
	}
	// The cost includes the work on other JVMs, so past a second of rest the share is a fifth.
	p.paidUntil = p.paidUntil.Add(min(20*cost, max(time.Second, 4*cost)))
	return max(0, p.paidUntil.Sub(now)-restInAdvance)
}
