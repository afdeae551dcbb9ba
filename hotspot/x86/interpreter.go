// Package x86 holds all that the hotspot packages know about x86-64: instruction sequences, registers and frame slots.
//
// It describes the JVM's machine and not ours, so it compiles on every platform.
package x86

import (
	"bytes"
	"strings"

	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
)

// MaxMethodEntries is the maximum length of Interpreter.Entries.
const MaxMethodEntries = 48

// Interpreter describes the template interpreter's code.
type Interpreter struct {
	Begin, End remote.Address
	// Entries are in address order.
	Entries []MethodEntry
	// ReturnsBegin and ReturnsEnd bound the code that a callee returns to.
	ReturnsBegin, ReturnsEnd remote.Address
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
type MethodEntry struct{ Begin, Pop, Push, End remote.Address }

var (
	popReturnAddress = []byte{0x58, 0x4c, 0x8d, 0x74, 0xcc, 0xf8}
	enterFrame       = []byte{0x50, 0x55, 0x48, 0x8b, 0xec}
	// leaveIntrinsic is mov rsp, r13 and the first byte of a jump to a register.
	leaveIntrinsic = []byte{0x49, 0x8b, 0xe5, 0xff}
)

func findMethodEntries(code []byte, begin remote.Address) []MethodEntry {
	pop := bytes.Index(code, popReturnAddress)
	push := bytes.Index(code[max(pop, 0):], enterFrame)
	if pop < 0 || push < 0 {
		return []MethodEntry{{Begin: begin, End: begin + remote.Address(len(code))}}
	}
	entry := MethodEntry{Begin: begin, Pop: begin + remote.Address(pop), Push: begin + remote.Address(pop+push)}
	entry.End = entry.Push + remote.Address(len(enterFrame))
	// In JDK 8 an intrinsic's entry is followed by a plain one, as its slow path.
	if leave := bytes.LastIndex(code[:pop], leaveIntrinsic); leave >= 0 {
		entry.Begin += remote.Address(leave + len(leaveIntrinsic) + 1)
		return []MethodEntry{{Begin: begin, End: entry.Begin}, entry}
	}
	return []MethodEntry{entry}
}

// ReadInterpreter finds the interpreter's method entries and return entries.
func ReadInterpreter(r *remote.Reader, need *vmstructs.Requirements) Interpreter {
	const maxCodelets, maxEntrySize = 1024, 1 << 16
	queue := r.Pointer(need.Static("AbstractInterpreter::_code"))
	begin := r.Pointer(queue.Add(need.Offset("StubQueue::_stub_buffer")))
	interpreter := Interpreter{Begin: begin, End: begin + remote.Address(r.U32(queue.Add(need.Offset("StubQueue::_queue_end"))))}
	sizeAt, descriptionAt := need.Offset("InterpreterCodelet::_size"), need.Offset("InterpreterCodelet::_description")
	for count, codelet := 0, begin; codelet < interpreter.End && r.Err == nil; count++ {
		size := int(r.I32(codelet.Add(sizeAt)))
		if size <= 0 || count == maxCodelets {
			r.Fail("interpreter codelet %d of %d bytes", count, size)
		}
		switch description := r.CString(r.Pointer(codelet.Add(descriptionAt))); {
		case strings.Contains(description, "method entry point") && len(interpreter.Entries)+2 <= MaxMethodEntries:
			interpreter.Entries = append(interpreter.Entries, findMethodEntries(r.Block(codelet, size, maxEntrySize), codelet)...)
		case strings.HasSuffix(description, "return entry points"):
			if interpreter.ReturnsBegin == 0 {
				interpreter.ReturnsBegin = codelet
			}
			interpreter.ReturnsEnd = codelet + remote.Address(size)
		}
		codelet += remote.Address(size)
	}
	return interpreter
}

// ContinuationEntryOffset returns the offset of _cont_entry in a JavaThread, which JDK 21 lists in no table. It takes it
// from the first instruction of the continuation return barrier: mov rsp, [r15+offset].
func ContinuationEntryOffset(r *remote.Reader, barrier remote.Address) (offset remote.Offset, found bool) {
	code := r.UpTo(barrier, 7)
	return remote.Offset(code.I32(3)), bytes.HasPrefix(code, []byte{0x49, 0x8b, 0xa7})
}
