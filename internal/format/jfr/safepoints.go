package jfr

import "github.com/jvmtap/jvmtap/internal/model"

// safepointID joins the events of one pause. They count from 1, and 0 is none.
type safepointID int64

// addSafepoints writes the safepoints, and every VM operation with the id of its safepoint.
func (c *chunk) addSafepoints(spans []model.Span, pauses []model.Pause) {
	ids := map[model.TraceID]safepointID{}
	for _, pause := range pauses {
		if pause.Name == model.SafepointSpan {
			ids[pause.Trace] = safepointID(c.counts[safepointBegin] + 1)
			c.addSafepoint(pause, ids[pause.Trace])
		}
	}
	for _, span := range spans {
		if span.Name == model.VMOperationSpan {
			c.add(vmOperation, c.during(span).text(span.Attribute("jvm.vm_operation.name").Text).bool(span.Attribute("jvm.vm_operation.at_safepoint").Number != 0).
				key(c.threadOf(span, "jvm.vm_operation.requester.")).long(int64(ids[span.Trace])))
		}
	}
}

func (c *chunk) addSafepoint(pause model.Pause, id safepointID) {
	thread, reached := c.threadOf(pause.Span, ""), pause.TimeToSafepoint()
	if pause.Sync != nil {
		c.add(safepointSynchronization, startingAt(pause.Sync.Start).duration(reached).key(thread).long(int64(id)))
	}
	c.add(safepointBegin, startingAt(pause.Start).duration(reached).key(thread).long(int64(id)).int(missingInt).int(missingInt))
	c.add(safepointEnd, startingAt(pause.End).duration(0).key(thread).long(int64(id)))
}

// during begins the fields of a span's event.
func (c *chunk) during(span model.Span) encoded {
	return startingAt(span.Start).duration(span.Duration()).key(c.threadOf(span, ""))
}

func (c *chunk) threadOf(span model.Span, prefix string) key {
	thread := model.Thread{
		ID: model.ThreadID(span.Attribute(prefix + model.ThreadOSIDKey).Number), JavaID: span.Attribute(prefix + model.ThreadIDKey).Number,
		Name: span.Attribute(prefix + "thread.name").Text,
	}
	if thread == (model.Thread{}) {
		return noKey
	}
	if span.Attribute(prefix+"thread.virtual").Number != 0 {
		thread.JavaID, thread.VirtualID = 0, thread.JavaID
	}
	return c.thread(thread)
}
