// Package reliability_test tries to make the collector harm a JVM, leak, or be harmed by one. The runs are
// short unless -full is given.
package reliability_test

import (
	"flag"
	"os"
	"runtime"
	"testing"
	"time"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

var (
	full = flag.Bool("full", false, "run each scenario at its full size, and the soak")
	soak = flag.Duration("soak", 30*time.Minute, "the length of the soak")
)

func TestMain(m *testing.M) {
	if pids := os.Getenv(hostVariable); pids != "" {
		hostEngine(pids)
	}
	jvmtest.RunIsolated(m)
}

func sized[T any](short, long T) T {
	if *full {
		return long
	}
	return short
}

var allEvents = []model.EventName{
	model.GC, model.Safepoint, model.VMOperation, model.ClassInit, model.Compile, model.Monitor, model.Wait, model.Park, model.Sleep,
	model.ClassLoad, model.Deoptimization, model.ThreadLife, model.OutOfMemory, model.CompiledMethod, model.Pinned, model.Yield,
	model.Unpark, model.Notify,
}

// everything turns on every profile and event, with stacks and with no budget to spare the JVM.
func everything() engine.Options {
	options := engine.Options{
		Interval: 200 * time.Millisecond, MaxDepth: 2048, CPUFrequency: 499, WallFrequency: 19, Alloc: true, Lock: true,
		HeapInterval: time.Second, Spans: true, Logs: true, Metrics: true, ThreadAllocation: true, Resident: true,
		Events: map[model.EventName]model.EventOptions{},
	}
	for _, event := range allEvents {
		options.Events[event] = model.EventOptions{Stack: true}
	}
	return options
}

// tally counts a JVM's profiles by type, and its spans and logs by name.
func tally(reports []model.Report) map[string]int {
	counts := map[string]int{}
	for _, report := range reports {
		for _, profile := range report.Profiles {
			counts[string(profile.Type)]++
		}
		for _, span := range report.Spans {
			counts[span.Name]++
		}
		for _, log := range report.Logs {
			counts[log.Name]++
		}
	}
	return counts
}

// awaitWholeStacks shows that a JVM running Obey is still profiled.
func awaitWholeStacks(r *record.Recording, jvm *jvmtest.JVM) {
	whole := func() int64 { return r.Samples(jvm.PID, model.CPU).With("Obey.alpha").Where(record.IsWhole).Count() }
	before := whole()
	r.Until("whole stacks", func() bool {
		jvm.Do("alpha", 30)
		return whole() >= before+10
	})
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // The first empties the pools and queues the cleanups.
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

const mib = 1 << 20
