package lock

import (
	"cmp"
	"errors"

	"go.uber.org/zap"

	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal"
	"github.com/jvmtap/jvmtap/unwinder"
)

// sorts is a set of the sorts of wait.
type sorts uint8

const (
	monitorWaits sorts = 1 << iota
	parkWaits
)

// blocked stands in for the probes that cost too much. It looks at the JVM's threads now and then, and the kernel
// counts those that wait. That costs the same however often they do.
type blocked struct {
	jvm             *observed.JVM
	framesPerSecond int
	sorts           sorts

	looks   *unwinder.LockSampler
	sampler *signal.Sampler
	// used says that there have been looks since the last report.
	used bool
}

// standIn returns what starts and stops the looks for one sort of wait.
func (b *blocked) standIn(sort sorts) func(bool, unwinder.SiteID) {
	return func(wanted bool, probe unwinder.SiteID) {
		b.stop()
		pass := (*unwinder.LockSampler).TakeOver
		if b.sorts |= sort; !wanted {
			b.sorts, pass = b.sorts&^sort, (*unwinder.LockSampler).HandOver
		}
		// A wait under way would otherwise lose its part before the probe goes, or after it is back.
		looks, err := b.newLooks(sort, false)
		if err == nil {
			err = errors.Join(pass(looks, probe), looks.Close())
		}
		signal.Unavailable(b.jvm, model.Lock, cmp.Or(b.start(), err))
	}
}

func (b *blocked) start() (err error) {
	if b.sorts == 0 {
		return nil
	}
	if b.looks, err = b.newLooks(b.sorts, b.jvm.HandleLongWait != nil); err == nil {
		b.sampler, b.used = signal.SampleThreads(b.jvm, "the lock profile", b.looks.Look), true
	}
	return err
}

func (b *blocked) newLooks(sorts sorts, longWaits bool) (*unwinder.LockSampler, error) {
	locks, err := b.jvm.VM.NewLocks(nil)
	if err != nil {
		return nil, err
	}
	layout := locks.Layout
	waits := unwinder.LockWaits{FramesPerSecond: b.framesPerSecond, LongWaits: longWaits}
	if sorts&monitorWaits != 0 {
		waits.Monitor = monitorArguments(layout.LockLayout, unwinder.CurrentThread().Pointer(layout.EnteringMonitor))
	}
	if sorts&parkWaits != 0 {
		waits.Blocker, waits.BlockerLayout = b.jvm.ParkBlocker(layout.LockLayout), layout.Blocker
	}
	return b.jvm.Target.NewLockSampler(waits)
}

func (b *blocked) stop() {
	if b.looks == nil {
		return
	}
	b.sampler.Stop()
	if err := b.looks.Close(); err != nil {
		b.jvm.Logger.Warn("The looks at threads did not end cleanly", zap.Error(err))
	}
	b.looks = nil
}

// wasUsed reports whether there have been looks since its last call.
func (b *blocked) wasUsed() (used bool) {
	used, b.used = b.used, b.looks != nil
	return used
}
