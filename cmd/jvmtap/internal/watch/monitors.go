package watch

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jvmtap/jvmtap/internal/frames"
	"github.com/jvmtap/jvmtap/internal/jvm/dumper"
	"github.com/jvmtap/jvmtap/internal/jvm/threaddump"
	"github.com/jvmtap/jvmtap/internal/model"
)

// heldMonitor is a monitor that a thread holds while it waits. It lacks the object's address, which a GC may change.
type heldMonitor struct {
	javaID, virtualID int64
	text              string
}

// heldMonitors leaves out those that the JDK's idle threads hold by design, and the one that Object.wait releases.
func heldMonitors(dump *threaddump.Dump) (monitors []heldMonitor) {
	for _, t := range dump.Threads {
		if state := t.Status.State(); !t.Java || state != "WAITING" && state != "TIMED_WAITING" {
			continue
		}
		for _, held := range t.Held {
			lines := t.Stack[held.Location].Lines
			released := t.Wait != nil && t.Wait.Kind == threaddump.Waiting && t.Wait.Lock.Class == held.Class
			if held.Line < len(lines) && !released && !held.Eliminated && frames.OriginOf(lines[held.Line].Function.Name) == frames.Application {
				text := fmt.Sprintf(`"%s" waits at %s, with a %s locked in %s`, t.Name, frames.Blamed(t.Stack), held.Class, lines[held.Line])
				monitors = append(monitors, heldMonitor{t.JavaID, t.VirtualID, text})
				break
			}
		}
	}
	return monitors
}

// addHeldMonitors logs those that are still held as at the start. No profile shows them, since nobody waits for them yet.
func (w *Watch) addHeldMonitors(ctx context.Context, at time.Time) {
	if len(w.monitors) == 0 {
		return
	}
	dump, err := dumper.Take(ctx, w.jvm.Process, w.dumpOptions)
	if err != nil {
		return // A JVM that has gone holds none.
	}
	report := model.Report{Resource: w.jvm.Resource}
	for _, monitor := range heldMonitors(dump) {
		if slices.Contains(w.monitors, monitor) {
			report.Logs = append(report.Logs, model.Log{Name: model.HeldMonitorEvent, Time: at, Message: monitor.text})
		}
	}
	w.Add(report)
}
