// Package engine observes the JVMs of a host. It connects discovery, the BPF unwinder and the HotSpot reader, and
// reports what each JVM does as the plain values of package model. The receiver and the command are thin layers over
// it.
//
// Each JVM has its own worker goroutine, so a JVM that is slow to read delays no other. One more goroutine routes the
// kernel's records to the workers, and one ends each reporting interval and calls the sink.
package engine

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/jvm/naming"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

// kernel is the part of unwinder.Unwinder that the engine itself uses.
type kernel interface {
	Wait() bool
	EndWaiting()
	Resend(unwinder.Key) error
	Drain(func(unwinder.Record)) error
	Collect() ([]unwinder.Count, error)
	Filling() bool
	Drops() (map[string]int64, error)
	Effort() (unwinder.Effort, error)
	Stop() error
	Close() error
}

// Engine observes the JVMs of a host.
type Engine struct {
	options Options
	sink    func([]model.Report)
	kernel  kernel
	watcher io.Closer
	stats   stats
	outbox  outbox
	flushes chan chan struct{}
	// filling is signalled when the kernel's map of counts is filling up, so the interval should end early.
	filling chan struct{}

	ctx    context.Context
	cancel context.CancelFunc
	// stopReporting ends options.ReportContext.
	stopReporting context.CancelFunc
	// loops tracks the engine's own goroutines. workers tracks the per-JVM goroutines, which read a JVM's memory and so
	// may hang.
	loops, workers sync.WaitGroup
	// exited counts the JVMs that have exited and are waiting to give their last report.
	exited atomic.Int32

	mu      sync.Mutex
	targets map[unwinder.TargetID]*worker
}

// Start starts observing. The sink gets the JVMs' reports of each interval in one call. A JVM that is slow to
// read reports in a later call, perhaps for several intervals at once. The calls never overlap.
func Start(options Options, sink func([]model.Report)) (*Engine, error) {
	needs := kernelOptions(&options)
	var symbols sync.WaitGroup
	if options.CPUFrequency > 0 {
		symbols.Go(naming.ReadKernelSymbols)
	}
	u, err := unwinder.Load(needs)
	symbols.Wait()
	if err != nil {
		return nil, err
	}
	e := newEngine(options, sink, u)
	host := observed.NewHost(observed.HostOptions{
		Unwinder: u, MaxDepth: options.MaxDepth, ProbeBudget: options.ProbeBudget, BudgetName: options.BudgetName,
		DebugDirs: options.DebugDirs, Logger: options.Logger,
		Dropped: func(pid model.PID, limit string, count int64) { e.stats.dropOf(pid, limit, count) },
	})
	found := func(process *discovery.Process) { e.adopt(&jvm{engine: e, host: host, process: process}) }
	watcher, err := discovery.Watch(options.Filter, found, e.unreadable)
	if err != nil {
		e.cancel()
		e.workers.Wait()
		return nil, errors.Join(err, u.Close())
	}
	e.run(watcher)
	return e, nil
}

func newEngine(options Options, sink func([]model.Report), k kernel) *Engine {
	e := &Engine{
		options: options, sink: sink, kernel: k, targets: map[unwinder.TargetID]*worker{},
		outbox: outbox{changed: make(chan struct{}, 1)}, flushes: make(chan chan struct{}), filling: make(chan struct{}, 1),
	}
	e.ctx, e.cancel = context.WithCancel(context.Background())
	reporting, stopReporting := context.WithCancel(context.Background())
	e.options.ReportContext, e.stopReporting = reporting, stopReporting
	return e
}

// run starts the engine's own goroutines. The watcher calls adopt for each JVM that it finds.
func (e *Engine) run(watcher io.Closer) {
	e.watcher = watcher
	e.loops.Go(func() {
		for e.kernel.Wait() {
			e.drain()
			if e.kernel.Filling() {
				wake(e.filling)
			}
		}
	})
	e.loops.Go(e.export)
}

// adopt starts the worker goroutine of a newly found JVM.
func (e *Engine) adopt(jvm subject) {
	w := newWorker(e, jvm)
	e.workers.Go(func() {
		w.run()
		e.mu.Lock()
		defer e.mu.Unlock()
		delete(e.targets, w.target)
		wake(e.outbox.changed)
	})
}

func (e *Engine) unreadable(pid model.PID, err error) {
	e.stats.update(func(s *Stats) { s.Unreadable++ })
	e.options.Logger.Warn("A JVM cannot be observed", zap.Int32("pid", int32(pid)), zap.Error(err))
}

// failed counts an internal failure, and logs the first one of each kind.
func (e *Engine) failed(what string, err error) {
	if err != nil && e.stats.drop(what+"_failed", 1) == 1 {
		e.options.Logger.Error("Some data was lost", zap.String("in", what), zap.Error(err))
	}
}

// route sends a target's future records to a worker.
func (e *Engine) route(w *worker, target unwinder.TargetID) {
	e.mu.Lock()
	defer e.mu.Unlock()
	w.target, e.targets[target] = target, w
}

func (e *Engine) watched() []*worker {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Collect(maps.Values(e.targets))
}

// drain passes the kernel's records to their JVMs.
func (e *Engine) drain() {
	e.failed("drain", e.kernel.Drain(func(record unwinder.Record) {
		e.mu.Lock()
		w := e.targets[record.Key.Target]
		e.mu.Unlock()
		if w != nil && record.ManyHits {
			wake(w.budgetDue)
		} else if w != nil && !w.inbox.put(record) {
			e.stats.dropOf(w.jvm.pid(), "inbox_full", 1)
		}
	}))
}

// Close hands the last interval to the sink, and detaches from every JVM.
func (e *Engine) Close() error {
	err := errors.Join(e.watcher.Close(), e.kernel.Stop())
	e.cancel()
	defer time.AfterFunc(slowReportTimeout, e.stopReporting).Stop()
	e.kernel.EndWaiting()
	e.loops.Wait()
	if !e.exportLast() {
		return errors.Join(err, errors.New("a read of a JVM's memory hangs; its probes go when this process exits"))
	}
	e.stats.keepKernelDrops(e.kernel)
	e.noteDrops()
	return errors.Join(err, e.kernel.Close())
}
