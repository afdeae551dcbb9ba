package probesite

import (
	"slices"

	"golang.org/x/arch/x86/x86asm"

	"github.com/jvmtap/jvmtap/internal/elf/native"
)

// role is what an instruction tells about an indirect jump near it.
type role uint8

const (
	noRole           role = iota
	landingPad            // endbr64
	growsStack            // push, or any write to rsp
	releasesFrame         // leave, or pop of a callee-saved register
	loadsTableOffset      // movslq (%rdx,%rax,4),%rax
	addsRegisters         // add %rdx,%rax
	indexes               // jmp *(%rdx,%rax,8), or a mov from there
	jumpsByRegister       // jmp *%rax
	jumpsByPointer        // jmp *16(%rax)
	jumpsByGOT            // jmp *16(%rip)
)

func (r role) computesTarget() bool {
	return r == loadsTableOffset || r == addsRegisters || r == indexes
}

func roleOf(in x86asm.Inst) role {
	first, firstIsRegister := in.Args[0].(x86asm.Reg)
	_, secondIsRegister := in.Args[1].(x86asm.Reg)
	source, _ := in.Args[1].(x86asm.Mem)
	switch {
	case in.Op == x86asm.JMP:
		switch slot, ok := in.Args[0].(x86asm.Mem); {
		case firstIsRegister:
			return jumpsByRegister
		case slot.Index != 0:
			return indexes
		case slot.Base == x86asm.RIP:
			return jumpsByGOT
		case ok:
			return jumpsByPointer
		}
	case in.Op == x86asm.LEAVE, in.Op == x86asm.POP && slices.Contains(calleeSaved, first):
		return releasesFrame
	case in.Op == x86asm.PUSH, first == x86asm.RSP:
		return growsStack
	case in.Op == x86asm.MOVSXD && source.Index != 0 && source.Scale == 4:
		return loadsTableOffset
	case in.Op == x86asm.MOV && source.Index != 0 && source.Scale == 8:
		return indexes
	case in.Op == x86asm.ADD && first >= x86asm.RAX && first <= x86asm.R15 && secondIsRegister:
		return addsRegisters
	}
	return noRole
}

type jumpKind uint8

const (
	unknownJump jumpKind = iota
	tailCall
	jumpTable
)

// classifyJump judges the indirect jump that ends code. A switch in a shared library is
//
//	movslq (%rdx,%rax,4),%rax
//	add    %rdx,%rax
//	jmp    *%rax
//
// A tail call has no arithmetic on its target, and no frame is left when it jumps.
func (b *body) classifyJump(code []instruction) jumpKind {
	run := b.straightRun(code)
	find := func(r role) int { return slices.IndexFunc(run, func(in instruction) bool { return in.role == r }) }
	jump := run[len(run)-1].role
	load, add := find(loadsTableOffset), find(addsRegisters)
	computed := jump == indexes || jump == jumpsByRegister && slices.ContainsFunc(run, func(in instruction) bool { return in.role.computesTarget() })
	released := find(releasesFrame) >= 0
	switch {
	case jump == jumpsByGOT:
		return tailCall
	case jump == jumpsByRegister && load >= 0 && add > load && !released:
		return jumpTable
	case computed:
		return unknownJump
	case released, !b.hasFrame && (jump == jumpsByPointer || !b.mayIndexTable):
		return tailCall
	}
	return unknownJump
}

func isPLTStub(f *native.File, address native.Address) bool {
	in, err := decodeAt(f, address)
	if in.role == landingPad {
		in, err = decodeAt(f, address+native.Address(in.size))
	}
	return err == nil && in.role == jumpsByGOT
}
