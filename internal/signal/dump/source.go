package dump

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/jvmtap/jvmtap/hotspot"
	"github.com/jvmtap/jvmtap/internal/cputime"
	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal"
)

// Signal is the thread dump, which is taken on request, and the event that takes one when a JVM hangs.
var Signal = signal.Signal{
	Name: "dump", Events: []model.EventName{model.Deadlock}, Start: start,
	Check: func(jvm *observed.JVM) []signal.Finding {
		_, err := jvm.VM.NewLocks(nil)
		err = errors.Join(jvm.ReadLayout(), err)
		event := signal.Finding{Name: string(model.Deadlock), Missing: err}
		if err == nil {
			if event.From = "memory"; jvm.VM.SafepointState().Phase == hotspot.SafepointUnknown {
				event.Lacks = []string{"safepoints: libjvm has no symbols"}
			}
		}
		return []signal.Finding{{Name: "stack", Missing: err}, event}
	},
}

const (
	// minThreshold is above the time that a healthy JVM may take to reach a safepoint, or to start a carrier.
	minThreshold = time.Second
	// restFactor is how many times as long as its last look a kind of look rests, up to maxRest.
	restFactor, maxRest = 2000, 10 * time.Minute
	// dumpRest is the least time between two dumps of one JVM, each of which loads BPF programs.
	dumpRest, dumpPatience = time.Minute, 10 * time.Second
	maxLogDepth            = 256
	maxLogBytes            = 64 << 10
)

// dumpSlots bounds the memory of dumps, when one cause hangs all the JVMs of a host.
var dumpSlots = make(chan struct{}, 2)

// source looks for hangs at the end of an interval. A healthy JVM costs only those looks.
type source struct {
	looker
	options   *signal.Options
	threshold time.Duration
	stopped   bool

	nextLook, nextList, nextDump time.Time
	// cycles are the confirmed ones.
	cycles    [][]*Thread
	carriers  lasting[hangKey]
	safepoint lasting[hotspot.SafepointState]
	// starved is how many carriers are pinned while threads queue.
	starved int
	logged  map[hangKey]bool
}

// lasting tells for how long a value has been the same.
type lasting[T comparable] struct {
	value T
	since time.Time
}

func (l *lasting[T]) note(value T, now time.Time) time.Duration {
	if value != l.value || l.since.IsZero() {
		*l = lasting[T]{value, now}
	}
	return now.Sub(l.since)
}

func start(options *signal.Options, jvm *observed.JVM) signal.Source {
	event, enabled := options.Events[model.Deadlock]
	if !enabled || !options.Logs && !options.Metrics {
		return nil
	}
	if _, err := jvm.VM.NewLocks(nil); err != nil {
		jvm.Logger.Warn("This JVM cannot give some events", zap.NamedError(string(model.Deadlock), err))
		return nil
	}
	return &source{looker: newLooker(jvm), options: options, threshold: max(event.Threshold, minThreshold)}
}

func (s *source) Stop() { s.stopped = true }

func (s *source) Report(report *model.Report, _ bool) {
	if s.stopped {
		return
	}
	now := time.Now()
	if !now.Before(s.nextLook) {
		s.lookForHangs(now)
	}
	hangs, threads := map[hangKey]bool{}, s.starved
	for _, cycle := range s.cycles {
		hangs[keyOf(cycle)], threads = true, threads+len(cycle)
	}
	if s.starved > 0 {
		hangs["carriers "+s.carriers.value] = true
	}
	if state := s.jvm.VM.SafepointState(); s.safepoint.note(state, now) >= s.threshold && state.Phase == hotspot.SafepointSynchronizing {
		hangs[hangKey(fmt.Sprint(state))], threads = true, threads+1
	}
	if report.Metrics != nil {
		report.Metrics.Deadlocked = new(int64(threads))
	}
	for hang := range hangs {
		if s.options.Logs && !s.logged[hang] {
			s.log(report, hangs, now)
			return
		}
	}
	s.logged = hangs
}

