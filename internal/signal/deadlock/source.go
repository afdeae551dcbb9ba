// Package deadlock is the event "deadlock". It checks each JVM for hangs at the end of an interval, and logs the stacks of
// the threads in a new one.
package deadlock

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
	"github.com/jvmtap/jvmtap/internal/jvm/dumper"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/jvm/threaddump"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal"
)

// Signal is the event "deadlock". Its Check also says whether `jvmtap stack` can dump a JVM.
var Signal = signal.Signal{
	Name: "deadlock", Events: []model.EventName{model.Deadlock}, Start: start,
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
	// After a check, the next waits backOffFactor times as long as the CPU time that it took, up to maxBackOff.
	backOffFactor, maxBackOff = 2000, 10 * time.Minute
	// clearFor is how long a check that is due waits while no thread is blocked.
	clearFor = 5 * time.Minute
)

// detector is a dumper.Detector.
type detector interface {
	Check(withVirtual bool) (dumper.Hangs, error)
	Confirm(ctx context.Context, cycles [][]*threaddump.Thread) [][]*threaddump.Thread
	Queued() (int64, error)
}

// source checks one JVM for hangs at the end of an interval. It takes a dump only when it finds one.
type source struct {
	detector detector
	// readSafepoint and takeDump read the JVM, as detector does.
	readSafepoint func() vmstructs.SafepointState
	takeDump      func(context.Context) (*threaddump.Dump, error)
	jvm           *observed.JVM
	options       *signal.Options
	threshold     time.Duration
	stopped       bool

	nextCheck, nextList time.Time
	// cycles holds the confirmed deadlocks.
	cycles    map[threaddump.HangKey][]*threaddump.Thread
	carriers  unchanged[threaddump.HangKey]
	safepoint unchanged[vmstructs.SafepointState]
	// starved is the number of pinned carriers, if all are pinned while virtual threads wait for one.
	starved   int
	journal   journal
	untracked signal.ReadFailures
}

// unchanged measures for how long a value has stayed the same.
type unchanged[T comparable] struct {
	value T
	since time.Time
}

func (l *unchanged[T]) note(value T, now time.Time) time.Duration {
	if value != l.value || l.since.IsZero() {
		*l = unchanged[T]{value, now}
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
		detector: dumper.NewDetector(jvm), readSafepoint: jvm.VM.SafepointState,
		takeDump: func(ctx context.Context) (*threaddump.Dump, error) {
			return dumper.TakeForLog(ctx, jvm, dumper.Options{MaxDepth: options.MaxDepth, DebugDirs: options.DebugDirs})
		},
		jvm: jvm, options: options, threshold: max(event.Threshold, minThreshold), nextCheck: time.Now(),
		untracked: signal.ReadFailures{Logger: jvm.Logger, What: "a part of the deadlock event"},
	}
}

func (s *source) Stop() { s.stopped = true }

func (s *source) Report(report *model.Report, _ bool) {
	if s.stopped {
		return
	}
	now := time.Now()
	// The scheduler's samples can be lost or misjudged, so they only put a check off.
	isClear := s.jvm.Unblocked && len(s.cycles) == 0 && s.starved == 0 && now.Sub(s.nextCheck) < clearFor
	if !isClear && !now.Before(s.nextCheck) {
		s.check(now)
	}
	hangs, threads := map[threaddump.HangKey]bool{}, s.starved
	for key, cycle := range s.cycles {
		hangs[key], threads = true, threads+len(cycle)
	}
	if s.starved > 0 {
		hangs["carriers "+s.carriers.value] = true
	}
	if state := s.readSafepoint(); s.safepoint.note(state, now) >= s.threshold && state.Phase == vmstructs.SafepointSynchronizing {
		hangs[threaddump.HangKey(fmt.Sprint(state))], threads = true, threads+1
	}
	if report.Metrics != nil {
		report.Metrics.Deadlocked = new(int64(threads))
	}
	if s.options.Logs {
		s.journal.note(hangs, now, func() (tried, logged bool) { return s.log(report) })
	}
}

// check updates what is known of the JVM's hangs, and schedules the next check by what this one cost. If the threads
// cannot be read, the earlier findings stay. Listing virtual threads can cost far more than the rest, so it has its own schedule.
func (s *source) check(now time.Time) {
	ctx, withVirtual := s.options.ReportContext, !now.Before(s.nextList)
	if ctx.Err() != nil {
		return
	}
	var hangs dumper.Hangs
	cost := cputime.Of(func() {
		var err error
		if hangs, err = s.detector.Check(withVirtual); err != nil {
			return
		}
		s.noteCarriers(hangs.PinnedCarriers, now)
		cycles := updateCycles(s.cycles, hangs.Cycles, func(suspects [][]*threaddump.Thread) [][]*threaddump.Thread { return s.detector.Confirm(ctx, suspects) })
		// A confirmation that was cut short does not show that a deadlock has ended.
		if ctx.Err() == nil {
			s.cycles = cycles
		}
	})
	if withVirtual {
		s.nextList = now.Add(min(backOffFactor*hangs.ListingCost, maxBackOff))
	}
	if errors.Is(hangs.VirtualGap, vthread.ErrUntracked) {
		s.untracked.Note(hangs.VirtualGap)
	}
	s.nextCheck = now.Add(min(backOffFactor*(cost-hangs.ListingCost), maxBackOff))
}

func (s *source) noteCarriers(pinned []*threaddump.Thread, now time.Time) {
	if lasted := s.carriers.note(threaddump.KeyOf(pinned), now); len(pinned) == 0 || lasted < s.threshold {
		s.starved = 0
	} else if queued, _ := s.detector.Queued(); queued > 0 { // After a failure, the next check tries again.
		s.starved = len(pinned)
	}
}

// updateCycles returns the current deadlocks, given the known ones and those that a check saw. It calls confirm for the
// new ones, and for known ones that were not seen, since the check may have left out their virtual threads.
func updateCycles(known map[threaddump.HangKey][]*threaddump.Thread, seen [][]*threaddump.Thread, confirm func([][]*threaddump.Thread) [][]*threaddump.Thread) map[threaddump.HangKey][]*threaddump.Thread {
	current := map[threaddump.HangKey][]*threaddump.Thread{}
	var doubtful [][]*threaddump.Thread
	for _, cycle := range seen {
		if key := threaddump.KeyOf(cycle); known[key] != nil {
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
		current[threaddump.KeyOf(cycle)] = cycle
	}
	return current
}

// log takes a dump and adds its hangs to the report. It does not try while too many other dumps run.
func (s *source) log(report *model.Report) (tried, logged bool) {
	dump, err := s.takeDump(s.options.ReportContext)
	if errors.Is(err, dumper.ErrBusy) {
		return false, false
	}
	if err != nil {
		if !errors.Is(err, discovery.ErrNoProcess) {
			s.jvm.Logger.Warn("A JVM is hung, and its threads could not be dumped; try jvmtap stack", zap.Error(err))
		}
		return true, false
	}
	record, hung := Describe(dump)
	if hung {
		report.Logs = append(report.Logs, record)
	}
	return true, hung
}
