// Package cpu is the profile of what runs on the CPUs. A timer on each walks the stack that it interrupts, and
// the kernel counts the stacks, so no work is done for a single JVM.
package cpu

import (
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal"
	"github.com/jvmtap/jvmtap/unwinder"
)

// Signal is the cpu profile.
var Signal = signal.Signal{
	Name: string(model.CPU),
	Load: func(options *signal.Options, kernel *unwinder.Options) {
		kernel.CPUFrequency, kernel.Times = options.CPUFrequency, options.Timestamps
	},
	Check: func(jvm *observed.JVM) []signal.Finding {
		return []signal.Finding{{Name: string(model.CPU), Missing: jvm.ReadLayout()}}
	},
}
