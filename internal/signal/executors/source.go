// Package executors reports a JVM's thread pools: their sizes and queues as metrics, and the event "stuck_pool".
package executors

import (
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jvmtap/jvmtap/hotspot/executor"
	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/internal/bounded"
	"github.com/jvmtap/jvmtap/internal/cputime"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal"
)

// Signal is the metrics of thread pools, and the event "stuck_pool". It must come after the signals that say whether the
// JVM is at work.
var Signal = signal.Signal{
	Name: "executors", Events: []model.EventName{model.StuckPool}, Start: start,
	Check: func(jvm *observed.JVM) []signal.Finding {
		if _, err := jvm.VM.Objects.Movement(); err != nil {
			return []signal.Finding{{Name: string(model.StuckPool), Missing: err}}
		}
		return []signal.Finding{{Name: string(model.StuckPool), From: "memory"}}
	},
}

const (
	// A reading delays the next by backOffFactor times its CPU time, which limits readings to 0.05% of a core. The credit is
	// exempt, and pays for reading the classes.
	backOffFactor, credit = 2000, 50 * time.Millisecond
)

type source struct {
	jvm    *observed.JVM
	reader *executor.Reader
	// sameClock says that the JVM's System.nanoTime is our monotonic clock.
	sameClock bool
	stopped   bool

	work     workMeter
	debt     bounded.Debt
	failures signal.ReadFailures
	// queueing says that the last reading found a task in a queue.
	queueing bool
	// names has the name of each pool that has been seen at work, by the id of its oldest worker.
	names map[int64]string
	// totals and stalls are nil unless the metrics, or the event, are wanted.
	totals *totals
	stalls *stalls
}

func start(options *signal.Options, jvm *observed.JVM) signal.Source {
	s := &source{jvm: jvm, failures: signal.ReadFailures{Logger: jvm.Logger, What: "thread pools", Tolerated: 5}}
	if options.Executors && options.Metrics {
		s.totals = &totals{drop: jvm.Drop}
	}
	if event, enabled := options.Events[model.StuckPool]; enabled && options.Logs {
		s.stalls = newStalls(options, event, jvm)
	}
	if s.totals == nil && s.stalls == nil {
		return nil
	}
	s.reader = jvm.VM.NewExecutors()
	// A kernel without time namespaces has neither link.
	ours, _ := os.Readlink("/proc/self/ns/time")
	theirs, _ := os.Readlink(fmt.Sprintf("/proc/%d/ns/time", jvm.Resource.PID))
	s.sameClock = ours == theirs
	return s
}

func (s *source) Stop() { s.stopped = true }

func (s *source) Report(report *model.Report, _ bool) {
	now := time.Now()
	// A queue is followed until it is empty, so that its series does not end on a high value.
	if atWork := s.work.note(report); s.stopped || !atWork && !s.queueing || s.debt.Owed(now) > credit*backOffFactor {
		return
	}
	var pools []namedPool
	var err error
	s.debt.Add(now, backOffFactor*cputime.Of(func() { pools, err = s.read() }))
	if !errors.Is(err, oops.ErrMoved) {
		s.failures.Note(err)
	}
	if err != nil {
		return
	}
	if s.totals != nil {
		report.Metrics.Executors = s.totals.note(pools)
	}
	if s.stalls != nil {
		report.Logs = append(report.Logs, s.stalls.note(pools, now)...)
	}
}

// namedPool is a pool with the name that its workers share.
type namedPool struct {
	executor.Pool
	name string
}

// read returns the pools that are at work, or have been.
func (s *source) read() ([]namedPool, error) {
	var clock unix.Timespec
	if s.sameClock {
		_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &clock) // It fails only for an unknown clock.
	}
	all, err := s.reader.Pools(time.Duration(clock.Nano()))
	if err != nil {
		return nil, err
	}
	var pools []namedPool
	names := map[int64]string{}
	s.queueing = false
	for _, pool := range all {
		oldest := pool.Workers[0]
		name, known := s.names[oldest.JavaID]
		if !known && (pool.Active > 0 || pool.Queued > 0) {
			thread, err := s.jvm.VM.JavaThreads.Name(oldest.Thread, s.jvm.VM.JavaThreads.TID(oldest.Thread))
			name, known = model.ThreadPool(fmt.Sprintf("%.256s", thread)), err == nil
		}
		if known {
			names[oldest.JavaID], pools = name, append(pools, namedPool{pool, name})
		}
		s.queueing = s.queueing || pool.Queued > 0
	}
	s.names = names
	return pools, nil
}
