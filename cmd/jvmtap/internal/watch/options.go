package watch

import (
	"slices"
	"time"

	"github.com/jvmtap/jvmtap/internal/diagnosis"
	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
)

// Options returns the engine options that the checks need. The caller adds the depth and the budget.
func Options(frequency int, duration time.Duration) engine.Options {
	return engine.Options{
		// A trend takes several reports, even of the shortest watch, and the longest must fit in memory.
		Interval:     min(duration/4, max(time.Second, duration/360)),
		CPUFrequency: frequency, Timestamps: true, OffCPU: true, LockOwner: true, Alloc: true, Exceptions: true, ExceptionCount: true,
		Spans: true, Logs: true, Metrics: true, Resident: true, Endpoints: true, Executors: true, WaitTime: true, HoldersOnGrowth: true,
		Events: map[model.EventName]model.EventOptions{
			model.Safepoint:   {},
			model.VMOperation: {Stack: true},
			model.GC:          {},
			model.OutOfMemory: {Stack: true},
			model.Deadlock:    {},
			model.StuckPool:   {},

			model.SystemGC:            {Stack: true},
			model.DeoptimizationStorm: {},
			model.ThreadLeak:          {Stack: true},
			model.ClassLoaderLeak:     {},
		},
	}
}

// missing asks a JVM which of the signals that the checks need it cannot give, and why.
func missing(jvm *observed.JVM) map[check.Signal]error {
	reasons := map[check.Signal]error{}
	for _, s := range engine.Signals {
		isNeeded := slices.ContainsFunc(diagnosis.Checks, func(c check.Check) bool {
			return c.Needs == check.Signal(s.Name) || slices.Contains(s.Events, model.EventName(c.Needs))
		})
		if !isNeeded {
			continue
		}
		for _, finding := range s.Check(jvm) {
			reasons[check.Signal(finding.Name)] = finding.Missing
		}
	}
	return reasons
}
