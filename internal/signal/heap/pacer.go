package heap

import (
	"context"
	"fmt"
	"time"

	"github.com/jvmtap/jvmtap/hotspot/heapscan"
)

const (
	// slice is how long a scan works between two sleeps, and hurriedSlice how long while it races the next GC.
	slice        = 10 * time.Millisecond
	hurriedSlice = time.Second
	idlePoll     = 2 * time.Millisecond

	// maxWork and maxIdle end the scan of a heap that is endless, or of a JVM that never leaves its GC.
	maxWork = 5 * time.Minute
	maxIdle = 2 * time.Minute
	// maxTraceWorkPerGiB is for each GiB that a trace has memory for.
	maxTraceWorkPerGiB = 2 * time.Minute
)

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

// pacer holds one scan to its share of a core. All time that is not spent asleep counts as work,
// so a busy machine gets a slower scan.
type pacer struct {
	ctx   context.Context
	clock clock
	share float64
	limit time.Duration

	// awake is when the work that is not yet counted began.
	awake time.Time
	// sinceSleep is the part of worked that came after the last sleep.
	worked, sinceSleep, idled time.Duration
}

func newPacer(ctx context.Context, clock clock, share float64, limit time.Duration) *pacer {
	return &pacer{ctx: ctx, clock: clock, share: share, limit: limit, awake: clock.now()}
}

func (p *pacer) count() {
	now := p.clock.now()
	p.worked += now.Sub(p.awake)
	p.sinceSleep += now.Sub(p.awake)
	p.awake = now
}

func (p *pacer) sleep(d time.Duration) error {
	err := p.clock.sleep(p.ctx, d)
	p.awake = p.clock.now()
	return err
}

// rest sleeps for long enough to bring the work since the last sleep down to the share.
func (p *pacer) rest() error {
	p.count()
	if p.share == 0 {
		return p.ctx.Err()
	}
	pause := time.Duration(float64(p.sinceSleep) * (1/p.share - 1))
	p.sinceSleep = 0
	return p.sleep(pause)
}

func (p *pacer) exhausted() bool { return p.worked > p.limit || p.idled > maxIdle }

func (p *pacer) Step(hurry bool) error {
	switch p.count(); {
	case p.worked > p.limit:
		return fmt.Errorf("the heap is too large: its scan was stopped after %s of work", p.limit)
	case p.sinceSleep >= hurriedSlice, p.sinceSleep >= slice && !hurry:
		return p.rest()
	default:
		return p.ctx.Err()
	}
}

func (p *pacer) Idle() error {
	p.count()
	if p.idled += idlePoll; p.idled > maxIdle {
		return fmt.Errorf("%w: the JVM spent over %s collecting", heapscan.ErrOvertaken, maxIdle)
	}
	return p.sleep(idlePoll)
}
