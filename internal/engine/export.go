package engine

import (
	"slices"
	"sync"
	"time"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

// Reading a JVM's memory can hang on a page fault, so every wait for a JVM has a timeout.
const (
	// batchTimeout is how long finished reports wait for the others, so that all reach the sink in one call.
	batchTimeout = 250 * time.Millisecond
	flushTimeout = 2 * time.Second
	closeTimeout = 10 * time.Second
	// slowReportTimeout is how long slow work in a report, such as a thread dump, may continue after Close begins.
	slowReportTimeout = 3 * time.Second
)

// shortestInterval limits how often one JVM, by filling the kernel's map of counts, can end everyone's interval.
const shortestInterval = time.Second

// request asks a JVM for its report of an interval.
type request struct {
	end    time.Time
	counts []unwinder.Count
	// flush also asks for the data that signals would hold for a later report. last marks the final request.
	flush, last bool
}

// outbox holds finished reports. Its size is bounded, because a JVM reports only when it is asked.
type outbox struct {
	// changed is signalled when a JVM has reported or ended.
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
	filling, backoffOver := e.filling, (<-chan time.Time)(nil)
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
				filling, backoffOver = nil, time.After(shortestInterval)
			}
		case <-backoffOver:
			filling, backoffOver = e.filling, nil
		case <-e.outbox.changed:
			e.deliverBatch()
		case flushed := <-e.flushes:
			e.collect(request{flush: true})
			e.deliver(flushTimeout)
			close(flushed)
		}
	}
}

// Flush ends the interval now, including data that signals would hold for later, and returns once the sink has received
// it. The engine keeps running. A JVM that takes over two seconds reports in a later call.
func (e *Engine) Flush() {
	flushed := make(chan struct{})
	select {
	case e.flushes <- flushed:
		<-flushed
	case <-e.ctx.Done():
	}
}

// collect ends an interval. It takes the kernel's counts, and sends each JVM a copy of the request with its own.
func (e *Engine) collect(like request) {
	// If a JVM is already closed here, the counts taken below include all its remaining samples.
	workers := e.watched()
	requests := make(map[unwinder.TargetID]*request, len(workers))
	for _, w := range workers {
		last := like.last || w.closed.Load()
		requests[w.target] = &request{end: time.Now(), flush: like.flush || last, last: last}
	}
	counts, err := e.kernel.Collect()
	e.failed("collect", err)
	e.drain()
	e.noteDrops()
	for _, count := range counts {
		if r := requests[count.Key.Target]; r != nil {
			r.counts = append(r.counts, count)
		}
	}
	for _, w := range workers {
		w.ask(requests[w.target])
	}
}

// deliverBatch delivers the reports that are ready, if there are any, with those that follow soon.
func (e *Engine) deliverBatch() {
	if !e.outbox.empty() {
		e.deliver(min(batchTimeout, e.options.Interval/2))
	}
}

// deliver calls the sink once every JVM has reported, or when the timeout passes.
func (e *Engine) deliver(timeout time.Duration) {
	expired := time.After(timeout)
	for waiting := true; waiting && e.reportsOwed(); {
		select {
		case <-e.outbox.changed:
		case <-expired:
			waiting = false
		}
	}
	if reports := e.outbox.take(); len(reports) > 0 {
		e.sink(reports)
	}
}

func (e *Engine) reportsOwed() bool {
	return slices.ContainsFunc(e.watched(), func(w *worker) bool { return w.owed.Load() > 0 })
}

// exportLast delivers the last interval, and reports whether every worker has ended.
func (e *Engine) exportLast() bool {
	e.collect(request{last: true})
	defer e.deliver(0)
	ended := make(chan struct{})
	go func() {
		e.workers.Wait()
		close(ended)
	}()
	timeout := time.After(closeTimeout)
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
