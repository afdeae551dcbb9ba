package events

import (
	"slices"
	"time"

	"github.com/jvmtap/jvmtap/hotspot/javathread"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal"
)

// Limits on how long a span waits for its parent, and on how many spans wait. Past them it becomes its own trace.
const (
	maxWait    = time.Minute
	maxWaiting = 512
)

// node is a span with those that lie within it.
type node struct {
	model.Span
	// hidden marks a span that is below its threshold or has no consumer. Its children take its place.
	hidden   bool
	children []*node
	// size is the number of its descendants.
	size int
	// request is the application's span that it belongs under, if it has no parent of ours.
	request model.Link
	// held are the spans that show this pause in the requests it delayed.
	held []*node
}

// family identifies spans that can nest in each other: those of one kind on one thread.
type family struct {
	tid   javathread.TID
	pause bool
}

type waiting struct {
	*node
	family   family
	patience time.Duration
}

// traces joins spans into traces. A child ends before its parent, so it waits here, across intervals if necessary.
type traces struct {
	out     *signal.Output
	waiting []waiting
}

// add takes a span that has ended. enclosed says that a parent is still to come.
func (t *traces) add(family family, n *node, enclosed bool) {
	t.waiting = slices.DeleteFunc(t.waiting, func(w waiting) bool {
		switch {
		case w.family != family:
			return false
		case !w.Start.Before(n.Start) && !w.End.After(n.End):
			n.children, n.size = append(n.children, w.node), n.size+1+w.size
		case enclosed:
			return false
		default:
			t.publish(w.node) // Its parent was lost, or began before the probe was attached.
		}
		return true
	})
	if !enclosed {
		t.publish(n)
		return
	}
	t.hold(waiting{n, family, maxWait})
}

// linger publishes a span a little later, so that the records just behind it can add attributes.
func (t *traces) linger(n *node) { t.hold(waiting{node: n, patience: 200 * time.Millisecond}) }

func (t *traces) hold(w waiting) {
	t.waiting = append(t.waiting, w)
	held := 0
	for _, w := range t.waiting {
		held += 1 + w.size
	}
	for held > maxWaiting {
		oldest := t.waiting[0]
		t.publish(oldest.node)
		t.waiting, held = slices.Delete(t.waiting, 0, 1), held-1-oldest.size
	}
}

func (t *traces) expire(now time.Time, all bool) {
	t.waiting = slices.DeleteFunc(t.waiting, func(w waiting) bool {
		over := all || now.Sub(w.End).Abs() > w.patience
		if over {
			t.publish(w.node)
		}
		return over
	})
}

// publish makes a span the root of a trace, or a child of its request's span.
func (t *traces) publish(root *node) {
	if root.hidden {
		for _, child := range root.children {
			t.publish(child)
		}
		return
	}
	trace := root.request.Trace
	if trace == (model.TraceID{}) {
		trace = model.NewTraceID()
	}
	spans := root.flatten(nil, trace, root.request.Span)
	t.out.AddTrace(spans[0].Name, spans)
	for _, held := range root.held {
		held.Attributes, held.Links = append(held.Attributes, causeOf(spans)...), []model.Link{{Trace: trace, Span: spans[0].ID}}
		t.publish(held)
	}
}

func (n *node) flatten(spans []model.Span, trace model.TraceID, parent model.SpanID) []model.Span {
	if !n.hidden {
		span := n.Span
		span.Trace, span.Parent, span.ID = trace, parent, model.NewSpanID()
		spans, parent = append(spans, span), span.ID
	}
	for _, child := range n.children {
		spans = child.flatten(spans, trace, parent)
	}
	return spans
}
