// Package events turns the hits of probes in libjvm into spans, logs and totals.
//
// A table says which hooks give which event, and a plan turns one row of it into the sites of one probe. The BPF
// program pairs begins with ends, applies thresholds and copies data that may soon be freed. The handlers here resolve
// names in what it sends, and join spans into traces.
//
// A trap at a function's return may have to be single-stepped. A pause with one collection has two such.
package events

import (
	"errors"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/jvmtap/jvmtap/hotspot"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/jvm/hooks"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal"
	"github.com/jvmtap/jvmtap/unwinder"
)

// Signal is the events, and the USDT probes that are asked for by name.
var Signal = signal.Signal{
	Name: "events", Events: names(), Start: start, Check: check,
	Load: func(options *signal.Options, kernel *unwinder.Options) {
		kernel.Probes = kernel.Probes || wanted(options)
	},
}

func wanted(options *signal.Options) bool {
	enabled := func(e event) bool {
		_, ok := options.Events[e.name]
		return ok
	}
	return slices.ContainsFunc(table, enabled) || len(options.USDT) > 0 || options.RequestSpans
}

// source gathers one JVM's events. It is used on that JVM's goroutine alone.
type source struct {
	jvm       *observed.JVM
	options   *signal.Options
	hooks     hooks.Finder
	layout    hotspot.EventLayout
	layoutErr error

	plans []*plan
	since time.Time
	// stopped is set once the probes are about to go.
	stopped bool
	// inRequests is set once Woken has attached the probes that are used only within requests.
	inRequests bool

	out    signal.Output
	traces traces
	texts  map[remote.Address]string

	collections []model.GCDurations
	stragglers  stragglers
	sync        *time.Duration
}

func newSource(jvm *observed.JVM, options *signal.Options) *source {
	s := &source{jvm: jvm, options: options, hooks: hooks.In(jvm.LibJVM.ELF), texts: map[remote.Address]string{}}
	s.layoutErr = jvm.ReadLayout()
	if s.layoutErr == nil {
		s.layout, s.layoutErr = jvm.VM.EventLayout()
	}
	s.out.Drop = jvm.Drop
	s.traces.out = &s.out
	return s
}

// start attaches the events that have a consumer, and logs once which of them the JVM cannot give.
func start(options *signal.Options, jvm *observed.JVM) signal.Source {
	if !wanted(options) {
		return nil
	}
	s := newSource(jvm, options)
	s.since = time.Now()
	var missing, partial []zap.Field
	for _, event := range table {
		settings, enabled := options.Events[event.name]
		if !enabled || !options.Metrics && !s.consumes(event.gives) {
			continue
		}
		p := s.choose(event, settings)
		if err := s.attach(p); err != nil {
			missing = append(missing, zap.String(string(event.name), err.Error()))
		} else if len(p.lacks) > 0 {
			partial = append(partial, zap.Strings(string(event.name), p.lacks))
		}
	}
	s.nameStacksBeforeDeath()
	for _, name := range slices.Compact(slices.Sorted(slices.Values(options.USDT))) {
		if err := s.attach(s.planProbe(name)); err != nil {
			missing = append(missing, zap.String(name, err.Error()))
		}
	}
	// A JVM that has just ended fails every read, which says nothing of its events.
	if len(missing) > 0 && !errors.Is(jvm.Explain(nil), discovery.ErrNoProcess) {
		jvm.Logger.Warn("This JVM cannot give some events", missing...)
	}
	if len(partial) > 0 {
		jvm.Logger.Info("Some events of this JVM lack details", partial...)
	}
	s.Woken()
	return s
}

func (s *source) consumes(result result) bool {
	return result == spans && s.options.Spans || result == logs && s.options.Logs
}

// pauseEvents make one trace together, and so are sampled in the same windows.
var pauseEvents = []model.EventName{model.Safepoint, model.VMOperation, model.GC}

// attach attaches a plan's probe. If that fails, the event still has totals if the JVM counts it.
func (s *source) attach(p *plan) error {
	var options observed.ProbeOptions
	if slices.Contains(pauseEvents, p.event) {
		options.Group = "pauses"
	}
	p.byJVM = newCounted(s.jvm.VM, p.event)
	if p.byJVM != nil {
		options.OnPhase = p.byJVM.enter
	}
	err := p.err
	if err == nil {
		p.probe, err = s.jvm.AttachWith(string(p.event), p.sites, options)
	}
	if err != nil && p.byJVM == nil {
		return err
	}
	if err != nil {
		p.byJVM.enter(observed.Detached)
	}
	s.plans = append(s.plans, p)
	return err
}

// watches reports whether an event has a probe.
func (s *source) watches(event model.EventName) bool {
	return slices.ContainsFunc(s.plans, func(p *plan) bool { return p.event == event && p.probe != nil })
}

// Report adds the traces that are complete, the logs, and the totals so far.
func (s *source) Report(report *model.Report, flush bool) {
	// No parent span can arrive after the JVM has exited, so the waiting spans are sent with the record of the exit.
	s.traces.expire(time.Now(), flush || s.stopped)
	if s.options.Logs {
		s.logStragglers(report)
	}
	spans, logs := s.out.Take()
	report.Spans, report.Logs = append(report.Spans, spans...), append(report.Logs, logs...)
	if report.Metrics != nil {
		totals := s.totals()
		if others := report.Metrics.Events; others != nil {
			totals.Counts = append(totals.Counts, others.Counts...)
		}
		report.Metrics.Events = totals
	}
}

// Stop ends the use of the JVM's memory.
func (s *source) Stop() { s.stopped = true }
