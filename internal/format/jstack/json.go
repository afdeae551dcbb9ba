package jstack

import (
	"cmp"
	"encoding/hex"
	"io"
	"slices"
	"time"

	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
	"github.com/jvmtap/jvmtap/internal/jvm/threaddump"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/terminal"
)

// jsonDump is the top-level object. Its threads refer to each other by nid, which an unmounted virtual thread lacks, and
// by Java id.
type jsonDump struct {
	Time           time.Time                `json:"time"`
	Safepoint      vmstructs.SafepointPhase `json:"safepoint"`
	Stragglers     []model.ThreadID         `json:"safepoint_held_up_by"`
	Deadlocks      [][]model.ThreadID       `json:"deadlocks"`
	DeadlockIDs    [][]int64                `json:"deadlocks_by_id"`
	PinnedCarriers []model.ThreadID         `json:"pinned_carriers"`
	Unmounted      int                      `json:"virtual_threads_unmounted"`
	Queued         int                      `json:"virtual_threads_queued"`
	VirtualGap     string                   `json:"virtual_threads_missing,omitempty"`
	Threads        []jsonThread             `json:"threads"`
}

type jsonThread struct {
	Name          string         `json:"name"`
	NID           model.ThreadID `json:"nid"`
	JavaID        int64          `json:"id,omitempty"`
	Daemon        bool           `json:"daemon,omitempty"`
	State         string         `json:"state,omitempty"`
	CPUSeconds    float64        `json:"cpu_seconds"`
	VirtualThread int64          `json:"virtual_thread_id,omitempty"`
	VirtualName   string         `json:"virtual_thread_name,omitempty"`
	TraceID       string         `json:"trace_id,omitempty"`
	SpanID        string         `json:"span_id,omitempty"`
	PeerAddress   string         `json:"peer_address,omitempty"`
	PeerPort      int            `json:"peer_port,omitempty"`
	LocalPort     int            `json:"local_port,omitempty"`
	Folder        string         `json:"file_directory,omitempty"`
	Wait          *jsonWait      `json:"waits_for,omitempty"`
	Locked        []jsonHeld     `json:"locked,omitempty"`
	Frames        []string       `json:"frames"`
}

// jsonUnmounted refers to its stack by number, since a million threads may share a few.
type jsonUnmounted struct {
	Name   string     `json:"name"`
	JavaID int64      `json:"id"`
	State  string     `json:"state"`
	Wait   *jsonWait  `json:"waits_for,omitempty"`
	Locked []jsonHeld `json:"locked,omitempty"`
	Stack  int        `json:"stack"`
}

type jsonWait struct {
	Kind    threaddump.WaitKind `json:"kind"`
	Object  string              `json:"object"`
	Class   string              `json:"class"`
	Owner   model.ThreadID      `json:"owner,omitempty"`
	OwnerID int64               `json:"owner_id,omitempty"`
	Unowned string              `json:"owner_unknown,omitempty"`
}

type jsonHeld struct {
	Object string `json:"object"`
	Class  string `json:"class"`
	// Frame indexes the thread's frames.
	Frame int `json:"frame"`
}

// javaID returns the id of the virtual thread, if there is one, and otherwise that of the platform thread.
func javaID(t *threaddump.Thread) int64 { return cmp.Or(t.VirtualID, t.JavaID) }

// WriteJSON writes the dump as one JSON object.
func WriteJSON(w io.Writer, d *threaddump.Dump, options Options) error {
	out := struct {
		jsonDump
		Virtual []jsonUnmounted `json:"virtual_threads"`
		Stacks  [][]string      `json:"virtual_stacks"`
	}{jsonDump{
		Time: d.Time, Safepoint: d.Safepoint, Stragglers: ids(d.Stragglers), PinnedCarriers: ids(d.PinnedCarriers),
		Unmounted: d.Unmounted, Queued: d.Queued, Deadlocks: [][]model.ThreadID{}, DeadlockIDs: [][]int64{}, Threads: []jsonThread{},
	}, []jsonUnmounted{}, [][]string{}}
	if d.VirtualGap != nil {
		out.VirtualGap = d.VirtualGap.Error()
	}
	unmounted := d.Virtual
	for _, cycle := range d.Deadlocks {
		var javaIDs []int64
		for _, t := range cycle {
			javaIDs = append(javaIDs, javaID(t))
			if t.Unmounted() && d.Virtual == nil {
				unmounted = append(unmounted, t)
			}
		}
		out.Deadlocks, out.DeadlockIDs = append(out.Deadlocks, ids(cycle)), append(out.DeadlockIDs, javaIDs)
	}
	for _, t := range d.Threads {
		if options.shows(t) {
			out.Threads = append(out.Threads, newJSONThread(t, options))
		}
	}
	out.Virtual = slices.Grow(out.Virtual, len(unmounted))
	for i, g := range groupThreads(unmounted, options) {
		out.Stacks = append(out.Stacks, stackFrames(g.sample.Stack, options.Signatures))
		for _, t := range g.threads {
			out.Virtual = append(out.Virtual, jsonUnmounted{t.Name, t.VirtualID, t.Status.State(), newJSONWait(t), newJSONHeld(t), i})
		}
	}
	return terminal.WriteJSON(w, out)
}

func newJSONThread(t *threaddump.Thread, options Options) jsonThread {
	out := jsonThread{
		Name: platformName(t), NID: t.ID, JavaID: t.JavaID, Daemon: t.Daemon, CPUSeconds: t.CPU.Seconds(), VirtualThread: t.VirtualID,
		PeerAddress: t.IO.PeerAddress, PeerPort: t.IO.PeerPort, LocalPort: t.IO.LocalPort, Folder: t.IO.Folder,
		Wait: newJSONWait(t), Locked: newJSONHeld(t), Frames: stackFrames(t.Stack, options.Signatures),
	}
	if t.VirtualID != 0 {
		out.VirtualName = t.Name
	}
	if t.Link != (model.Link{}) {
		out.TraceID, out.SpanID = hex.EncodeToString(t.Link.Trace[:]), hex.EncodeToString(t.Link.Span[:])
	}
	if t.Java {
		out.State = t.Status.State()
	}
	return out
}

func newJSONWait(t *threaddump.Thread) *jsonWait {
	if t.Wait == nil {
		return nil
	}
	lock := t.Wait.Lock
	wait := &jsonWait{Kind: t.Wait.Kind, Object: remote.Address(lock.Object).String(), Class: lock.Class}
	if owner := t.Blocker(); owner != nil {
		wait.Owner, wait.OwnerID = owner.ID, javaID(owner)
	} else if t.Wait.Contends() {
		wait.Unowned = lock.Unowned
	}
	return wait
}

func newJSONHeld(t *threaddump.Thread) (list []jsonHeld) {
	for _, held := range t.Held {
		if !held.Eliminated {
			list = append(list, jsonHeld{remote.Address(held.Object).String(), held.Class, frameIndex(t, held)})
		}
	}
	return list
}

func ids(threads []*threaddump.Thread) []model.ThreadID {
	list := make([]model.ThreadID, len(threads))
	for i, t := range threads {
		list[i] = t.ID
	}
	return list
}
