package dump

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
	"github.com/jvmtap/jvmtap/hotspot/vthread"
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
			event.From = "memory"
			if jvm.VM.SafepointState().Phase == vmstructs.SafepointUnknown {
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
	dumpPatience        = 10 * time.Second
	maxLogDepth         = 256
)

// dumpSlots bounds the memory of dumps, when one cause hangs all the JVMs of a host.
var dumpSlots = make(chan struct{}, 2)

// source looks for hangs at the end of an interval. A healthy JVM costs only those looks.
type source struct {
	looker
	options   *signal.Options
	threshold time.Duration
	stopped   bool

	nextLook, nextList time.Time
	// cycles are the confirmed ones.
	cycles    map[hangKey][]*Thread
	carriers  lasting[hangKey]
	safepoint lasting[vmstructs.SafepointState]
	// starved is how many carriers are pinned while threads queue.
	starved   int
	journal   journal
	untracked signal.Lapses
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
	return &source{
		looker: newLooker(jvm), options: options, threshold: max(event.Threshold, minThreshold),
		untracked: signal.Lapses{Logger: jvm.Logger, What: "a part of the deadlock event"},
	}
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
	for key, cycle := range s.cycles {
		hangs[key], threads = true, threads+len(cycle)
	}
	if s.starved > 0 {
		hangs["carriers "+s.carriers.value] = true
	}
	if state := s.jvm.VM.SafepointState(); s.safepoint.note(state, now) >= s.threshold && state.Phase == vmstructs.SafepointSynchronizing {
		hangs[hangKey(fmt.Sprint(state))], threads = true, threads+1
	}
	if report.Metrics != nil {
		report.Metrics.Deadlocked = new(int64(threads))
	}
	if s.options.Logs {
		s.journal.note(hangs, now, func() (tried, logged bool) { return s.log(report) })
	}
}

// lookForHangs keeps what it knew if it cannot see. Listing virtual threads can take far longer than the rest, so
// it has a pace of its own.
func (s *source) lookForHangs(now time.Time) {
	var listing time.Duration
	listIfDue := func() (virtual *virtuals) {
		if layout := s.jvm.Layout.Continuation; now.Before(s.nextList) || layout.ReturnSlot != 0 && !layout.HasRun(s.jvm.VM.VM) {
			return s.none()
		}
		listing = cputime.Of(func() { virtual = s.all() })
		s.nextList = now.Add(min(restFactor*listing, maxRest))
		if errors.Is(virtual.Gap, vthread.ErrUntracked) {
			s.untracked.Note(virtual.Gap)
		}
		return virtual
	}
	cost := cputime.Of(func() {
		if seen, err := s.look(nil, listIfDue); err == nil {
			s.noteCarriers(seen.carriers, now)
			s.cycles = updateCycles(s.cycles, seen.cycles, s.confirm)
		}
	})
	s.nextLook = now.Add(min(restFactor*(cost-listing), maxRest))
}

func (s *source) noteCarriers(pinned []*Thread, now time.Time) {
	if lasted := s.carriers.note(keyOf(pinned), now); len(pinned) == 0 || lasted < s.threshold {
		s.starved = 0
	} else if queued, _ := s.virtual.Queued(); queued > 0 { // A failure leaves it for the next look.
		s.starved = len(pinned)
	}
}

// updateCycles has only the changes confirmed. A known cycle that a look did not see may be among the threads that it left out.
func updateCycles(known map[hangKey][]*Thread, seen [][]*Thread, confirm func([][]*Thread) [][]*Thread) map[hangKey][]*Thread {
	current := map[hangKey][]*Thread{}
	var doubtful [][]*Thread
	for _, cycle := range seen {
		if key := keyOf(cycle); known[key] != nil {
			current[key] = cycle
		} else {
			doubtful = append(doubtful, cycle)
		}
	}
	for key, cycle := range known {
		if current[key] == nil {
			doubtful = append(doubtful, cycle)
		}
	}
	for _, cycle := range confirm(doubtful) {
		current[keyOf(cycle)] = cycle
	}
	return current
}

// log takes a dump, unless it has to wait for its turn.
func (s *source) log(report *model.Report) (tried, logged bool) {
	select {
	case dumpSlots <- struct{}{}:
		defer func() { <-dumpSlots }()
	default:
		return false, false
	}
	ctx, cancel := context.WithTimeout(context.Background(), dumpPatience)
	defer cancel()
	dump, err := Take(ctx, s.jvm.Process, Options{MaxDepth: min(s.options.MaxDepth, maxLogDepth), StartPatience: dumpPatience, DebugDirs: s.options.DebugDirs})
	if err != nil {
		if !errors.Is(err, discovery.ErrNoProcess) {
			s.jvm.Logger.Warn("A JVM hangs, and its threads could not be dumped; try jvmtap stack", zap.Error(err))
		}
		return true, false
	}
	record, hung := dump.log()
	if hung {
		report.Logs = append(report.Logs, record)
	}
	return true, hung
}
