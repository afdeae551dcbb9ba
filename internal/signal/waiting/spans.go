package waiting

import (
	"cmp"
	"slices"
	"strings"

	"github.com/jvmtap/jvmtap/internal/jvm/naming"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal"
	"github.com/jvmtap/jvmtap/unwinder"
)

const (
	// maxSpansPerRequest is how many of a request's waits get a span each in one interval. The rest share one.
	maxSpansPerRequest = 64
	// These are the names of the limits that the spans of requests share: with their stacks, then without, and last as sums.
	requestSpans, bareSpans, summedSpans = "waits in requests", "waits without stacks", "sums of waits"
)

// spanMaker makes the spans of the waits that are an enabled event, or are long and in a sampled request.
type spanMaker struct {
	options *signal.Options
	events  []*enabledEvent
	out     signal.Output
	// requests is for one interval.
	requests map[model.TraceID]*request
}

// request counts the spans of one trace.
type request struct {
	spans int
	// overflow is one span for all the waits past the limit. Its length is their sum.
	overflow      model.Span
	overflowCount int64
	// estimated is set if one of those waits was estimated.
	estimated bool
}

func (m *spanMaker) of(waits []*wait, held holdings) []model.Span {
	m.requests = map[model.TraceID]*request{}
	type candidate struct {
		wait *wait
		part part
	}
	var inRequests []candidate
	for _, w := range waits {
		for p := range w.parts {
			if p.asleep {
				p.length = w.Whole
			}
			if w.sampled {
				inRequests = append(inRequests, candidate{w, p})
			} else {
				m.add(w, p, held)
			}
		}
	}
	// The longest come first, so that many short waits cannot push the one that matters past a limit.
	slices.SortStableFunc(inRequests, func(a, b candidate) int { return cmp.Compare(b.part.length, a.part.length) })
	for _, c := range inRequests {
		m.add(c.wait, c.part, held)
	}
	for _, r := range m.requests {
		if r.overflowCount > 0 {
			r.overflow.Attributes = []model.Attribute{model.Int("jvm.wait.count", r.overflowCount)}
			if r.estimated {
				r.overflow.Attributes = append(r.overflow.Attributes, model.Bool(model.EstimatedKey, true))
			}
			m.out.AddTrace(summedSpans, []model.Span{r.overflow})
		}
	}
	spans, _ := m.out.Take()
	m.requests = nil
	slices.SortStableFunc(spans, func(a, b model.Span) int { return a.End.Compare(b.End) })
	return spans
}

func (m *spanMaker) add(w *wait, p part, held holdings) {
	if p.asleep && (w.goesOn() || w.Waking) {
		return
	}
	inRequest := w.sampled && m.options.RequestSpans && p.length >= model.LongWait
	made := false
	for _, e := range m.events {
		if p.asleep && e.covers(w) && p.length >= e.Threshold {
			m.publish(e.span, e.span, w, p, e.Stack || inRequest, held)
			made = true
		}
	}
	if !made && inRequest && (!p.asleep || !w.hasPauseSpan) {
		m.publish(requestSpans, strings.TrimSpace(string(p.labels.Cause)+" "+w.caller()), w, p, true, held)
	}
}

// publish makes a span that is a trace of its own, or a child of its request's span.
func (m *spanMaker) publish(limit, name string, w *wait, p part, withStack bool, held holdings) {
	span := model.Span{Name: name, Trace: model.NewTraceID(), ID: model.NewSpanID(), Start: p.end.Add(-p.length), End: p.end}
	if w.sampled {
		span.Trace, span.Parent = w.link.Trace, w.link.Span
	}
	isEvent := name == limit
	if w.sampled && m.out.Full(limit) {
		limit, withStack = bareSpans, false
		m.out.Drop("span_stacks_full", 1)
	}
	if w.sampled && !m.admit(span, limit, p.labels.Estimated) || m.out.Refuses(limit) {
		return
	}
	span.Attributes = append(p.labels.Attributes(), w.thread.Attributes("")...)
	if w.endpoint != "" {
		span.Attributes = append(span.Attributes, model.Text(model.EndpointKey, w.endpoint))
	}
	if p.asleep && w.class != nil && w.class.Kind == model.Class {
		span.Attributes = append(span.Attributes, model.Text("jvm.class.name", w.class.Lines[0].Function.Name))
	}
	if p.asleep && w.kind == unwinder.InSleep && w.Kind != unwinder.InPark && isEvent {
		span.Attributes = append(span.Attributes, model.Bool("jvm.thread.interrupted", !w.TimedOut))
	}
	if p.asleep && w.Lock != 0 {
		span.Attributes = append(span.Attributes, ownerAttributes(held, w.Lock, span, withStack)...)
	}
	if withStack {
		span.Attributes = append(span.Attributes, model.Text("code.stacktrace", w.stackText()))
	}
	m.out.AddTrace(limit, []model.Span{span})
}

// admit reports whether a request has room for another span. If not, it adds the wait to the overflow span.
func (m *spanMaker) admit(span model.Span, limit string, estimated bool) bool {
	r := m.requests[span.Trace]
	if r == nil {
		r = &request{}
		m.requests[span.Trace] = r
	}
	r.spans++
	if r.spans <= maxSpansPerRequest && !m.out.Full(limit) {
		return true
	}
	if r.overflowCount == 0 {
		r.overflow = span
		r.overflow.Name, r.overflow.End = "further waits", span.Start
	}
	length := r.overflow.End.Sub(r.overflow.Start) + span.End.Sub(span.Start)
	if span.Start.Before(r.overflow.Start) {
		r.overflow.Start = span.Start
	}
	r.overflow.End, r.overflowCount = r.overflow.Start.Add(length), r.overflowCount+1
	r.estimated = r.estimated || estimated
	return false
}

func ownerAttributes(held holdings, lock unwinder.LockID, span model.Span, withStack bool) []model.Attribute {
	const prefix = "jvm.lock.owner."
	owner, guessed := held.ownerDuring(lock, span.Start, span.End)
	if owner == nil {
		return nil
	}
	attributes := owner.thread.Attributes(prefix)
	if guessed {
		attributes = append(attributes, model.Bool(prefix+"estimated", true))
	}
	if withStack {
		attributes = append(attributes, model.Text(prefix+"stacktrace", owner.stackText()))
	}
	return attributes
}

func (at *place) stackText() string {
	if at.text == "" {
		at.text = naming.FormatStackForSpan(at.java)
	}
	return at.text
}
