package hotspot

import (
	"bytes"
	"strings"
)

// MaxMethodEntries is the most that Interpreter.Entries holds.
const MaxMethodEntries = 48

// Interpreter describes the template interpreter's code.
type Interpreter struct {
	Begin, End Address
	// Entries are in address order.
	Entries []MethodEntry
	// ReturnsBegin and ReturnsEnd bound the code that a callee returns to.
	ReturnsBegin, ReturnsEnd Address
}

// MethodEntry is the code that runs before an interpreted method has a frame:
//
//	Begin: ...                          return address on top of the stack
//	Pop:   pop rax                      ... in rax from here, while the locals are pushed
//	       lea r14, [rsp+rcx*8-8]
//	Push:  push rax                     ... on top again
//	       push rbp
//	       mov rbp, rsp
//	End:
//
// An intrinsic's entry builds no frame. Its Pop and Push are 0, and End is its end.
type MethodEntry struct{ Begin, Pop, Push, End Address }

var (
	popReturnAddress = []byte{0x58, 0x4c, 0x8d, 0x74, 0xcc, 0xf8}
	enterFrame       = []byte{0x50, 0x55, 0x48, 0x8b, 0xec}
	// leaveIntrinsic is mov rsp, r13 and the first byte of a jump to a register.
	leaveIntrinsic = []byte{0x49, 0x8b, 0xe5, 0xff}
)

func findMethodEntries(code []byte, begin Address) []MethodEntry {
	pop := bytes.Index(code, popReturnAddress)
	push := bytes.Index(code[max(pop, 0):], enterFrame)
	if pop < 0 || push < 0 {
		return []MethodEntry{{Begin: begin, End: begin + Address(len(code))}}
	}
	entry := MethodEntry{Begin: begin, Pop: begin + Address(pop), Push: begin + Address(pop+push)}
	entry.End = entry.Push + Address(len(enterFrame))
	// In JDK 8 an intrinsic's entry is followed by a plain one, as its slow path.
	if leave := bytes.LastIndex(code[:pop], leaveIntrinsic); leave >= 0 {
		entry.Begin += Address(leave + len(leaveIntrinsic) + 1)
		return []MethodEntry{{Begin: begin, End: entry.Begin}, entry}
	}
	return []MethodEntry{entry}
}

func (vm *VM) readInterpreter(r *reader, need *requirements) Interpreter {
	const maxCodelets, maxEntrySize = 1024, 1 << 16
	queue := r.pointer(need.static("AbstractInterpreter::_code"))
	begin := r.pointer(queue.Add(need.offset("StubQueue::_stub_buffer")))
	interpreter := Interpreter{Begin: begin, End: begin + Address(r.u32(queue.Add(need.offset("StubQueue::_queue_end"))))}
	sizeAt, descriptionAt := need.offset("InterpreterCodelet::_size"), need.offset("InterpreterCodelet::_description")
	for count, codelet := 0, begin; codelet < interpreter.End && r.err == nil; count++ {
		size := int(r.i32(codelet.Add(sizeAt)))
		if size <= 0 || count == maxCodelets {
			r.fail("interpreter codelet %d of %d bytes", count, size)
		}
		switch description := r.cString(r.pointer(codelet.Add(descriptionAt))); {
		case strings.Contains(description, "method entry point") && len(interpreter.Entries)+2 <= MaxMethodEntries:
			interpreter.Entries = append(interpreter.Entries, findMethodEntries(r.block(codelet, size, maxEntrySize), codelet)...)
		case strings.HasSuffix(description, "return entry points"):
			if interpreter.ReturnsBegin == 0 {
				interpreter.ReturnsBegin = codelet
			}
			interpreter.ReturnsEnd = codelet + Address(size)
		}
		codelet += Address(size)
	}
	return interpreter
}

// readContinuationLayout takes the place of _cont_entry, which JDK 21 has in no table, from the barrier's
// first instruction: mov rsp, [r15+entry].
func (vm *VM) readContinuationLayout() ContinuationLayout {
	r := vm.reader()
	barrier := r.pointer(vm.static("StubRoutines::_cont_returnBarrier", "_ZN12StubRoutines19_cont_returnBarrierE"))
	code := r.upTo(barrier, 7)
	slot := vm.static("ContinuationEntry::_return_pc", "_ZN17ContinuationEntry10_return_pcE")
	if !bytes.HasPrefix(code, []byte{0x49, 0x8b, 0xa7}) || slot == 0 {
		return ContinuationLayout{}
	}
	return ContinuationLayout{Barrier: barrier, ReturnSlot: slot, Entry: Offset(code.i32(3))}
}
