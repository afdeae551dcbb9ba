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

// subject is a JVM, as its owner uses it.
type subject interface {
	// These three are safe on any goroutine, and never wait for the JVM.
	pid() model.PID
	done() <-chan struct{}
	remapped() <-chan struct{}

	// The others run on the owner's goroutine, and may hang on a read of the JVM's memory.

	// open reads the JVM's layout. The kernel sends no record until start.
	open() (unwinder.TargetID, error)
	start() error
	handle([]unwinder.Record)
	refreshLibraries()
	enforceBudget()
	noteExit()
	// beforeReport may have the kernel send more records, and then calls drain.
	beforeReport(drain func())
	report(*request) model.Report
	// release frees all but what report needs. It is called once, even if open failed.
	release()
}

// owner is the goroutine of one JVM. It decides when each piece of work on that JVM is done.
type owner struct {
	engine *Engine
	jvm    subject

	// The engine's goroutines use this group.
	target    unwinder.TargetID
	inbox     inbox
	requests  chan *request
	budgetDue chan struct{}
	// owed counts the requests that have no report yet.
	owed atomic.Int32
	// closed is set when the JVM has exited, and the kernel has stopped sampling it.
	closed atomic.Bool

	spent    []unwinder.Record
	released bool
}

func newOwner(e *Engine, jvm subject) *owner {
	return &owner{
		engine: e, jvm: jvm, inbox: inbox{ready: make(chan struct{}, 1)},
		requests: make(chan *request, 1), budgetDue: make(chan struct{}, 1),
	}
}

// maxWaitingCounts bounds the counts of the intervals that wait for one JVM, at about 4 MiB.
const maxWaitingCounts = 1 << 16

// ask never waits, and calls of it never overlap. A request that the owner has not taken yet is joined to the
// new one, so a JVM that is slow to read gives one longer interval.
func (o *owner) ask(r *request) {
	select {
	case earlier := <-o.requests:
		if lost := len(r.counts) - max(maxWaitingCounts-len(earlier.counts), 0); lost > 0 {
			o.engine.stats.drop("jvm_too_slow", int64(lost))
		}
		r.counts, r.flush, r.last = append(earlier.counts, r.counts...), r.flush || earlier.flush, r.last || earlier.last
		if len(r.counts) > maxWaitingCounts {
			r.counts = append(r.counts[:maxWaitingCounts], withoutStacks(r.counts[maxWaitingCounts:])...)
		}
	default:
		o.owed.Add(1)
	}
	o.requests <- r
}

// withoutStacks adds counts up to one for each profile, as the kernel does with those that find no room.
func withoutStacks(counts []unwinder.Count) []unwinder.Count {
	var totals [len(profileTypes)]unwinder.Count
	for _, count := range counts {
		total := &totals[count.Key.Purpose]
		total.Key.Purpose, total.Count, total.Value = count.Key.Purpose, total.Count+count.Count, total.Value+count.Value
	}
	return slices.DeleteFunc(totals[:], func(total unwinder.Count) bool { return total.Value == 0 })
}

func (o *owner) run() {
	err := observed.Guard(o.serve)
	if errors.Is(err, observed.ErrPanic) {
		o.engine.stats.drop("panic", 1)
	}
	o.release()
	if err != nil && !errors.Is(err, discovery.ErrNoProcess) && !errors.Is(err, context.Canceled) {
		o.engine.unreadable(o.jvm.pid(), err)
	}
}

// maxExited bounds the JVMs that have exited and wait for the end of the interval.
const maxExited = 512

func (o *owner) serve() error {
	e := o.engine
	target, err := o.jvm.open()
	if err != nil {
		return err
	}
	// A JVM that is routed after the engine's last interval would wait for ever.
	if e.route(o, target); e.ctx.Err() != nil {
		return e.ctx.Err()
	}
	if err := o.jvm.start(); err != nil {
		return err
	}
	if exited := o.observe(); !exited {
		return nil
	}
	o.release()
	defer e.exited.Add(-1)
	if e.exited.Add(1) > maxExited {
		e.stats.drop("exited_jvms_full", 1)
		return nil
	}
	o.closed.Store(true)
	// The JVM is gone, but its last samples are still in the kernel's counts.
	for {
		r := <-o.requests
		if o.answer(r); r.last {
			return nil
		}
	}
}

// observe serves the JVM until it exits, or has answered the engine's last request.
func (o *owner) observe() (exited bool) {
	remapped := o.jvm.remapped()
	var rested <-chan time.Time
	var pace refreshPace
	for {
		select {
		case <-o.inbox.ready:
			o.handleRecords()
		case r := <-o.requests:
			if o.answer(r); r.last {
				return false
			}
			o.jvm.enforceBudget()
		case <-o.budgetDue:
			o.jvm.enforceBudget()
		case <-remapped:
			started := observed.CPUTime(0)
			// Frames in a library that is gone are named before it is forgotten.
			o.drain()
			o.jvm.refreshLibraries()
			remapped, rested = nil, time.After(pace.rest(time.Now(), observed.CPUTime(0)-started))
		case <-rested:
			remapped, rested = o.jvm.remapped(), nil
		case <-o.jvm.done():
			o.drain()
			o.jvm.noteExit()
			return true
		}
	}
}

func (o *owner) drain() {
	o.engine.drain()
	o.handleRecords()
}

func (o *owner) handleRecords() {
	o.spent = o.inbox.take(o.spent)
	o.jvm.handle(o.spent)
}

func (o *owner) answer(r *request) {
	o.handleRecords()
	o.jvm.beforeReport(o.drain)
	if lost := o.inbox.lostTimes.Swap(0); lost > 0 {
		r.counts = append(r.counts, cpuCount(&o.engine.options, unwinder.Key{Purpose: unwinder.CPU}, lost))
	}
	o.engine.outbox.put(o.jvm.report(r))
	o.owed.Add(-1)
	wake(o.engine.outbox.changed)
}

func (o *owner) release() {
	if !o.released {
		o.released = true
		o.jvm.release()
	}
}
