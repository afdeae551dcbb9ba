package events

import (
	"time"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

// A wait counts as over when no look has told of it for this long, or for a quarter of its length.
const longWaitSilence = 5 * time.Second

// longWaits makes spans of the waits that last from one look of the lock profile to another, while the monitor event's own
// probe is detached. Each is the part of a wait that is certain.
type longWaits struct {
	*plan
	open map[model.ThreadID]longWait
}

type longWait struct {
	*node
	id unwinder.Value
}

func (w *longWaits) handle(record *unwinder.Record) {
	if w.watches(model.Monitor) || len(record.Frames) == 0 {
		return
	}
	thread, id := w.jvm.Names.Thread(record).ID, record.Event.BeginArguments[0]
	if wait, known := w.open[thread]; known && wait.id == id {
		wait.End = record.Event.End
		return
	}
	if w.end(thread); len(w.open) == maxRecords {
		w.out.drop(droppedFull, 1)
		return
	}
	attributes := []model.Attribute{model.Bool("jvm.lock.sampled", true)}
	if class := w.jvm.Names.Stack(record.Frames[:1]); len(class) == 1 && class[0].Kind == model.Class {
		attributes = append(attributes, model.Text("jvm.class.name", class[0].Lines[0].Function.Name))
	}
	record.Frames = record.Frames[1:]
	w.open[thread] = longWait{w.newSpan(monitorSpan, record, attributes), id}
}

func (w *longWaits) end(thread model.ThreadID) {
	if wait, known := w.open[thread]; known && wait.End.Sub(wait.Start) >= w.settings.Threshold && !w.out.refuses(monitorSpan) {
		w.traces.publish(wait.node)
	}
	delete(w.open, thread)
}

func (w *longWaits) expire(now time.Time, all bool) {
	for thread, wait := range w.open {
		if all || now.Sub(wait.End) > max(longWaitSilence, wait.End.Sub(wait.Start)/4) {
			w.end(thread)
		}
	}
}
