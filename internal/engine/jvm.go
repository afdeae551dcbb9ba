package engine

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal"
	"github.com/jvmtap/jvmtap/unwinder"
)

// request asks a JVM for its report of an interval.
type request struct {
	end    time.Time
	counts []unwinder.Count
	last   bool
	reply  chan model.Report
}

// jvm is the owner of one JVM. The engine's goroutines touch only the first group of fields.
type jvm struct {
	process     *discovery.Process
	target      unwinder.TargetID
	inbox       inbox
	requests    chan *request
	budgetDue   chan struct{}
	cpuAtBudget time.Duration
	idle        bool
	// closed is set when the kernel has stopped sampling the JVM, and ended is closed after the last report.
	closed atomic.Bool
	ended  chan struct{}

	engine   *Engine
	observed *observed.JVM
	samples  *samples
	sources  []signal.Source
	logs     []model.Log
	shed     []string
	spent    []unwinder.Record
	learned  time.Time
	released bool
}

func newJVM(e *Engine, process *discovery.Process) *jvm {
	return &jvm{
		engine: e, process: process, inbox: inbox{ready: make(chan struct{}, 1)},
		requests: make(chan *request, 2), budgetDue: make(chan struct{}, 1), ended: make(chan struct{}),
	}
}

func (j *jvm) run() {
	defer close(j.ended)
	err := observed.Guard(j.serve)
	if errors.Is(err, observed.ErrPanic) {
		j.engine.stats.drop("panic", 1)
	}
	j.release()
	if err != nil && !errors.Is(err, discovery.ErrNoProcess) && !errors.Is(err, context.Canceled) {
		j.engine.unreadable(j.process.Resource.PID, err)
	}
}

// maxExited bounds the JVMs that have exited and wait for the end of the interval.
const maxExited = 512

func (j *jvm) serve() error {
	if err := j.open(); err != nil {
		return err
	}
	if last := j.observe(); last != nil {
		last.reply <- j.report(last)
		return nil
	}
	j.release()
	defer j.engine.exited.Add(-1)
	if j.engine.exited.Add(1) > maxExited {
		j.engine.stats.drop("exited_jvms_full", 1)
		return nil
	}
	j.closed.Store(true)
	// The JVM is gone, but its last samples are still in the kernel's counts.
	for {
		r := <-j.requests
		if r.reply <- j.report(r); r.last {
			return nil
		}
	}
}

func (j *jvm) open() (err error) {
	e := j.engine
	if j.observed, err = observed.Open(e.ctx, e.host, j.process); err != nil {
		return err
	}
	if e.options.ExactInlining {
		j.observed.MakeInliningExact()
	}
	if err := j.observed.Watch(); err != nil {
		return err
	}
	j.samples = newSamples(&e.options, j.observed.Names, &e.stats)
	e.route(j, j.observed.Target.ID())
	// A JVM that is routed after the engine's last interval would wait for ever.
	if err := errors.Join(e.ctx.Err(), j.observed.Refresh(true)); err != nil {
		return err
	}
	j.startSignals()
	j.observed.EnforceBudget(time.Now())
	return nil
}

// observe serves the JVM until it exits, or until the engine's last request, which it returns.
func (j *jvm) observe() *request {
	j.engine.stats.update(func(s *Stats) { s.JVMs++ })
	defer j.engine.stats.update(func(s *Stats) { s.JVMs-- })
	defer j.noteShed(nil)
	j.log("jvm.start", j.observed.Resource.StartTime, "The JVM started")
	j.observed.Logger.Info("Observing a JVM", zap.String("version", j.observed.Resource.RuntimeVersion))
	remapped := j.process.Remapped()
	var rested <-chan time.Time
	for {
		select {
		case <-j.inbox.ready:
			j.handleRecords()
		case r := <-j.requests:
			if r.last {
				return r
			}
			r.reply <- j.report(r)
			j.enforceBudget()
		case <-j.budgetDue:
			j.enforceBudget()
		case <-remapped:
			// A JVM that loads libraries all day gets a twentieth of a core for it at most.
			// The cost includes the work on other JVMs, so past a second of rest it gets a fifth.
			started := observed.CPUTime(0)
			// Frames in a library that is gone are named before it is forgotten.
			j.engine.drain()
			j.handleRecords()
			j.failed("refresh", j.observed.Refresh(true))
			cost := observed.CPUTime(0) - started
			remapped, rested = nil, time.After(min(20*cost, max(time.Second, 4*cost)))
		case <-rested:
			remapped, rested = j.process.Remapped(), nil
		case <-j.process.Done():
			j.engine.drain()
			j.handleRecords()
			j.log("jvm.exit", time.Now(), "The JVM exited")
			return nil
		}
	}
}

func (j *jvm) failed(what string, err error) {
	if !errors.Is(err, discovery.ErrNoProcess) {
		j.engine.failed(what, err)
	}
}

func (j *jvm) handleRecords() {
	j.spent = j.inbox.take(j.spent)
	for i := range j.spent {
		record := &j.spent[i]
		if record.Event == nil {
			j.samples.add(record)
		} else if j.observed.HandleEvent(record) != nil {
			j.engine.stats.drop("probe_detached", 1)
		}
		// Some sorts of Java thread start late, and are taken for the VM's own until the kernel knows them.
		if record.Thread != 0 && !record.JavaThread && time.Since(j.learned) > time.Since(j.observed.Resource.StartTime)/4 {
			j.learned = time.Now()
			_ = j.observed.LearnThread() // The thread list may be changing; there will be another try.
		}
	}
}

func (j *jvm) enforceBudget() {
	if j.engine.options.ProbeBudget == 0 {
		return
	}
	if changes := j.observed.EnforceBudget(time.Now()); len(changes) > 0 {
		j.logs = append(j.logs, changes...)
		j.noteShed(j.observed.ShedProbes())
	}
}

func (j *jvm) noteShed(now []string) {
	j.engine.stats.update(func(s *Stats) {
		for _, name := range j.shed {
			s.ShedProbes[name]--
		}
		for _, name := range now {
			s.ShedProbes[name]++
		}
	})
	j.shed = now
}

func (j *jvm) log(name string, at time.Time, message string) {
	j.logs = append(j.logs, model.Log{Name: name, Time: at, Message: message})
}

func (j *jvm) report(r *request) model.Report {
	j.handleRecords()
	report := model.Report{Resource: j.observed.Resource, Profiles: j.samples.profiles(r.counts, r.end), Logs: j.logs}
	j.logs = nil
	if j.engine.options.Metrics {
		report.Metrics = &model.Metrics{Time: r.end}
	}
	fromKernel := len(report.Profiles)
	for _, source := range j.sources {
		source.Report(&report, r.last)
	}
	for _, profile := range report.Profiles[fromKernel:] {
		j.engine.stats.update(func(s *Stats) { s.Samples[profile.Type] += int64(len(profile.Samples)) })
	}
	if !j.engine.options.Logs {
		report.Logs = nil
	}
	j.observed.Names.ExpireThreadNames()
	j.observed.Names.Age(r.end)
	return report
}

// release frees all but what the last report needs.
func (j *jvm) release() {
	if j.released {
		return
	}
	j.released = true
	for _, source := range j.sources {
		j.engine.failed("close", observed.Guard(func() error {
			source.Stop()
			return nil
		}))
	}
	if j.observed != nil {
		j.engine.failed("close", observed.Guard(j.observed.Close))
	}
	j.engine.failed("close", j.process.Close())
}
