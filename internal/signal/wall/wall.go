// Package wall is the profile of where each thread spends its time. A timer samples the threads that are on a CPU, and
// package waiting adds the rest of their time.
package wall

import (
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal"
	"github.com/jvmtap/jvmtap/unwinder"
)

// Signal is the wall profile.
var Signal = signal.Signal{
	Name: string(model.Wall),
	Load: func(options *signal.Options, kernel *unwinder.Options) { kernel.WallFrequency = options.WallFrequency },
	Check: func(jvm *observed.JVM) []signal.Finding {
		return []signal.Finding{{Name: string(model.Wall), Missing: jvm.ReadLayout()}}
	},
}
