// Package wall is the profile of where each thread spends its time. A timer samples the threads that are on a
// CPU, and passes of the kernel's task iterator, which are started from here, sample the rest.
//
// A walk during which the thread ran is discarded, and the next sample makes up for it.
package wall

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal"
	"github.com/jvmtap/jvmtap/unwinder"
)

// Signal is the wall profile.
var Signal = signal.Signal{
	Name: string(model.Wall),
	Load: func(options *signal.Options, kernel *unwinder.Options) { kernel.WallFrequency = options.WallFrequency },
	Run: func(ctx context.Context, options *signal.Options, kernel *unwinder.Unwinder, failed func(error)) {
		if options.WallFrequency > 0 {
			repeat(ctx, unwinder.Period(options.WallFrequency), func() { failed(kernel.SampleResting()) })
		}
	},
	Check: func(jvm *observed.JVM) []signal.Finding {
		return []signal.Finding{{Name: string(model.Wall), Missing: jvm.ReadLayout()}}
	},
}

// repeat varies its pauses, or a program that sleeps for round times would always be seen at the same point.
func repeat(ctx context.Context, period time.Duration, pass func()) {
	for {
		next := time.After(period/2 + rand.N(period))
		pass()
		select {
		case <-ctx.Done():
			return
		case <-next:
		}
	}
}
