// Package triage analyses what one JVM did while `jvmtap report` watched it, and ranks the problems that it finds.
package triage

import (
	"slices"
	"sync"
	"time"

	"github.com/jvmtap/jvmtap/internal/model"
)

// Subject is what is known of a JVM before it is watched.
type Subject struct {
	Resource model.Resource
	// HeapLimit and DirectLimit are -Xmx and -XX:MaxDirectMemorySize, or 0 for one that is not set or not known.
	HeapLimit, DirectLimit int64
	// Missing has the reason for each profile and event that the JVM cannot give.
	Missing map[Signal]error
}

// Signal is the name of a profile or an event, and of its probe.
type Signal string

// Watch gathers the evidence, in memory that does not grow with time. It is safe for concurrent use.
type Watch struct {
	subject Subject

	mu         sync.Mutex
	start, end time.Time
	exited     bool
	probes     probes
	process    process
	dumps      dumps
	cpu        cpuUse
	bursts     bursts
	pauses     pauses
	locks      lockWaits
	allocated  sites
	exceptions exceptions
	memory     memoryUse
	failures   memoryFailures
}

// NewWatch returns a watch that has seen nothing.
func NewWatch(subject Subject) *Watch { return &Watch{subject: subject} }

// Add adds an interval.
func (w *Watch) Add(report model.Report) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, profile := range report.Profiles {
		w.include(profile.Start)
		w.addProfile(profile)
	}
	w.pauses.add(report.Spans)
	for _, log := range report.Logs {
		w.probes.addLog(log)
		w.failures.add(log)
	}
	if metrics := report.Metrics; metrics != nil {
		w.include(metrics.Time)
		if metrics.Events != nil {
			w.include(metrics.Events.Since)
		}
		w.probes.addMetrics(metrics)
		w.pauses.addMetrics(metrics)
		w.cpu.addMetrics(metrics)
		w.exceptions.addMetrics(metrics)
		w.memory.add(metrics)
	}
}

func (w *Watch) addProfile(profile model.Profile) {
	switch profile.Type {
	case model.CPU:
		w.cpu.add(profile)
		w.bursts.add(profile)
	case model.Lock:
		w.locks.add(profile)
	case model.Exceptions:
		w.exceptions.add(profile)
	case model.Alloc:
		for _, sample := range profile.Samples {
			w.allocated.add(sample, framesOf(sample.Stack), "")
		}
	}
}

// include extends the watched period to include a moment.
func (w *Watch) include(moment time.Time) {
	if w.start.IsZero() || moment.Before(w.start) {
		w.start = moment
	}
	if moment.After(w.end) {
		w.end = moment
	}
}

func (w *Watch) length() time.Duration { return w.end.Sub(w.start) }

// shareOf returns a duration as a fraction of the watched period.
func (w *Watch) shareOf(spent time.Duration) float64 { return spent.Seconds() / w.length().Seconds() }

func attribute(attributes []model.Attribute, key string) (found model.Attribute) {
	if i := slices.IndexFunc(attributes, func(a model.Attribute) bool { return a.Key == key }); i >= 0 {
		found = attributes[i]
	}
	return found
}
