package heap

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jvmtap/jvmtap/hotspot/heapscan"
)

const (
	// slice is how long a scan works between two sleeps. hurriedSlice applies while it tries to finish before the next
	// GC.
	slice        = 10 * time.Millisecond
	hurriedSlice = time.Second
	idlePoll     = 2 * time.Millisecond

	// A JVM counts as thrashing once a scan has waited for its GCs for thrashingAfter, and for thrashingRatio times as
	// long as the scan has worked.
	thrashingAfter = 2 * time.Second
	thrashingRatio = 3

	// maxWork and maxIdle end the scan of a heap that is endless, or of a JVM that never leaves its GC.
	maxWork = 5 * time.Minute
	maxIdle = 2 * time.Minute
	// maxTraversalWorkPerGiB limits a traversal's work, for each GiB of Options.MaxGiB.
	maxTraversalWorkPerGiB = 2 * time.Minute
)

var errThrashing = errors.New("the JVM does little but full GCs")

// clock is the time, which tests replace.
type clock interface {
	now() time.Time
	sleep(ctx context.Context, d time.Duration) error
}

type systemClock struct{}

func (systemClock) now() time.Time { return time.Now() }

func (systemClock) sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err()
}

// pacer limits one scan to its share of a core. All time not spent asleep counts as work, so a busy machine gets a
// slower scan.
type pacer struct {
	ctx   context.Context
	clock clock
	share float64
	limit time.Duration
	// turn is nil except in a traversal.
	turn *turn
	// inFullGC tells a JVM that is thrashing from one whose young collections are long.
	inFullGC func() bool
	progress *Progress
	// impatient makes a scan of a thrashing JVM fail with errThrashing, instead of continuing between the collections.
	impatient bool

	// awake is when the work that is not yet counted began.
	awake time.Time
	// sinceSleep is the part of worked that came after the last sleep.
	worked, sinceSleep, idled time.Duration
}

func (p *pacer) count() {
	now := p.clock.now()
	p.worked += now.Sub(p.awake)
	p.sinceSleep += now.Sub(p.awake)
	p.awake = now
}

func (p *pacer) sleep(d time.Duration) error {
	if err := p.turn.renew(d); err != nil {
		return err
	}
	err := p.clock.sleep(p.ctx, d)
	p.awake = p.clock.now()
	return err
}

// throttle sleeps for long enough to bring the work since the last sleep down to the share.
func (p *pacer) throttle() error {
	p.count()
	work := p.sinceSleep
	p.sinceSleep = 0
	if p.share == 0 {
		return p.ctx.Err()
	}
	return p.sleep(time.Duration(float64(work) * (1/p.share - 1)))
}

func (p *pacer) exhausted() bool { return p.worked > p.limit || p.idled > maxIdle }

func (p *pacer) Step(hurry bool) error {
	p.count()
	switch {
	case p.worked > p.limit:
		return fmt.Errorf("the heap is too large: its scan was stopped after %s of work", p.limit)
	case p.sinceSleep >= hurriedSlice, p.sinceSleep >= slice && !hurry:
		return p.keepPartial(cmp.Or(p.turn.renew(0), p.throttle()))
	default:
		return p.keepPartial(p.ctx.Err())
	}
}

func (p *pacer) Idle() error {
	p.count()
	p.idled += idlePoll
	if p.idled >= thrashingAfter && p.idled > thrashingRatio*p.worked && p.inFullGC() {
		p.progress.Thrashing.Store(true)
		if p.impatient {
			return errThrashing
		}
	}
	if p.idled > maxIdle {
		return fmt.Errorf("%w: %w: the JVM spent over %s collecting", heapscan.ErrCutShort, heapscan.ErrOvertaken, maxIdle)
	}
	return p.keepPartial(p.sleep(idlePoll))
}

// keepPartial lets a traversal of a thrashing JVM keep what it has reached when it is interrupted, since that took long.
func (p *pacer) keepPartial(err error) error {
	if errors.Is(err, context.Canceled) && p.progress.Thrashing.Load() {
		return fmt.Errorf("%w: %w", heapscan.ErrCutShort, err)
	}
	return err
}
