package native

import (
	"debug/elf"

	"github.com/jvmtap/jvmtap/internal/cfa"
)

const (
	machine = elf.EM_X86_64

	framePointerColumn  column = 6
	returnAddressColumn column = 16
	generalRegisters    column = 16

	// kernelBase is where the top 2 GiB start, which hold the kernel's code and its modules'.
	kernelBase KernelAddress = 0xffffffff80000000
)

// DWARF expressions, and parts of them.
const (
	exprRBPPlus = 0x76
	exprDeref   = "\x06"
	// rsp + 8 + ((rip & 15) >= 11) << 3
	exprPLT = "\x77\x08\x80\x00\x3f\x1a\x3b\x2a\x33\x24\x22"
	// *(rsp + 160), the rsp of a ucontext
	exprSignal = "\x77\xa0\x01\x06"
	// rbp + 0
	exprRBP = "\x76\x00"
)

func cfaExpression(expression []byte) (rule cfa.Rule, slotOffset int64) {
	switch string(expression) {
	case exprPLT:
		return cfa.PLT, 0
	case exprSignal:
		return cfa.SignalFrame, 0
	}
	c := cursor{data: expression}
	if op, offset := c.byte(), c.sleb(); op == exprRBPPlus && string(c.data) == exprDeref {
		return cfa.FromFramePointerSlot, offset
	}
	return cfa.NoRule, 0
}

func savedExpression(expression []byte) saved {
	if string(expression) == exprRBP {
		return saved{kind: atFramePointer}
	}
	return saved{kind: elsewhere}
}

// row expresses a state as a Row without an address.
func (s *frameState) row(signal bool) cfa.Row {
	fp := s.framePointer
	fpUnchanged := fp.kind == unchanged || fp.kind == undefined
	fpOnStack := fp.kind == atCFAOffset && fp.offset != 0 && fp.offset == int64(int16(fp.offset))
	switch {
	case s.returnAddress.kind == undefined:
		return cfa.Row{Rule: cfa.Outermost}
	case signal && s.cfa == cfa.SignalFrame:
		return cfa.Row{Rule: cfa.SignalFrame}
	case s.returnAddress != saved{atCFAOffset, -8}:
		return cfa.Row{}
	case s.cfa == cfa.PLT && fpUnchanged:
		return cfa.Row{Rule: cfa.PLT}
	case s.cfa == cfa.FromFramePointerSlot && fp.kind == atFramePointer && s.slotOffset == int64(int32(s.slotOffset)):
		return cfa.Row{Rule: cfa.FromFramePointerSlot, Offset: int32(s.slotOffset)}
	case s.cfa == cfa.FromRegister && (fpUnchanged || fpOnStack) && s.register < generalRegisters && s.offset == int64(int32(s.offset)):
		return cfa.Row{Rule: cfa.FromRegister, Register: uint8(s.register), Offset: int32(s.offset), SavedFP: int16(fp.offset)}
	}
	return cfa.Row{}
}
