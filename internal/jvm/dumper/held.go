package dumper

import (
	"github.com/jvmtap/jvmtap/hotspot/codecache"
	"github.com/jvmtap/jvmtap/hotspot/javathread"
	"github.com/jvmtap/jvmtap/hotspot/locking"
	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/internal/jvm/threaddump"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

// heldReader finds the monitors in the frames of one capture.
type heldReader struct {
	locks *locking.Locks
	code  *codecache.Resolver
	// epoch is the GC epoch from before the stacks were walked.
	epoch oops.Epoch
}

// read returns the monitors that a thread's frames hold. t.Stack must be set. It has one location for each frame, unless
// it was truncated.
func (h heldReader) read(t *threaddump.Thread, answer *unwinder.DumpedThread) (held []threaddump.Held) {
	frames, places := answer.Frames, answer.Places
	if len(places) != len(frames) || len(t.Stack) == 0 {
		return nil
	}
	stack, innermost := h.locks.Stack(h.code, t.Address, answer.Stack, h.epoch), true
	for i, frame := range frames[:min(len(frames), len(t.Stack))] {
		placed := locking.Frame{Address: frame.Address, SP: places[i].SP, FP: places[i].FP, Running: innermost && t.VMState == javathread.StateInJava}
		switch frame.Kind {
		case unwinder.Interpreted:
			// A method that has not built its frame yet has its caller's frame pointer, and must not show the caller's
			// monitors.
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
				held = append(held, threaddump.Held{Location: i, Line: line, Object: monitor.Object, Class: monitor.Class, Eliminated: monitor.Eliminated})
			}
		}
		innermost = false
	}
	return held
}

// mayStillWant reports whether a thread may still be waiting to enter the newest monitor of its innermost frame. The
// frame records that monitor before the thread has acquired it.
func mayStillWant(t *threaddump.Thread, monitor *locking.HeldMonitor, stack *locking.Stack) bool {
	switch {
	case monitor.Eliminated:
		return false
	case t.Status&threaddump.BlockedOnEnter != 0:
		return true
	default:
		// A thread that waits on another monitor, or is in a native method, has already entered this one.
		return t.Target.Waiting == 0 && t.VMState != javathread.StateInNative && !stack.Holds(monitor.Object)
	}
}

// lineOf returns the index of the line, within a location, of the method that entered a monitor. shown is false if that
// line was truncated or is a guess.
func lineOf(location *model.Location, monitor *locking.HeldMonitor) (line int, shown bool) {
	line = len(location.Lines) - 1 - monitor.Depth
	if line < location.Guessed() || !location.Lines[line].Function.Java {
		return 0, false
	}
	method := monitor.Method
	return line, method == nil && len(location.Lines) == 1 || method != nil && location.Lines[line].Function.Name == method.Class+"."+method.Name
}