// lookForHangs keeps what it knew if it cannot see. Listing virtual threads can take far longer than the rest, so
// it has a pace of its own.
func (s *source) lookForHangs(now time.Time) {
	var listing time.Duration
	var virtual *virtuals
	list := func() *virtuals {
		if virtual == nil {
			listing = cputime.Of(func() { virtual = s.all() })
			s.nextList = now.Add(min(restFactor*listing, maxRest))
		}
		return virtual
	}
	listIfDue := func() *virtuals {
		if now.Before(s.nextList) {
			return s.none()
		}
		return list()
	}
	var seen look
	var err error
	cost := cputime.Of(func() { seen, err = s.look(nil, listIfDue) })
	if s.nextLook = now.Add(min(restFactor*(cost-listing), maxRest)); err != nil {
		return
	}
	lasted := s.carriers.note(keyOf(seen.carriers), now)
	if len(seen.carriers) == 0 || lasted < s.threshold {
		s.starved = 0
	} else if s.starved == 0 && list().queued() > 0 {
		s.starved = len(seen.carriers)
	}

	// A known cycle that this look did not see may only be among the threads that it left out.
	var kept, doubtful [][]*Thread
	for _, cycle := range seen.cycles {
		if slices.ContainsFunc(s.cycles, sameThreads(cycle)) {
			kept = append(kept, cycle)
		} else {
			doubtful = append(doubtful, cycle)
		}
	}
	for _, cycle := range s.cycles {
		if !slices.ContainsFunc(seen.cycles, sameThreads(cycle)) {
			doubtful = append(doubtful, cycle)
		}
	}
	s.cycles = append(kept, s.confirm(doubtful)...)
}

func sameThreads(cycle []*Thread) func([]*Thread) bool {
	key := keyOf(cycle)
	return func(other []*Thread) bool { return keyOf(other) == key }
}

// log takes a dump, unless it has to wait for its turn.
func (s *source) log(report *model.Report, hangs map[hangKey]bool, now time.Time) {
	if now.Before(s.nextDump) {
		return
	}
	select {
	case dumpSlots <- struct{}{}:
		defer func() { <-dumpSlots }()
	default:
		return
	}
	s.nextDump = now.Add(dumpRest)
	ctx, cancel := context.WithTimeout(context.Background(), dumpPatience)
	defer cancel()
	dump, err := Take(ctx, s.jvm.Process, Options{MaxDepth: min(s.options.MaxDepth, maxLogDepth), StartPatience: dumpPatience, DebugDirs: s.options.DebugDirs})
	if err != nil {
		if !errors.Is(err, discovery.ErrNoProcess) {
			s.jvm.Logger.Warn("A JVM hangs, and its threads could not be dumped; try jvmtap stack", zap.Error(err))
		}
		return
	}
	if record, hung := dump.log(); hung {
		s.logged, report.Logs = hangs, append(report.Logs, record)
	}
}

// log describes the dump's hangs, if it has any.
func (d *Dump) log() (record model.Log, hung bool) {
	var kinds, summaries []string
	for _, cycle := range d.Deadlocks {
		kinds, summaries = append(kinds, "cycle"), append(summaries, "deadlock of "+names(cycle))
	}
	if len(d.PinnedCarriers) > 0 {
		kinds, summaries = append(kinds, "pinned"), append(summaries, "every carrier is pinned: "+names(d.PinnedCarriers))
	}
	if len(d.Stragglers) > 0 {
		kinds, summaries = append(kinds, "safepoint"), append(summaries, "a safepoint is held up by "+names(d.Stragglers))
	}
	const shown = 5
	var text strings.Builder
	_ = d.writeHangs(&text) // A Builder does not fail.
	stacks := text.String()
	if len(stacks) > maxLogBytes {
		stacks = stacks[:strings.LastIndexByte(stacks[:maxLogBytes], '\n')+1] + "[truncated]\n"
	}
	return model.Log{
		Name: "jvm.deadlock", Time: d.Time, Severity: model.Error,
		Message: "The JVM hangs: " + strings.Join(summaries[:min(len(summaries), shown)], "; "),
		Attributes: []model.Attribute{
			model.Text("jvm.deadlock.kind", strings.Join(slices.Compact(kinds), ",")), model.Text("code.stacktrace", strings.Clone(strings.TrimSpace(stacks))),
		},
	}, len(kinds) > 0
}
