package heap

import (
	"fmt"
	"time"
)

const (
	// After a traversal has hit a limit, the next waits this many times as long as it took, or twice the last wait.
	backoffFactor = 8
	maxBackoff    = 24 * time.Hour
)

// backoff delays new attempts on a heap that could not be traversed, so that it does not block the traversals of other
// JVMs. A nil backoff never delays.
type backoff struct {
	wait  time.Duration
	until time.Time
}

func (b *backoff) note(began, ended time.Time, hitLimit bool) {
	switch {
	case b == nil:
	case hitLimit:
		b.wait = min(max(2*b.wait, backoffFactor*ended.Sub(began)), maxBackoff)
		b.until = ended.Add(b.wait)
	default:
		*b = backoff{}
	}
}

func (b *backoff) refusal(now time.Time) error {
	if b == nil || !now.Before(b.until) {
		return nil
	}
	return fmt.Errorf("the last traversal hit a limit, and the next is due in %s", b.until.Sub(now).Round(time.Second))
}
