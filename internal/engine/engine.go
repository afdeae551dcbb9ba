// Package engine joins discovery, the kernel's unwinder and the reading of HotSpot, and turns what each JVM
// does into plain values. The receiver and the command line are thin layers over it.
//
// Each JVM has a goroutine of its own, so one that is slow to read holds up no other. One more goroutine
// passes the kernel's records to them, and one gathers their reports.
package engine

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

// Engine observes the JVMs of a host.
type Engine struct {
	options Options
	sink    func([]model.Report)
	host    *observed.Host
	kernel  *unwinder.Unwinder
	watcher *discovery.Watcher
	stats   stats

	ctx    context.Context
	cancel context.CancelFunc
	// loops are the engine's own goroutines, and owners those of the JVMs.
	loops, owners sync.WaitGroup
	// exited counts the JVMs that only wait to give their last report.
	exited atomic.Int32

	mu      sync.Mutex
	jvms    map[*jvm]struct{}
	targets map[unwinder.TargetID]*jvm
}

// Start starts observing. The sink is called from one goroutine, once an interval.
func Start(options Options, sink func([]model.Report)) (*Engine, error) {
	needs := kernelOptions(&options)
	u, err := unwinder.Load(needs)
	if err != nil {
		return nil, err
	}
	e := &Engine{options: options, sink: sink, kernel: u, jvms: map[*jvm]struct{}{}, targets: map[unwinder.TargetID]*jvm{}}
	e.host = observed.NewHost(observed.HostOptions{
		Unwinder: u, MaxDepth: options.MaxDepth, ProbeBudget: options.ProbeBudget, Logger: options.Logger,
		Dropped: func(limit string, count int64) { e.stats.drop(limit, count) },
	})
	e.ctx, e.cancel = context.WithCancel(context.Background())
	if e.watcher, err = discovery.Watch(options.Filter, e.found, e.unreadable); err != nil {
		e.cancel()
		e.owners.Wait()
		return nil, errors.Join(err, u.Close())
	}
	e.loops.Go(func() {
		for u.Wait() {
			e.drain()
		}
	})
	e.every(options.Interval, func() { e.collect(false) })
	e.runSignals(u)
	if needs.Probes && options.ProbeBudget > 0 {
		e.every(budgetInterval, e.checkBudgets)
	}
	return e, nil
}

func (e *Engine) every(period time.Duration, work func()) {
	e.loops.Go(func() {
		ticker := time.NewTicker(period)
		defer ticker.Stop()
		for {
			select {
			case <-e.ctx.Done():
				return
			case <-ticker.C:
				work()
			}
		}
	})
}

func (e *Engine) found(process *discovery.Process) {
	j := newJVM(e, process)
	e.mu.Lock()
	e.jvms[j] = struct{}{}
	e.mu.Unlock()
	e.owners.Go(func() {
		j.run()
		e.mu.Lock()
		defer e.mu.Unlock()
		delete(e.jvms, j)
		delete(e.targets, j.target)
	})
}

func (e *Engine) unreadable(pid model.PID, err error) {
	e.stats.update(func(s *Stats) { s.Unreadable++ })
	e.options.Logger.Warn("A JVM cannot be observed", zap.Int32("pid", int32(pid)), zap.Error(err))
}

// failed counts a failure of the engine's own, and logs the first of its kind.
func (e *Engine) failed(what string, err error) {
	if err != nil && e.stats.drop(what+"_failed", 1) == 1 {
		e.options.Logger.Error("Some data was lost", zap.String("in", what), zap.Error(err))
	}
}

// route sends a target's records to a JVM from now on.
func (e *Engine) route(j *jvm, target unwinder.TargetID) {
	e.mu.Lock()
	defer e.mu.Unlock()
	j.target, e.targets[target] = target, j
}

func (e *Engine) watched() []*jvm {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Collect(maps.Values(e.targets))
}

// drain passes the kernel's records to their JVMs.
func (e *Engine) drain() {
	e.failed("drain", e.kernel.Drain(func(record unwinder.Record) {
		e.mu.Lock()
		j := e.targets[record.Key.Target]
		e.mu.Unlock()
		if j != nil && !j.inbox.put(record) {
			e.stats.drop("inbox_full", 1)
		}
	}))
}

// collect ends an interval.
func (e *Engine) collect(last bool) {
	// A JVM that is closed by now has all its samples in the counts that are taken next.
	jvms := e.watched()
	requests := make(map[unwinder.TargetID]*request, len(jvms))
	for _, j := range jvms {
		requests[j.target] = &request{end: time.Now(), last: last || j.closed.Load(), reply: make(chan model.Report, 1)}
	}
	counts, err := e.kernel.Collect()
	e.failed("collect", err)
	e.drain()
	for _, count := range counts {
		if r := requests[count.Key.Target]; r != nil {
			r.counts = append(r.counts, count)
		}
	}
	for _, j := range jvms {
		select {
		case j.requests <- requests[j.target]:
		default:
			requests[j.target].reply = nil
			e.stats.drop("jvm_too_slow", 1)
		}
	}
	if reports := e.gather(jvms, requests); len(reports) > 0 {
		e.sink(reports)
	}
}

// reportPatience is how long an interval waits for its JVMs. A read can hang on a JVM's own page faults.
const reportPatience = 10 * time.Second

func (e *Engine) gather(jvms []*jvm, requests map[unwinder.TargetID]*request) []model.Report {
	ctx, cancel := context.WithTimeout(context.Background(), reportPatience)
	defer cancel()
	var reports []model.Report
	for _, j := range jvms {
		reply := requests[j.target].reply
		if reply == nil {
			continue
		}
		if len(reply) > 0 {
			reports = append(reports, <-reply)
			continue
		}
		select {
		case report := <-reply:
			reports = append(reports, report)
		case <-j.ended:
			if len(reply) > 0 {
				reports = append(reports, <-reply)
			}
		case <-ctx.Done():
			e.stats.drop("jvm_too_slow", 1)
		}
	}
	return reports
}

const budgetInterval = time.Second

// checkBudgets wakes only the JVMs that have used some CPU time. Reading that visits each of their threads, so
// an idle JVM sits out the next check.
func (e *Engine) checkBudgets() {
	const busy = budgetInterval / 100
	for _, j := range e.watched() {
		if j.idle {
			j.idle = false
		} else if cpu := observed.CPUTime(j.process.Resource.PID); cpu-j.cpuAtBudget > busy {
			j.cpuAtBudget = cpu
			wake(j.budgetDue)
		} else {
			j.idle = true
		}
	}
}

// Close hands the last interval to the sink, and detaches from every JVM.
func (e *Engine) Close() error {
	u := e.kernel
	err := errors.Join(e.watcher.Close(), u.Stop())
	e.cancel()
	u.EndWaiting()
	e.loops.Wait()
	e.collect(true)
	ended := make(chan struct{})
	go func() {
		e.owners.Wait()
		close(ended)
	}()
	select {
	case <-ended:
		e.stats.keepKernelDrops(u)
		return errors.Join(err, u.Close())
	case <-time.After(reportPatience):
		return errors.Join(err, errors.New("a read of a JVM's memory hangs; its probes go when this process exits"))
	}
}
