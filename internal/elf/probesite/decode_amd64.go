package probesite

import (
	"bytes"
	"fmt"
	"slices"

	"golang.org/x/arch/x86/x86asm"

	"github.com/jvmtap/jvmtap/internal/elf/native"
)

const (
	maxInstructionBytes = 15
	lockPrefix          = 0xf0
)

var (
	// x86asm does not know these two, which libjvm uses.
	endbr64   = []byte{0xf3, 0x0f, 0x1e, 0xfa}
	serialize = []byte{0x0f, 0x01, 0xe8}

	calleeSaved = []x86asm.Reg{x86asm.RBX, x86asm.RBP, x86asm.R12, x86asm.R13, x86asm.R14, x86asm.R15}

	argumentRegisters = []x86asm.Reg{
		x86asm.RDI, x86asm.EDI, x86asm.DI, x86asm.DIB,
		x86asm.RSI, x86asm.ESI, x86asm.SI, x86asm.SIB,
		x86asm.RDX, x86asm.EDX, x86asm.DX, x86asm.DL, x86asm.DH,
		x86asm.RCX, x86asm.ECX, x86asm.CX, x86asm.CL, x86asm.CH,
		x86asm.R8, x86asm.R8L, x86asm.R8W, x86asm.R8B,
		x86asm.R9, x86asm.R9L, x86asm.R9W, x86asm.R9B,
	}
	firstArgument = argumentRegisters[:4]
)

// decode reads the first instruction of code.
func decode(code []byte, address native.Address) (instruction, error) {
	if bytes.HasPrefix(code, endbr64) {
		return instruction{address: address, size: uint8(len(endbr64)), keepsArguments: true, keepsFirst: true, role: landingPad}, nil
	}
	if bytes.HasPrefix(code, serialize) {
		return instruction{address: address, size: uint8(len(serialize))}, nil
	}
	// x86asm can index past the end of a truncated instruction, so it gets room to spare.
	var padded [2 * maxInstructionBytes]byte
	copy(padded[:], code)
	raw, err := x86asm.Decode(padded[:], 64)
	if raw.Op == x86asm.VZEROUPPER || raw.Op == x86asm.VZEROALL {
		// It takes the byte after these for an operand. They end at their opcode, which follows a VEX prefix.
		raw.Len = map[byte]int{0xc5: 3, 0xc4: 4}[padded[0]]
	}
	// It reports an unknown instruction that has a prefix as the prefix alone, with no Op.
	if err != nil || raw.Op == 0 || raw.Len == 0 || raw.Len > min(len(code), maxInstructionBytes) || !trusted(raw) {
		return instruction{}, fmt.Errorf("cannot decode the instruction at %#x", address)
	}
	in := instruction{
		address: address, size: uint8(raw.Len), flow: flowOf(raw), role: roleOf(raw),
		emulated: emulated(code[:raw.Len]), nop: raw.Op == x86asm.NOP,
		keepsArguments: keeps(raw, argumentRegisters), keepsFirst: keeps(raw, firstArgument),
		locked: code[0] == lockPrefix, checksCanary: checksCanary(raw),
	}
	if distance, ok := raw.Args[0].(x86asm.Rel); ok {
		in.target = address + native.Address(int64(raw.Len)+int64(distance))
	}
	return in, nil
}

// checksCanary matches the first of: sub %fs:0x28,%rax; jne fail; add $n,%rsp; pop ...; ret
func checksCanary(in x86asm.Inst) bool {
	compares := in.Op == x86asm.SUB || in.Op == x86asm.XOR || in.Op == x86asm.CMP
	memory, _ := in.Args[1].(x86asm.Mem)
	return compares && memory.Segment == x86asm.FS && memory.Base == 0 && memory.Index == 0 && memory.Disp == 0x28
}

// trusted reports whether a decoded instruction can be relied on. It refuses far transfers, and 16-bit branches, whose
// length differs between Intel and AMD.
func trusted(in x86asm.Inst) bool {
	switch in.Op {
	case x86asm.LJMP, x86asm.LCALL, x86asm.LRET, x86asm.IRET, x86asm.IRETD, x86asm.IRETQ:
		return false
	}
	_, relative := in.Args[0].(x86asm.Rel)
	return !relative || in.DataSize != 16
}

func flowOf(in x86asm.Inst) flow {
	_, relative := in.Args[0].(x86asm.Rel)
	switch in.Op {
	case x86asm.RET:
		return returns
	case x86asm.CALL, x86asm.SYSCALL, x86asm.SYSENTER, x86asm.INT:
		return calls
	case x86asm.UD0, x86asm.UD1, x86asm.UD2, x86asm.HLT:
		return traps
	case x86asm.JMP:
		if relative {
			return jumps
		}
		return jumpsIndirectly
	}
	if relative {
		return branches
	}
	return continues
}

// emulated reports whether every kernel from 6.1 on emulates an instruction (see
// arch/x86/kernel/uprobes.c). Only later ones emulate long nops.
func emulated(code []byte) bool {
	switch op := code[0]; op {
	case 0x90, 0xe8, 0xe9, 0xeb: // nop, call, jmp
		return true
	case 0x41: // push %r8 to %r15
		return code[1]&0xf8 == 0x50
	case 0x0f: // near jcc
		return code[1]&0xf0 == 0x80
	default: // push, short jcc
		return op&0xf8 == 0x50 || op&0xf0 == 0x70
	}
}

// keeps reports which argument registers an instruction preserves. It knows only the instructions of prologues, none of
// which writes an argument register implicitly.
func keeps(in x86asm.Inst, registers []x86asm.Reg) bool {
	switch in.Op {
	case x86asm.NOP, x86asm.CMP, x86asm.TEST, x86asm.BT, x86asm.PUSH, x86asm.UCOMISS, x86asm.UCOMISD, x86asm.COMISS, x86asm.COMISD:
		return true
	case x86asm.MOV, x86asm.MOVZX, x86asm.MOVSX, x86asm.MOVSXD, x86asm.LEA,
		x86asm.ADD, x86asm.SUB, x86asm.AND, x86asm.OR, x86asm.XOR, x86asm.NOT, x86asm.NEG, x86asm.INC, x86asm.DEC,
		x86asm.SHL, x86asm.SHR, x86asm.SAR, x86asm.PXOR, x86asm.XORPS, x86asm.MOVD, x86asm.MOVQ, x86asm.MOVSS,
		x86asm.MOVSD_XMM, x86asm.MOVAPS, x86asm.MOVAPD, x86asm.MOVUPS, x86asm.MOVDQA, x86asm.MOVDQU:
		written, _ := in.Args[0].(x86asm.Reg)
		return !slices.Contains(registers, written)
	}
	return false
}
