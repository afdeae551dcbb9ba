package engine

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

// subject is the interface through which a worker uses its JVM. Tests replace it.
type subject interface {
	// These three are safe on any goroutine, and never wait for the JVM.
	pid() model.PID
	done() <-chan struct{}
	remapped() <-chan struct{}

	// The others run on the worker's goroutine, and may hang on a read of the JVM's memory.

	// open reads the JVM's layout. The kernel sends no record until start.
	open() (unwinder.TargetID, error)
	start() error
	handle([]unwinder.Record)
	refreshLibraries()
	enforceBudget()
	// hasEnded asks the kernel, where done may be a moment late.
	hasEnded() bool
	noteExit()
	// beforeReport lets signals ask the kernel for more records before a report. It calls drain to handle them.
	beforeReport(drain func())
	report(*request) model.Report
	// release frees all but what report needs. It is called once, even if open failed.
	release()
}

// worker is the goroutine that serves one JVM. It schedules all the work on that JVM.
type worker struct {
	engine *Engine
	jvm    subject

	// The fields of this group are also used by the engine's goroutines.
	target    unwinder.TargetID
	inbox     inbox
	requests  chan *request
	budgetDue chan struct{}
	// owed counts the requests that have not been answered with a report.
	owed atomic.Int32
	// closed is set when the JVM has exited, and the kernel has stopped sampling it.
	closed atomic.Bool

	spent    []unwinder.Record
	released bool
}

func newWorker(e *Engine, jvm subject) *worker {
	return &worker{
		engine: e, jvm: jvm, inbox: inbox{ready: make(chan struct{}, 1)},
		requests: make(chan *request, 1), budgetDue: make(chan struct{}, 1),
	}
}

// maxWaitingCounts limits the sample counts queued for a JVM that is behind with its reports, to about 4 MiB.
const maxWaitingCounts = 1 << 16

// ask requests a report without blocking. If the worker has not yet taken the previous request, the two are merged, so
// a JVM that is slow to read gives one longer interval. Calls must not overlap.
func (w *worker) ask(r *request) {
	select {
	case earlier := <-w.requests:
		if lost := len(r.counts) - max(maxWaitingCounts-len(earlier.counts), 0); lost > 0 {
			w.engine.stats.dropOf(w.jvm.pid(), "jvm_too_slow", int64(lost))
		}
		r.counts, r.flush, r.last = append(earlier.counts, r.counts...), r.flush || earlier.flush, r.last || earlier.last
		if len(r.counts) > maxWaitingCounts {
			r.counts = append(r.counts[:maxWaitingCounts], withoutStacks(r.counts[maxWaitingCounts:])...)
		}
	default:
		w.owed.Add(1)
	}
	w.requests <- r
}

// withoutStacks reduces counts to one total per profile, as the kernel does when its map is full.
func withoutStacks(counts []unwinder.Count) []unwinder.Count {
	var totals [len(profileTypes)]unwinder.Count
	for _, count := range counts {
		total := &totals[count.Key.Purpose]
		total.Key.Purpose, total.Count, total.Value = count.Key.Purpose, total.Count+count.Count, total.Value+count.Value
	}
	return slices.DeleteFunc(totals[:], func(total unwinder.Count) bool { return total.Value == 0 })
}

func (w *worker) run() {
	defer w.engine.stats.followDrops(w.jvm.pid())()
	err := observed.Guard(w.serve)
	if errors.Is(err, observed.ErrPanic) {
		w.engine.stats.drop("panic", 1)
	}
	w.release()
	if err != nil && !errors.Is(err, discovery.ErrNoProcess) && !errors.Is(err, context.Canceled) {
		w.engine.unreadable(w.jvm.pid(), err)
	}
}

// maxExited bounds the JVMs that have exited and wait for the end of the interval.
const maxExited = 512

func (w *worker) serve() error {
	e := w.engine
	target, err := w.jvm.open()
	if err != nil {
		return err
	}
	// A JVM that is registered after the engine's last interval would wait forever for a request.
	e.route(w, target)
	if e.ctx.Err() != nil {
		return e.ctx.Err()
	}
	if err := w.jvm.start(); err != nil {
		return err
	}
	if exited := w.observe(); !exited {
		return nil
	}
	w.release()
	defer e.exited.Add(-1)
	if e.exited.Add(1) > maxExited {
		e.stats.drop("exited_jvms_full", 1)
		return nil
	}
	w.closed.Store(true)
	// The JVM is gone, but its last samples are still in the kernel's counts.
	for {
		r := <-w.requests
		w.answer(r)
		if r.last {
			return nil
		}
	}
}

// observe serves the JVM until it exits, or has answered the engine's last request.
func (w *worker) observe() (exited bool) {
	remapped := w.jvm.remapped()
	var backoffOver <-chan time.Time
	var limiter refreshLimiter
	for {
		select {
		case <-w.inbox.ready:
			w.handleRecords()
		case r := <-w.requests:
			// A command stops the engine because its JVM has ended, and must still learn how.
			if r.last && w.jvm.hasEnded() {
				w.drain()
				w.jvm.noteExit()
				w.release()
			}
			w.answer(r)
			if r.last {
				return false
			}
			w.jvm.enforceBudget()
		case <-w.budgetDue:
			// An event is weighed by how its probe is attached when it is handled.
			w.drain()
			w.jvm.enforceBudget()
		case <-remapped:
			started := observed.CPUTime(0)
			// Name the queued frames first: they may be in a library that the refresh is about to forget.
			w.drain()
			w.jvm.refreshLibraries()
			remapped, backoffOver = nil, time.After(limiter.delayAfter(time.Now(), observed.CPUTime(0)-started))
		case <-backoffOver:
			remapped, backoffOver = w.jvm.remapped(), nil
		case <-w.jvm.done():
			w.drain()
			w.jvm.noteExit()
			return true
		}
	}
}

func (w *worker) drain() {
	w.engine.drain()
	w.handleRecords()
}

func (w *worker) handleRecords() {
	w.spent = w.inbox.take(w.spent)
	w.jvm.handle(w.spent)
}

func (w *worker) answer(r *request) {
	w.handleRecords()
	w.jvm.beforeReport(w.drain)
	if lost := w.inbox.lostTimes.Swap(0); lost > 0 {
		r.counts = append(r.counts, cpuCount(&w.engine.options, unwinder.Key{Purpose: unwinder.CPU}, lost))
	}
	if lost := w.inbox.lostWaits.Swap(0); lost > 0 {
		r.counts = append(r.counts, unwinder.Count{Key: unwinder.Key{Purpose: unwinder.OffCPU}, Value: lost})
	}
	report := w.jvm.report(r)
	if w.engine.options.Logs {
		report.Logs = append(report.Logs, w.engine.stats.takeDropLogs(w.jvm.pid(), report.End)...)
	}
	w.engine.outbox.put(report)
	w.owed.Add(-1)
	wake(w.engine.outbox.changed)
}

func (w *worker) release() {
	if !w.released {
		w.released = true
		w.jvm.release()
	}
}
