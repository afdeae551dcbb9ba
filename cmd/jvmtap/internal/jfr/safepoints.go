package jfr

import (
	"slices"
	"time"

	"github.com/jvmtap/jvmtap/internal/model"
)

// safepointID joins the events of one pause. They count from 1, and 0 is none.
type safepointID int64

// addSafepoints relies on a pause being reported whole, with each span after its parent.
func (c *chunk) addSafepoints(spans []model.Span) {
	ids := map[model.SpanID]safepointID{}
	for i, span := range spans {
		switch span.Name {
		case "jvm.safepoint":
			ids[span.ID] = safepointID(c.counts[safepointBegin] + 1)
			c.addSafepoint(span, ids[span.ID], spans[i+1:])
		case "jvm.vm_operation":
			ids[span.ID] = ids[span.Parent]
			c.add(vmOperation, c.during(span).text(attribute(span, "jvm.vm_operation.name").Text).bool(attribute(span, "jvm.vm_operation.at_safepoint").Number != 0).
				key(c.threadOf(span, "jvm.vm_operation.requester.")).long(int64(ids[span.ID])))
		}
	}
}

func (c *chunk) addSafepoint(span model.Span, id safepointID, later []model.Span) {
	thread := c.threadOf(span, "")
	var reached time.Duration
	if sync, ok := child(span, "jvm.safepoint.sync", later); ok {
		reached = durationOf(sync)
		c.add(safepointSynchronization, startingAt(sync.Start).duration(reached).key(thread).long(int64(id)))
	}
	c.add(safepointBegin, startingAt(span.Start).duration(reached).key(thread).long(int64(id)).int(missingInt).int(missingInt))
	c.add(safepointEnd, startingAt(span.End).duration(0).key(thread).long(int64(id)))
}

// child searches the spans that follow their parent in its trace.
func child(parent model.Span, name string, later []model.Span) (model.Span, bool) {
	for _, span := range later {
		if span.Trace != parent.Trace {
			break
		}
		if span.Parent == parent.ID && span.Name == name {
			return span, true
		}
	}
	return model.Span{}, false
}

func durationOf(span model.Span) time.Duration { return span.End.Sub(span.Start) }

// during begins the fields of a span's event.
func (c *chunk) during(span model.Span) encoded {
	return startingAt(span.Start).duration(durationOf(span)).key(c.threadOf(span, ""))
}

func (c *chunk) threadOf(span model.Span, prefix string) key {
	thread := model.Thread{
		ID: model.ThreadID(attribute(span, prefix+model.ThreadOSIDKey).Number), JavaID: attribute(span, prefix+model.ThreadIDKey).Number,
		Name: attribute(span, prefix+"thread.name").Text,
	}
	if thread == (model.Thread{}) {
		return noKey
	}
	if attribute(span, prefix+"thread.virtual").Number != 0 {
		thread.JavaID, thread.VirtualID = 0, thread.JavaID
	}
	return c.thread(thread)
}

// attribute is zero if the span lacks it.
func attribute(span model.Span, key string) model.Attribute {
	if i := slices.IndexFunc(span.Attributes, func(a model.Attribute) bool { return a.Key == key }); i >= 0 {
		return span.Attributes[i]
	}
	return model.Attribute{}
}
