// Package waiting accounts for the time that threads spend off the CPU.
//
// The kernel samples each thread's waits as they end, and those under way at the end of an interval. This package gives
// each its cause. The profiles off_cpu, lock and lock_owner, the part of wall that is off the CPU, and the spans and
// totals of waits are all views of those samples.
package waiting

import (
	"maps"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/jvmtap/jvmtap/hotspot/javathread"
	"github.com/jvmtap/jvmtap/hotspot/vthread"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal"
	"github.com/jvmtap/jvmtap/unwinder"
)

// Signal is every view of waiting.
var Signal = signal.Signal{
	Name: string(model.OffCPU), Events: eventNames(), Start: start, Check: check,
	Load: func(options *signal.Options, kernel *unwinder.Options) {
		kernel.Waits, kernel.Unmounted = wanted(options), wantsUnmounted(options)
	},
}

func wanted(options *signal.Options) bool {
	return options.OffCPU || options.Lock || options.LockOwner || options.WallFrequency > 0 || options.WaitTime ||
		options.RequestSpans || len(options.WholeWaits) > 0 || len(enabledEvents(options)) > 0
}

func check(jvm *observed.JVM) (findings []signal.Finding) {
	_, err := readLayout(jvm)
	for _, profile := range []model.ProfileType{model.OffCPU, model.Lock, model.LockOwner} {
		finding := signal.Finding{Name: string(profile), Missing: err, From: "the scheduler"}
		if profile == model.OffCPU && lacksFunctionNames(jvm) {
			finding.Lacks = []string{"the causes pause and allocation_stall: libjvm has no symbols"}
		}
		if profile == model.OffCPU && err == nil && jvm.Layout.Thread.VirtualObject != 0 && jvm.Layout.Continuation.ReturnSlot == 0 {
			finding.Lacks = append(finding.Lacks, "the waits of unmounted virtual threads: libjvm has no symbols")
		}
		findings = append(findings, finding)
	}
	for _, e := range events {
		finding := signal.Finding{Name: string(e.name), Missing: err, From: "the scheduler"}
		if err == nil {
			finding.Missing = e.unavailable(jvm)
		}
		findings = append(findings, finding)
	}
	return findings
}

// lacksFunctionNames reports whether libjvm's frames are unnamed, so that nothing matches vmWaits.
func lacksFunctionNames(jvm *observed.JVM) bool {
	libjvm := jvm.LibJVM.Library
	return libjvm.ELF.Stripped() && libjvm.Symbols.DebugFile == "" && !libjvm.Symbols.Mini
}

func readLayout(jvm *observed.JVM) (unwinder.WaitLayout, error) {
	err := jvm.ReadLayout()
	if err != nil {
		return unwinder.WaitLayout{}, err
	}
	locks, err := jvm.VM.NewLocks(nil)
	if err != nil {
		return unwinder.WaitLayout{}, err
	}
	return unwinder.WaitLayout{WaitLayout: locks.Layout, OwnerLayout: locks.OwnerLayout()}, nil
}

// wait is a sample of a thread's time off the CPU, or of a lock's owner on it.
type wait struct {
	unwinder.Wait
	*place
	thread   model.Thread
	link     model.Link
	endpoint string
	// sampled says that link is a span which the application exports.
	sampled bool
	// hasPauseSpan says that the safepoint's probe shows this pause in the request, with its cause.
	hasPauseSpan bool
	// state is the thread's java.lang.Thread.State, and labels say what it slept on.
	state  string
	labels model.WaitLabels
	// pool is that of an idle thread.
	pool string
}

// maxWaits bounds the waits that are kept for one interval, at about 16 MiB. The rest only count in the totals.
const maxWaits = 1 << 16

// source gathers one JVM's waits.
type source struct {
	jvm     *observed.JVM
	options *signal.Options
	// sampler is nil after Stop.
	sampler      *unwinder.WaitSampler
	unmounted    *unmounted
	places       places
	readFailures signal.ReadFailures
	// unsampled watches for the first virtual thread of a JVM in which they cannot be sampled. hasUnsampled is then set.
	unsampled    *vthread.Reader
	hasUnsampled bool

	// The interval is from start up to the last pass, which comes a moment after the engine has ended it.
	start, passed time.Time
	waits         []*wait
	// lost is the time of the waits that found no room.
	lost map[model.WaitCause]time.Duration
	// open has each thread's last wait that was under way, and idle its last wait for work.
	open, idle map[javathread.TID]*wait
	resent     resendings

	totals model.WaitTotals
	events []*enabledEvent
	spans  spanMaker
	// stretches has every sample of the virtual threads up to the look at drained.
	stretches stretches
	drained   time.Time
}

