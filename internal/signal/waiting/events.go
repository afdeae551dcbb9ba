package waiting

import (
	"errors"
	"math"
	"slices"
	"time"

	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal"
	"github.com/jvmtap/jvmtap/unwinder"
)

// event is a sort of wait that has a key under events in the configuration.
type event struct {
	name  model.EventName
	span  string
	kinds []unwinder.WaitKind
	// pinned limits it to virtual threads. One that is not pinned leaves its carrier, and never sleeps in the kernel.
	pinned bool
}

var events = []event{
	{name: model.Monitor, span: "jvm.monitor.enter", kinds: []unwinder.WaitKind{unwinder.InMonitorEnter}},
	{name: model.Wait, span: "jvm.monitor.wait", kinds: []unwinder.WaitKind{unwinder.InObjectWait}},
	{name: model.Park, span: "jvm.thread.park", kinds: []unwinder.WaitKind{unwinder.InPark, unwinder.OnLock}},
	{name: model.Sleep, span: "jvm.thread.sleep", kinds: []unwinder.WaitKind{unwinder.InSleep}},
	{name: model.Pinned, span: "jvm.thread.pinned", kinds: []unwinder.WaitKind{unwinder.InPark, unwinder.OnLock}, pinned: true},
}

func eventNames() (names []model.EventName) {
	for _, e := range events {
		names = append(names, e.name)
	}
	return names
}

func (e event) unavailable(jvm *observed.JVM) error {
	if e.pinned && jvm.Layout.Thread.VirtualObject == 0 {
		return errors.New("this JVM has no virtual threads")
	}
	return nil
}

// enabledEvent is an event with its settings and its totals.
type enabledEvent struct {
	event
	model.EventOptions
	waits     float64
	duration  time.Duration
	estimated bool
}

func enabledEvents(options *signal.Options) (enabled []*enabledEvent) {
	for _, e := range events {
		settings, on := options.Events[e.name]
		if on && (options.Spans || options.Metrics) {
			enabled = append(enabled, &enabledEvent{event: e, EventOptions: settings})
		}
	}
	return enabled
}

// thresholds returns the lengths from which the kernel must send every wait, to make a span of it.
func thresholds(enabled []*enabledEvent, options *signal.Options) map[unwinder.WaitKind]time.Duration {
	lowest := map[unwinder.WaitKind]time.Duration{}
	for _, e := range enabled {
		for _, kind := range e.kinds {
			if known, seen := lowest[kind]; options.Spans && (!seen || e.Threshold < known) {
				lowest[kind] = e.Threshold
			}
		}
	}
	return lowest
}

func (e *enabledEvent) countsIdleWaits() bool { return e.name != model.Monitor && !e.pinned }

func (e *enabledEvent) covers(w *wait) bool {
	kind := w.kind
	if w.Kind == unwinder.InPark {
		kind = w.Kind // A pinned virtual thread parks even to sleep.
	}
	return slices.Contains(e.kinds, kind) && !w.Unmounted && (!e.pinned || w.thread.VirtualID != 0)
}

func (e *enabledEvent) count(w *wait) {
	for p := range w.parts {
		if p.asleep && e.covers(w) {
			e.waits, e.duration, e.estimated = e.waits+w.waits(p), e.duration+p.weight, e.estimated || p.weight != p.length
		}
	}
}

func (e *enabledEvent) total() model.EventCount {
	return model.EventCount{Event: e.name, Count: int64(math.Round(e.waits)), Duration: e.duration, Estimated: e.estimated}
}
