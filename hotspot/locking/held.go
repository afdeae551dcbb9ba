package locking

import (
	"io"
	"slices"

	"github.com/jvmtap/jvmtap/hotspot/codecache"
	"github.com/jvmtap/jvmtap/hotspot/javathread"
	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/x86"
)

// Frame is a Java frame with its position on the stack.
type Frame struct {
	// Address is the pc of a compiled frame, and the method of an interpreted one.
	Address remote.Address
	// NMethod is nil for an interpreted frame.
	NMethod *codecache.NMethod
	SP, FP  remote.Address
	// Running says that the frame was interrupted at an arbitrary instruction, and is not at a call.
	Running bool
	// Registers are those of a running frame, indexed by register number.
	Registers []remote.Address
}

// HeldMonitor is a monitor that a frame has entered, and not left.
type HeldMonitor struct {
	// Object is 0 if escape analysis has removed it.
	Object oops.Object
	Class  string
	// Method is set for a compiled frame. It is the method that entered the monitor, and is inlined Depth calls deep.
	Method *codecache.Method
	Depth  int
	// Eliminated says that the compiler removed the locking, because no other thread could notice it.
	Eliminated bool
}

// Stack reads the monitors in one thread's frames.
type Stack struct {
	locks    *Locks
	resolver *codecache.Resolver
	// thread is 0 for an unmounted virtual thread.
	thread    javathread.Thread
	low, high remote.Address
	copied    io.ReaderAt
	// moved says that objects may have moved since the frames were copied.
	moved bool
}

// Stack returns a reader of the monitors in a thread's frames. copied is a copy of the stack from the moment when it was
// walked, and walked is the GC epoch before that. Frames that a virtual thread has frozen into the heap are read from
// there.
func (l *Locks) Stack(code *codecache.Resolver, thread javathread.Thread, copied io.ReaderAt, walked oops.Epoch) *Stack {
	s := &Stack{locks: l, resolver: code, thread: thread, copied: copied, moved: true}
	if thread != 0 {
		stack := l.stackOf(thread)
		s.low, s.high, s.moved = stack.low, stack.high, l.concurrent || !walked.Lasts(l.objects.Epoch())
	}
	return s
}

func (s *Stack) isFrozen(frame *Frame) bool { return frame.SP < s.low || frame.SP >= s.high }

func (s *Stack) reader(frame *Frame) *remote.Reader {
	if s.isFrozen(frame) {
		return &remote.Reader{Memory: s.locks.frozenLines()}
	}
	return &remote.Reader{Memory: s.copied}
}

// Monitors returns a frame's monitors, newest first. It leaves out any that cannot be read or is uncertain. The newest
// monitor of a thread's innermost frame may be one that the thread is still waiting to enter; Holds tells which.
func (s *Stack) Monitors(frame *Frame) []HeldMonitor {
	if frame.NMethod == nil {
		return s.interpreted(frame)
	}
	pc := frame.Address
	if frame.Running {
		// The JVM has no debug information for this instruction. The monitors at the next one that has some are only
		// candidates.
		pc = frame.NMethod.Attribute(pc)
	}
	held := s.compiled(frame, pc)
	return slices.DeleteFunc(held, func(m HeldMonitor) bool { return frame.Running && (m.Eliminated || !s.Holds(m.Object)) })
}

// interpreted reads the monitors of an interpreted frame. Each is a lock record and an object, below the frame's fixed
// part.
func (s *Stack) interpreted(frame *Frame) (held []HeldMonitor) {
	const pairSize = 2 * remote.WordSize
	r := s.reader(frame)
	if r.Pointer(frame.FP.Word(x86.MethodSlot)) != frame.Address {
		return nil
	}
	for _, slot := range x86.MonitorTopSlots {
		end := frame.FP.Word(slot)
		at := r.Pointer(end)
		if words := int(at); words < 0 {
			at = frame.FP.Word(words)
		}
		if at < frame.SP || at > end || end-at > codecache.MaxMonitors*pairSize || (end-at)%pairSize != 0 {
			continue
		}
		for ; at < end; at += pairSize {
			if monitor, ok := s.monitor(frame, r.Pointer(at+remote.WordSize), false); ok {
				held = append(held, monitor)
			}
		}
		break
	}
	return held
}

func (s *Stack) compiled(frame *Frame, pc remote.Address) (held []HeldMonitor) {
	for _, entered := range s.resolver.Monitors(frame.NMethod, pc) {
		if monitor, ok := s.compiledMonitor(frame, entered); ok {
			monitor.Method, monitor.Depth, monitor.Eliminated = entered.Method, entered.Depth, entered.Eliminated
			held = append(held, monitor)
		}
	}
	return held
}

func (s *Stack) compiledMonitor(frame *Frame, entered codecache.Monitor) (HeldMonitor, bool) {
	var word remote.Address
	// Only the frame pointer survives a call. The other registers of a frame that has stopped at a poll are lost.
	switch {
	case entered.Storage == codecache.ScalarReplaced:
		class := s.locks.mirrored(entered.Constant)
		return HeldMonitor{Class: class}, class != ""
	case entered.Storage == codecache.InConstant:
		word = remote.Address(entered.Constant)
	case entered.Storage == codecache.OnStack:
		word = s.reader(frame).Pointer(frame.SP + remote.Address(entered.Index))
	case int(entered.Index) < len(frame.Registers):
		word = frame.Registers[entered.Index]
	case entered.Index == x86.FramePointer:
		word = frame.FP
	}
	if entered.Narrow {
		word = s.locks.objects.Format.Oops.Widen(uint32(word))
	}
	return s.monitor(frame, word, entered.Eliminated)
}

// monitor describes the object that a word from a frame refers to. If the word may be stale, or may be in another
// encoding, it is accepted only if that object is locked.
func (s *Stack) monitor(frame *Frame, word remote.Address, eliminated bool) (HeldMonitor, bool) {
	if word == 0 {
		return HeldMonitor{}, false
	}
	vm, objects, candidates := s.locks.vm, s.locks.objects, []oops.Object{oops.Object(word)}
	if s.isFrozen(frame) {
		candidates = objects.ChunkReferenceCandidates(word)
	}
	sure := !s.moved && !frame.Running && !s.isFrozen(frame)
	for _, object := range candidates {
		r := vm.NewReader()
		if !sure {
			object = objects.CurrentCopy(r, object)
		}
		locked := r.Pointer(remote.Address(object))&oops.MarkBiasBits != oops.MarkUnlocked
		if class := s.locks.describe(r, object); r.Err == nil && (sure || locked || eliminated && len(candidates) == 1 && !s.moved) {
			return HeldMonitor{Object: object, Class: class}, true
		}
	}
	return HeldMonitor{}, false
}

// Holds reports whether this thread has locked an object right now, according to the object's header.
func (s *Stack) Holds(object oops.Object) bool {
	l, r := s.locks, s.locks.vm.NewReader()
	switch mark := r.Pointer(remote.Address(object)); {
	case r.Err != nil || s.thread == 0:
		return false
	case mark&oops.MarkBiasBits == oops.MarkBiased:
		const ageAndEpoch = 1<<10 - 1
		return javathread.Thread(mark&^ageAndEpoch) == s.thread
	case mark&oops.MarkLockBits == oops.MarkFastLocked:
		return s.low <= mark && mark < s.high || l.fastLocker(object) == s.thread
	case mark&oops.MarkLockBits == oops.MarkInflated && !l.Layout.MonitorInTable:
		lock, err := l.Monitor(Monitor(mark - oops.MarkInflated))
		return err == nil && lock.Owner == s.thread
	default:
		return false
	}
}
