package engine

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"time"

	"go.uber.org/zap"

	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal/sampled"
	"github.com/jvmtap/jvmtap/unwinder"
)

// attachProfiles starts alloc and lock. They need no source, as their samples come with the kernel's counts.
func attachProfiles(options *Options, jvm *observed.JVM) {
	frames := cmp.Or(options.FramesPerSecond, sampled.DefaultFramesPerSecond)
	if options.Alloc {
		unavailable(jvm, model.Alloc, sampled.Allocations(jvm, frames))
	}
	if options.Lock {
		err := sampled.Monitors(jvm, frames)
		if !errors.Is(err, sampled.ErrStripped) {
			err = errors.Join(err, sampled.Parks(jvm, frames))
		}
		unavailable(jvm, model.Lock, err)
	}
}

// unavailable logs why a JVM cannot give a profile, or a part of one.
func unavailable(jvm *observed.JVM, profile model.ProfileType, err error) {
	if err != nil && !errors.Is(jvm.Explain(err), discovery.ErrNoProcess) {
		jvm.Logger.Warn("A profile is not available", zap.String("profile", string(profile)), zap.Error(err))
	}
}

// sampleResting varies its pauses, or a program that sleeps for round times would always be seen at the same point.
func (e *Engine) sampleResting() {
	period := unwinder.Period(e.options.WallFrequency)
	for {
		next := time.After(period/2 + rand.N(period))
		e.failed("wall", e.host.Unwinder.SampleResting())
		select {
		case <-e.ctx.Done():
			return
		case <-next:
		}
	}
}
