// Package cfa holds the rules that find a native frame's caller. Package native reads them from a file, and
// the unwinder puts them in the kernel.
package cfa

// Rule says how to find a frame's canonical frame address (CFA): the caller's stack pointer. The
// return address is at CFA-8.
type Rule uint8

const (
	// NoRule marks code that has no unwind information, or a kind that a Row cannot express.
	NoRule Rule = iota
	// FromRegister means CFA = Register + Offset.
	FromRegister
	// FromFramePointerSlot means CFA = *(rbp + Offset), and the caller's rbp is at *rbp. GCC uses
	// it when it realigns the stack.
	FromFramePointerSlot
	// PLT means CFA = rsp + 8, and 8 more if rip&15 >= 11.
	PLT
	// SignalFrame means that rsp points at the ucontext of the interrupted code.
	SignalFrame
	// Outermost means that there is no caller.
	Outermost
)

// Row is the unwind rule from Address to the next row. Fields that its Rule does not use are zero.
type Row struct {
	Address uint32
	Offset  int32
	Rule    Rule
	// Register is a DWARF register number below 16.
	Register uint8
	// SavedFP says that the caller's rbp is at CFA+SavedFP. Zero means that rbp is unchanged.
	SavedFP int16
}

// SameRule reports whether two rows differ in their addresses alone.
func (r Row) SameRule(other Row) bool {
	other.Address = r.Address
	return r == other
}
