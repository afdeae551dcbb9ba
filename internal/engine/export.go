package engine

import (
	"slices"
	"sync"
	"time"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

// A read can hang on a JVM's own page faults, so no wait for a JVM is without end.
const (
	// batchPatience is how long the reports that are ready wait for the others, to go to the sink together.
	batchPatience = 250 * time.Millisecond
	flushPatience = 2 * time.Second
	closePatience = 10 * time.Second
	// slowReportPatience is how long after Close begins a signal may go on with slow work for its report.
	slowReportPatience = 3 * time.Second
)

// shortestInterval bounds how often a JVM that fills the counts can end the interval of all.
const shortestInterval = time.Second

// request asks a JVM for its report of an interval.
type request struct {
	end    time.Time
	counts []unwinder.Count
	// flush asks for what the signals hold back, too. last says that no request will follow.
	flush, last bool
}

// outbox holds the reports that are ready. A JVM reports only when it is asked, which bounds them.
type outbox struct {
	// changed is marked when a JVM has reported or ended.
	changed chan struct{}

	mu      sync.Mutex
	reports []model.Report
}

func (o *outbox) put(report model.Report) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.reports = append(o.reports, report)
}

func (o *outbox) empty() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.reports) == 0
}

func (o *outbox) take() (reports []model.Report) {
	o.mu.Lock()
	defer o.mu.Unlock()
	reports, o.reports = o.reports, nil
	return reports
}

// export ends the intervals and calls the sink, until Close takes over.
func (e *Engine) export() {
	ticker := time.NewTicker(e.options.Interval)
	defer ticker.Stop()
	filling, rested := e.filling, (<-chan time.Time)(nil)
	for {
		select {
		case <-e.ctx.Done():
			return
		case <-ticker.C:
			e.collect(request{})
		case <-filling:
			if e.kernel.Filling() {
				e.collect(request{})
				ticker.Reset(e.options.Interval)
				filling, rested = nil, time.After(shortestInterval)
			}
		case <-rested:
			filling, rested = e.filling, nil
		case <-e.outbox.changed:
			e.deliverBatch()
		case flushed := <-e.flushes:
			e.collect(request{flush: true})
			e.deliver(flushPatience)
			close(flushed)
		}
	}
}

// Flush ends the interval now, with all that the signals hold back, and returns when the sink has had it. The
// engine keeps running. A JVM that takes over two seconds reports later.
func (e *Engine) Flush() {
	flushed := make(chan struct{})
	select {
	case e.flushes <- flushed:
		<-flushed
	case <-e.ctx.Done():
	}
}

// collect ends an interval: it gives each JVM its counts, in a request like the one given.
func (e *Engine) collect(like request) {
	// A JVM that is closed by now has all its samples in the counts that are taken next.
	owners := e.watched()
	requests := make(map[unwinder.TargetID]*request, len(owners))
	for _, o := range owners {
		last := like.last || o.closed.Load()
		requests[o.target] = &request{end: time.Now(), flush: like.flush || last, last: last}
	}
	counts, err := e.kernel.Collect()
	e.failed("collect", err)
	e.drain()
	for _, count := range counts {
		if r := requests[count.Key.Target]; r != nil {
			r.counts = append(r.counts, count)
		}
	}
	for _, o := range owners {
		o.ask(requests[o.target])
	}
}

// deliverBatch delivers the reports that are ready, if there are any, with those that follow soon.
func (e *Engine) deliverBatch() {
	if !e.outbox.empty() {
		e.deliver(min(batchPatience, e.options.Interval/2))
	}
}

// deliver calls the sink when every JVM has reported, or else after patience.
func (e *Engine) deliver(patience time.Duration) {
	timeout := time.After(patience)
	for waiting := true; waiting && e.reportsOwed(); {
		select {
		case <-e.outbox.changed:
		case <-timeout:
			waiting = false
		}
	}
	if reports := e.outbox.take(); len(reports) > 0 {
		e.sink(reports)
	}
}

func (e *Engine) reportsOwed() bool {
	return slices.ContainsFunc(e.watched(), func(o *owner) bool { return o.owed.Load() > 0 })
}

// exportLast delivers the last interval, and reports whether every owner has ended.
func (e *Engine) exportLast() bool {
	e.collect(request{last: true})
	defer e.deliver(0)
	ended := make(chan struct{})
	go func() {
		e.owners.Wait()
		close(ended)
	}()
	timeout := time.After(closePatience)
	for {
		select {
		case <-e.outbox.changed:
			e.deliverBatch()
		case <-ended:
			return true
		case <-timeout:
			e.stats.drop("jvm_too_slow", 1)
			return false
		}
	}
}
