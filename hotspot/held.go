package hotspot

import (
	"io"
	"slices"
)

// PlacedFrame is a Java frame, and where it is.
type PlacedFrame struct {
	// Address is the pc of a compiled frame, and the method of an interpreted one.
	Address Address
	// NMethod is nil for an interpreted frame.
	NMethod *NMethod
	SP, FP  Address
	// Running says that the frame was interrupted, and is not at a call.
	Running bool
	// Registers are those of a running frame, in the order of their numbers.
	Registers []Address
}

// HeldMonitor is a monitor that a frame has entered, and not left.
type HeldMonitor struct {
	// Object is 0 if escape analysis has removed it.
	Object Object
	Class  string
	// Method is the one of a compiled frame that entered it, inlined so many calls deep.
	Method *Method
	Depth  int
	// Eliminated says that the compiler has left out the locking, which no other thread could notice.
	Eliminated bool
}

// Stack reads the monitors in one thread's frames.
type Stack struct {
	locks *Locks
	code  *Code
	// thread is 0 for an unmounted virtual thread.
	thread    Thread
	low, high Address
	copied    io.ReaderAt
	// moved says that objects may have moved since the frames were copied.
	moved bool
}

// Stack takes a copy of a thread's stack from the moment of its walk, which was in an epoch. Frames that are
// frozen in the heap are read from there.
func (l *Locks) Stack(code *Code, thread Thread, copied io.ReaderAt, walked Epoch) *Stack {
	s := &Stack{locks: l, code: code, thread: thread, copied: copied, moved: true}
	if thread != 0 {
		stack := l.stackOf(thread)
		s.low, s.high, s.moved = stack.low, stack.high, l.concurrent || !walked.Lasts(l.vm.Epoch())
	}
	return s
}

func (s *Stack) isFrozen(frame *PlacedFrame) bool { return frame.SP < s.low || frame.SP >= s.high }

func (s *Stack) reader(frame *PlacedFrame) *reader {
	if s.isFrozen(frame) {
		return &reader{memory: s.locks.frozenLines()}
	}
	return &reader{memory: s.copied}
}

// Monitors returns a frame's monitors, newest first. One that cannot be read, or is in doubt, is left out.
// The newest of a thread's innermost frame may be one that it still waits for, which Holds can tell.
func (s *Stack) Monitors(frame *PlacedFrame) []HeldMonitor {
	if frame.NMethod == nil {
		return s.interpreted(frame)
	}
	pc := frame.Address
	if frame.Running {
		// The JVM has no record of this instruction, so the next one's monitors are only candidates.
		pc = frame.NMethod.Attribute(pc)
	}
	held := s.compiled(frame, pc)
	return slices.DeleteFunc(held, func(m HeldMonitor) bool { return frame.Running && (m.Eliminated || !s.Holds(m.Object)) })
}

// interpreted reads the pairs of a lock record and an object that lie below a frame's fixed part.
func (s *Stack) interpreted(frame *PlacedFrame) (held []HeldMonitor) {
	const methodSlot, pairSize = -3, 2 * wordSize
	r := s.reader(frame)
	if r.pointer(frame.FP.word(methodSlot)) != frame.Address {
		return nil
	}
	// The last slot of the fixed part has the address of the newest pair. It is the eighth in JDK 8, and later the ninth.
	for _, slot := range [...]int{-8, -9} {
		end := frame.FP.word(slot)
		at := r.pointer(end)
		if words := int(at); words < 0 {
			at = frame.FP.word(words)
		}
		if at < frame.SP || at > end || end-at > maxMonitors*pairSize || (end-at)%pairSize != 0 {
			continue
		}
		for ; at < end; at += pairSize {
			if monitor, ok := s.monitor(frame, r.pointer(at+wordSize), false); ok {
				held = append(held, monitor)
			}
		}
		break
	}
	return held
}

func (s *Stack) compiled(frame *PlacedFrame, pc Address) (held []HeldMonitor) {
	n, excluded := frame.NMethod, s.locks.vm.classes.excluded
	next := n.recordFrom(pc)
	if next == len(n.records) || n.code.Add(Offset(n.records[next].offset)) != pc {
		return nil
	}
	records, _ := decodeScopes(n.scopes, n.records[next].scope, excluded)
	for i, record := range records {
		if record.monitors == 0 || int(record.monitors) >= len(n.scopes) {
			continue
		}
		list := stream{data: n.scopes[record.monitors:], excluded: excluded}
		for _, entered := range slices.Backward(list.monitors()) {
			if monitor, ok := s.scopeMonitor(frame, entered, n.records[next]); ok {
				monitor.Method, monitor.Depth, monitor.Eliminated = s.code.Scopes(n, pc)[i].Method, len(records)-1-i, entered.eliminated
				held = append(held, monitor)
			}
		}
	}
	return held
}