func start(options *signal.Options, jvm *observed.JVM) signal.Source {
	if !wanted(options) {
		return nil
	}
	s := &source{
		jvm: jvm, options: options, places: newPlaces(), readFailures: signal.ReadFailures{Logger: jvm.Logger, What: "the waits under way"},
		lost: map[model.WaitCause]time.Duration{}, open: map[javathread.TID]*wait{}, idle: map[javathread.TID]*wait{},
	}
	for _, e := range enabledEvents(options) {
		err := e.unavailable(jvm)
		if err != nil {
			jvm.Logger.Warn("This JVM cannot give some events", zap.String(string(e.name), err.Error()))
			continue
		}
		s.events = append(s.events, e)
	}
	s.spans = spanMaker{options: options, events: s.events, out: signal.Output{Drop: jvm.Drop}}
	layout, err := readLayout(jvm)
	if err == nil {
		s.sampler, err = jvm.Target.NewWaitSampler(unwinder.WaitOptions{
			Layout: layout, FramesPerSecond: options.WalkLimit(), Thresholds: withWholeWaits(thresholds(s.events, options), options.WholeWaits),
			NativeFrames: options.WallFrequency > 0, Owners: options.LockOwner || options.RequestSpans,
		})
	}
	if err != nil {
		signal.Unavailable(jvm, model.OffCPU, err)
		return nil
	}
	s.start = time.Now()
	s.totals = model.WaitTotals{Since: s.start, ByCause: map[model.WaitCause]time.Duration{}}
	s.unmounted = startUnmounted(options, jvm)
	if s.unmounted == nil && wantsUnmounted(options) {
		s.unsampled = jvm.VM.NewVirtualThreads()
	}
	return s
}

func (*source) Purpose() unwinder.Purpose { return unwinder.OffCPU }

// Add takes the time of the waits for which the kernel had no room.
func (s *source) Add(_ unwinder.Key, sample model.Sample) {
	s.lose(model.CauseOther, time.Duration(sample.Value))
}

// lose counts time whose stack is not known.
func (s *source) lose(cause model.WaitCause, lost time.Duration) {
	s.lost[cause] += lost
	s.totals.ByCause[cause] += lost
}

// AddWait takes a wait, with its stack and thread in a sample.
func (s *source) AddWait(key unwinder.Key, sampled *unwinder.Wait, sample model.Sample) {
	w := &wait{
		Wait: *sampled, place: s.places.of(key.Stack, sampled, sample.Stack), thread: sample.Thread, link: sample.Link,
		endpoint: sample.Endpoint, sampled: key.Span.Sampled, state: sample.State,
	}
	w.labels = labelsOf(w)
	if w.labels.Cause != model.CauseLock {
		w.Lock = 0
	}
	if w.labels.Cause == model.CauseIdle {
		w.pool = s.places.poolOf(w.thread.Name)
	}
	w.hasPauseSpan = w.labels.Cause == model.CausePause && s.jvm.SeesEveryHit(string(model.Safepoint))
	if w.Unmounted {
		s.addUnmounted(key.Stack, w)
		return
	}
	if w.Open {
		s.open[key.TID] = w
	}
	if w.labels.Cause == model.CauseIdle {
		s.idle[key.TID] = w
		s.markIdle(key.Stack, w)
	}
	s.keep(w)
}

// markIdle spares the kernel further walks of a stack, unless an event needs each of its waits.
func (s *source) markIdle(stack unwinder.StackHash, w *wait) {
	const again = time.Minute // The kernel forgets the stacks that were used least recently.
	if s.sampler == nil || time.Since(w.marked) < again || slices.ContainsFunc(s.events, (*enabledEvent).countsIdleWaits) {
		return
	}
	w.marked = time.Now()
	_ = s.sampler.MarkIdle(stack, &w.Wait, w.betweenTasks) // Without that, the stack is only sampled like any other.
}

func (s *source) keep(w *wait) {
	for _, e := range s.events {
		e.count(w)
	}
	full := len(s.waits) >= maxWaits
	for part := range w.parts {
		s.totals.ByCause[part.labels.Cause] += part.weight
		if full {
			s.lost[part.labels.Cause] += part.weight
		}
	}
	if full {
		s.jvm.Drop("waits_full", 1)
		return
	}
	s.waits = append(s.waits, w)
}

func (s *source) Report(report *model.Report, flush bool) {
	if s.unmounted != nil {
		s.unmounted.sampler.Reported()
	}
	var held holdings
	if s.options.LockOwner || s.options.RequestSpans {
		held = newHoldings(s.waits, s.options.CPUFrequency > 0)
	}
	end := report.End
	if s.passed.After(s.start) && s.sampler != nil {
		end = s.passed
	}
	s.addProfiles(report, end, held)
	if s.options.Spans {
		report.Spans = append(report.Spans, s.spans.of(slices.Concat(s.waits, s.stretches.take(s.drained)), held)...)
	}
	report.Waits = wholeWaits(s.waits, s.options.WholeWaits, held, flush)
	if report.Metrics != nil {
		s.addTotals(report.Metrics)
	}
	s.start, s.waits = end, nil
	clear(s.lost)
}

func (s *source) addTotals(metrics *model.Metrics) {
	if s.options.WaitTime {
		metrics.Waiting = &model.WaitTotals{Since: s.totals.Since, ByCause: maps.Clone(s.totals.ByCause)}
	}
	for _, e := range s.events {
		if metrics.Events == nil {
			metrics.Events = &model.EventTotals{Since: s.totals.Since}
		}
		metrics.Events.Counts = append(metrics.Events.Counts, e.total())
	}
}

func (s *source) Stop() {
	if s.unmounted != nil {
		signal.Unavailable(s.jvm, model.OffCPU, s.unmounted.stop())
	}
	signal.Unavailable(s.jvm, model.OffCPU, s.sampler.Close())
	s.sampler = nil
}
