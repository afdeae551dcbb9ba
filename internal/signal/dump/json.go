package dump

import (
	"encoding/hex"
	"io"
	"time"

	"github.com/jvmtap/jvmtap/hotspot"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/terminal"
)

// Threads refer to each other by their nid.
type jsonDump struct {
	Time       time.Time              `json:"time"`
	Safepoint  hotspot.SafepointPhase `json:"safepoint"`
	Stragglers []model.ThreadID       `json:"safepoint_held_up_by"`
	Deadlocks  [][]model.ThreadID     `json:"deadlocks"`
	Threads    []jsonThread           `json:"threads"`
}

type jsonThread struct {
	Name          string         `json:"name"`
	NID           model.ThreadID `json:"nid"`
	JavaID        int64          `json:"id,omitempty"`
	Daemon        bool           `json:"daemon,omitempty"`
	State         string         `json:"state,omitempty"`
	CPUSeconds    float64        `json:"cpu_seconds"`
	VirtualThread int64          `json:"virtual_thread_id,omitempty"`
	TraceID       string         `json:"trace_id,omitempty"`
	SpanID        string         `json:"span_id,omitempty"`
	Wait          *jsonWait      `json:"waits_for,omitempty"`
	Frames        []string       `json:"frames"`
}

type jsonWait struct {
	Kind    WaitKind       `json:"kind"`
	Object  string         `json:"object"`
	Class   string         `json:"class"`
	Owner   model.ThreadID `json:"owner,omitempty"`
	Unowned string         `json:"owner_unknown,omitempty"`
}

func ids(threads []*Thread) []model.ThreadID {
	list := make([]model.ThreadID, len(threads))
	for i, t := range threads {
		list[i] = t.ID
	}
	return list
}

// WriteJSON writes the dump as one JSON object.
func (d *Dump) WriteJSON(w io.Writer, format Format) error {
	out := jsonDump{Time: d.Time, Safepoint: d.Safepoint, Stragglers: ids(d.Stragglers), Deadlocks: [][]model.ThreadID{}, Threads: []jsonThread{}}
	for _, cycle := range d.Deadlocks {
		out.Deadlocks = append(out.Deadlocks, ids(cycle))
	}
	for _, t := range d.Threads {
		if format.shows(t) {
			out.Threads = append(out.Threads, t.json(format))
		}
	}
	return terminal.WriteJSON(w, out)
}

func (t *Thread) json(format Format) jsonThread {
	out := jsonThread{
		Name: t.platformName(), NID: t.ID, JavaID: t.JavaID, Daemon: t.Daemon, CPUSeconds: t.CPU.Seconds(), VirtualThread: t.VirtualID, Frames: []string{},
	}
	if t.Link != (model.Link{}) {
		out.TraceID, out.SpanID = hex.EncodeToString(t.Link.Trace[:]), hex.EncodeToString(t.Link.Span[:])
	}
	if t.Java {
		out.State = t.Status.State()
	}
	for _, location := range t.Stack {
		out.Frames = append(out.Frames, frames(location, format.Signatures)...)
	}
	if t.Wait == nil {
		return out
	}
	lock := t.Wait.Lock
	out.Wait = &jsonWait{Kind: t.Wait.Kind, Object: hotspot.Address(lock.Object).String(), Class: lock.Class}
	if owner := t.blocker(); owner != nil {
		out.Wait.Owner = owner.ID
	} else if t.Wait.contends() {
		out.Wait.Unowned = lock.Unowned
	}
	return out
}