func (s *Stack) scopeMonitor(frame *PlacedFrame, entered scopeMonitor, record pcRecord) (HeldMonitor, bool) {
	// A Location is a type, a bit for a register, and twice the register's number or a count of 4 bytes from sp.
	const typeMask, inRegister, offsetShift, rbp = 0xf, 0x10, 5, 5
	vm, n, argument := s.locks.vm, frame.NMethod, entered.owner.argument
	switch entered.owner.kind {
	case constantValue:
		return s.monitor(frame, s.constant(n, argument), entered.eliminated)
	case objectIDValue:
		removed := removedObjects{classes: map[uint32]uint32{}, hasProperties: vm.hasValueClasses()}
		removed.stream = stream{data: n.scopes[min(int(record.objects), len(n.scopes)):], excluded: vm.classes.excluded}
		removed.list(0)
		class := s.locks.mirrored(Object(s.constant(n, removed.classes[argument])))
		return HeldMonitor{Class: class}, class != ""
	}
	var word Address
	// Only rbp outlives a call. Any other register is lost for a frame that has stopped at a poll.
	switch register := int(argument >> offsetShift / 2); {
	case argument&inRegister == 0:
		word = s.reader(frame).pointer(frame.SP + Address(argument>>offsetShift)*4)
	case register < len(frame.Registers):
		word = frame.Registers[register]
	case register == rbp:
		word = frame.FP
	}
	if int64(argument&typeMask) == vm.tables.constants["Location::narrowoop"] {
		word = vm.objects.Oops.widen(uint32(word))
	}
	return s.monitor(frame, word, entered.eliminated)
}

// constant reads one of the objects that a compilation refers to. They start its data, unless it says otherwise.
func (s *Stack) constant(n *NMethod, index uint32) Address {
	r := s.locks.vm.reader()
	objects := n.blob.Add(Offset(r.i32(n.blob.Add(s.locks.vm.tables.optional("nmethod::_oops_offset", "CodeBlob::_data_offset")))))
	if slot := objects.word(int(index) - 1); index > 0 && slot < n.end {
		return r.pointer(slot)
	}
	return 0
}

// monitor names the object in a frame's slot. If the slot may be stale, or in another form, the object must be locked.
func (s *Stack) monitor(frame *PlacedFrame, word Address, eliminated bool) (HeldMonitor, bool) {
	if word == 0 {
		return HeldMonitor{}, false
	}
	vm, objects := s.locks.vm, []Object{Object(word)}
	if s.isFrozen(frame) {
		objects = vm.frozenForms(word)
	}
	sure := !s.moved && !frame.Running && !s.isFrozen(frame)
	for _, object := range objects {
		r := vm.reader()
		if !sure {
			object = vm.currentCopy(r, object)
		}
		locked := r.pointer(Address(object))&biasBits != unlocked
		if class := s.locks.describe(r, object); r.err == nil && (sure || locked || eliminated && len(objects) == 1 && !s.moved) {
			return HeldMonitor{Object: object, Class: class}, true
		}
	}
	return HeldMonitor{}, false
}

// frozenForms returns what a reference in a chunk may stand for. Once a GC has seen the chunk, it has the heap's form.
func (vm *VM) frozenForms(word Address) []Object {
	if vm.objects.Oops.Enabled {
		return []Object{Object(word), Object(vm.objects.Oops.widen(uint32(word)))}
	}
	return []Object{vm.decodeRoot(vm.reader(), word), Object(word)}
}

// Holds reports whether an object's own header shows that this thread has locked it, now.
func (s *Stack) Holds(object Object) bool {
	l, r := s.locks, s.locks.vm.reader()
	switch mark := r.pointer(Address(object)); {
	case r.err != nil || s.thread == 0:
		return false
	case mark&biasBits == biased:
		const ageAndEpoch = 1<<10 - 1
		return Thread(mark&^ageAndEpoch) == s.thread
	case mark&lockBits == fastLocked:
		return s.low <= mark && mark < s.high || l.fastLocker(object) == s.thread
	case mark&lockBits == inflated && !l.Layout.MonitorInTable:
		lock, err := l.Monitor(Monitor(mark - inflated))
		return err == nil && lock.Owner == s.thread
	default:
		return false
	}
}
