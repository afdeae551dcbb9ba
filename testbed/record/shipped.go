package record

import (
	"time"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/model"
)

// Shipped returns the options of deploy/config.yaml. A test of the receiver keeps them equal.
func Shipped() engine.Options {
	return engine.Options{
		Interval: 10 * time.Second, MaxDepth: 2048, ProbeBudget: 0.01,
		CPUFrequency: 19, Timestamps: true, Alloc: true, Lock: true, OffCPU: true, LockOwner: true,
		Spans: true, Logs: true, Metrics: true, WaitTime: true, Executors: true, Resident: true, HoldersOnGrowth: true, MaxTraceGiB: model.DefaultTraceGiB,
		SpanLinks: true, RequestSpans: true, Endpoints: true, EndpointTotals: true,
		Events: map[model.EventName]model.EventOptions{
			model.GC: {}, model.Safepoint: {}, model.VMOperation: {}, model.Deadlock: {Threshold: 5 * time.Second}, model.StuckPool: {Threshold: 5 * time.Second},
			model.ClassInit: {Threshold: model.LongWait}, model.Compile: {Threshold: 100 * time.Millisecond}, model.Monitor: {Threshold: model.LongWait},
			model.OutOfMemory: {Stack: true}, model.SystemGC: {Stack: true}, model.ThreadLeak: {Stack: true}, model.DeoptimizationStorm: {}, model.ClassLoaderLeak: {},
		},
	}
}
