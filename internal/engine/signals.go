package engine

import (
	"slices"

	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal"
	"github.com/jvmtap/jvmtap/internal/signal/alloc"
	"github.com/jvmtap/jvmtap/internal/signal/cpu"
	"github.com/jvmtap/jvmtap/internal/signal/deadlock"
	"github.com/jvmtap/jvmtap/internal/signal/deopt"
	"github.com/jvmtap/jvmtap/internal/signal/endpoints"
	"github.com/jvmtap/jvmtap/internal/signal/events"
	"github.com/jvmtap/jvmtap/internal/signal/exceptions"
	"github.com/jvmtap/jvmtap/internal/signal/executors"
	"github.com/jvmtap/jvmtap/internal/signal/exit"
	"github.com/jvmtap/jvmtap/internal/signal/heap"
	"github.com/jvmtap/jvmtap/internal/signal/links"
	"github.com/jvmtap/jvmtap/internal/signal/loaderleak"
	"github.com/jvmtap/jvmtap/internal/signal/memory"
	"github.com/jvmtap/jvmtap/internal/signal/metrics"
	"github.com/jvmtap/jvmtap/internal/signal/native"
	"github.com/jvmtap/jvmtap/internal/signal/threadleak"
	"github.com/jvmtap/jvmtap/internal/signal/waiting"
	"github.com/jvmtap/jvmtap/internal/signal/wall"
	"github.com/jvmtap/jvmtap/unwinder"
)

// Signals lists everything that jvmtap reports, in the order in which `jvmtap doctor` prints it.
var Signals = []signal.Signal{
	deadlock.Signal,
	cpu.Signal,
	wall.Signal,
	alloc.Signal,
	exceptions.Signal,
	native.Signal,
	heap.Signal,
	heap.HoldersSignal,
	metrics.Signal,
	memory.Signal,
	links.Signal,
	events.Signal,
	// This comes after the events, because it adds to their totals.
	waiting.Signal,
	deopt.Signal,
	threadleak.Signal,
	loaderleak.Signal,
	links.RoutesSignal,
	endpoints.Signal,
	// These use what the others have put in the report.
	executors.Signal,
	heap.GrowthSignal,
	exit.Signal,
}

// EventNames lists every event, whether or not a given JVM has it.
func EventNames() (names []model.EventName) {
	for _, s := range Signals {
		names = append(names, s.Events...)
	}
	return names
}

// CheckEvents says which events a JVM can give.
func CheckEvents(jvm *observed.JVM) (findings []signal.Finding) {
	for _, s := range Signals {
		if len(s.Events) > 0 {
			findings = append(findings, slices.DeleteFunc(s.Check(jvm), func(f signal.Finding) bool {
				return !slices.Contains(s.Events, model.EventName(f.Name))
			})...)
		}
	}
	return findings
}

func kernelOptions(options *Options) unwinder.Options {
	needs := unwinder.Options{MaxDepth: options.MaxDepth, Interval: options.Interval, Faults: true, Capture: options.Capture}
	for _, s := range Signals {
		if s.Load != nil {
			s.Load(options, &needs)
		}
	}
	return needs
}

// CheckKernel returns an error if the BPF programs cannot be loaded, or their timers cannot be started.
func CheckKernel() error {
	u, err := unwinder.Load(unwinder.Options{MaxDepth: 1, CPUFrequency: 1, Probes: true, Dumps: true, Waits: true})
	if err != nil {
		return err
	}
	return u.Close()
}

// startSignals adds each source as it starts, so that it is stopped even if a later one panics.
func (j *jvm) startSignals() {
	for _, s := range Signals {
		if s.Start == nil {
			continue
		}
		if source := s.Start(&j.engine.options, j.observed); source != nil {
			j.sources = append(j.sources, source)
			if waits, ok := source.(signal.WaitCollector); ok {
				j.waits = waits
			}
			if collector, ok := source.(signal.Collector); ok {
				j.samples.collectors[collector.Purpose()] = collector
			}
		}
	}
}
