package lock

import (
	"go.uber.org/zap"

	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal"
	"github.com/jvmtap/jvmtap/unwinder"
)

// blocked stands in for the probes that cost too much. It looks at the JVM's threads now and then, and the kernel
// counts those that wait. That costs the same however often they do.
type blocked struct {
	jvm             *observed.JVM
	framesPerSecond int
	monitors, parks bool

	looks   *unwinder.LockSampler
	sampler *signal.Sampler
	// used says that there have been looks since the last report.
	used bool
}

// standIn returns what starts and stops the looks for one sort of wait.
func (b *blocked) standIn(sort *bool) func(bool) {
	return func(wanted bool) {
		*sort = wanted
		if b.stop(); b.monitors || b.parks {
			signal.Unavailable(b.jvm, model.Lock, b.start())
		}
	}
}

func (b *blocked) start() error {
	locks, err := b.jvm.VM.NewLocks(nil)
	if err != nil {
		return err
	}
	layout := locks.Layout
	waits := unwinder.LockWaits{FramesPerSecond: b.framesPerSecond, LongWaits: b.jvm.HandleLongWait != nil}
	if b.monitors {
		waits.Monitor = monitorArguments(layout.LockLayout, unwinder.CurrentThread().Pointer(layout.EnteringMonitor))
	}
	if b.parks {
		waits.Blocker, waits.BlockerLayout = b.jvm.ParkBlocker(layout.LockLayout), layout.Blocker
	}
	if b.looks, err = b.jvm.Target.NewLockSampler(waits); err == nil {
		b.sampler, b.used = signal.SampleThreads(b.jvm, "the lock profile", b.looks.Look), true
	}
	return err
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
