package heap

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// hungAfter is how long a traversal may go without progress before the next one is allowed to start.
const hungAfter = 30 * time.Second

var errHung = fmt.Errorf("a read of the JVM's memory hung for over %s", hungAfter)

// turns lets one traversal run at a time, so that the memory of several does not add up.
type turns chan struct{}

// sharedTurns are those of all JVMs.
var sharedTurns = make(turns, 1)

// turn is one traversal's permission to run. It expires unless it is renewed, since a read of a JVM's memory can hang
// forever. A nil turn never expires.
type turn struct {
	watchdog *time.Timer
	end      func()
	ended    atomic.Bool
}

// take waits for a turn.
func (all turns) take(ctx context.Context) (*turn, error) {
	select {
	case all <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	t := &turn{}
	t.end = sync.OnceFunc(func() {
		t.ended.Store(true)
		<-all
	})
	t.watchdog = time.AfterFunc(hungAfter, t.end)
	return t, nil
}

// renew extends the turn to hungAfter beyond a coming sleep. It fails if the turn has ended.
func (t *turn) renew(sleep time.Duration) error {
	switch {
	case t == nil:
	case t.ended.Load():
		return errHung
	default:
		t.watchdog.Reset(sleep + hungAfter)
	}
	return nil
}

func (t *turn) release() {
	t.watchdog.Stop()
	t.end()
}
