package dump

import (
	"github.com/jvmtap/jvmtap/hotspot/codecache"
	"github.com/jvmtap/jvmtap/hotspot/javathread"
	"github.com/jvmtap/jvmtap/hotspot/locking"
	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

// heldReader finds the monitors in the frames of one capture.
type heldReader struct {
	locks *locking.Locks
	code  *codecache.Resolver
	// epoch is from before the walks.
	epoch oops.Epoch
}

// read needs the thread's Stack, which has a location for each of the frames unless it was cut.
func (h heldReader) read(t *Thread, answer *unwinder.DumpedThread) (held []Held) {
	frames, places := answer.Frames, answer.Places
	if len(places) != len(frames) || len(t.Stack) == 0 {
		return nil
	}
	stack, innermost := h.locks.Stack(h.code, t.Address, answer.Stack, h.epoch), true
	for i, frame := range frames[:min(len(frames), len(t.Stack))] {
		placed := locking.Frame{Address: frame.Address, SP: places[i].SP, FP: places[i].FP, Running: innermost && t.state == javathread.StateInJava}
		switch frame.Kind {
		case unwinder.Interpreted:
			// A method that has no frame yet shows its caller's.
			if i+1 < len(frames) && frames[i+1].Kind == unwinder.Interpreted && places[i+1].FP == placed.FP {
				continue
			}
		case unwinder.Compiled:
			placed.NMethod, _ = h.code.NMethod(frame.Address, frame.Cookie)
			if placed.NMethod == nil {
				continue
			}
			placed.Running = frame.Interrupted
			if placed.Running {
				placed.Registers = answer.Registers
			}
		default:
			continue
		}
		for n, monitor := range stack.Monitors(&placed) {
			line, shown := lineOf(t.Stack[i], &monitor)
			if wanted := innermost && n == 0 && mayStillWant(t, &monitor, stack); shown && !wanted {
				held = append(held, Held{Location: i, Line: line, Object: monitor.Object, Class: monitor.Class, Eliminated: monitor.Eliminated})
			}
		}
		innermost = false
	}
	return held
}

// mayStillWant is for the newest monitor of the innermost frame, which is there before the thread has won it.
func mayStillWant(t *Thread, monitor *locking.HeldMonitor, stack *locking.Stack) bool {
	switch {
	case monitor.Eliminated:
		return false
	case t.Status&blockedOnEnter != 0:
		return true
	default:
		// A thread that waits in the VM on another monitor, or is in a native method, is past entering this one.
		return t.seen.waiting == 0 && t.state != javathread.StateInNative && !stack.Holds(monitor.Object)
	}
}

// lineOf finds the line of the method that entered a monitor, unless that line was cut or is a guess.
func lineOf(location *model.Location, monitor *locking.HeldMonitor) (line int, shown bool) {
	line = len(location.Lines) - 1 - monitor.Depth
	if line < location.Guessed() || !location.Lines[line].Function.Java {
		return 0, false
	}
	method := monitor.Method
	return line, method == nil && len(location.Lines) == 1 || method != nil && location.Lines[line].Function.Name == method.Class+"."+method.Name
}
