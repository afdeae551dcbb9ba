package x86

import (
	"encoding/binary"

	"golang.org/x/arch/x86/x86asm"

	"github.com/jvmtap/jvmtap/hotspot/remote"
)

// vmStructs does not list some sizes. Only the getters in libjvm know where they are stored, for example
//
//	CodeHeap::allocated_capacity:  mov 0x108(%rdi),%rax; sub 0x128(%rdi),%rax; mov 0xf8(%rdi),%ecx; shl %cl,%rax; ret
//
// Such a getter is emulated in our own process, with reads of the JVM's memory. It may compute,
// branch, call and use a stack of its own. Any other instruction or store makes its value unknown.

const (
	maxGetterSteps        = 512
	maxGetterInstructions = 1024
	// getterStack is the address of the emulated stack. No process maps it.
	getterStack      = 1 << 62
	getterStackWords = 64
)

// Getters emulates small functions of libjvm. It caches their decoded instructions, since that code does not change.
type Getters map[remote.Address]*x86asm.Inst

func (g Getters) decode(r *remote.Reader, pc remote.Address) *x86asm.Inst {
	if inst, ok := g[pc]; ok {
		return inst
	}
	const longest, endbr64 = 15, 0xfa1e0ff3
	code := r.UpTo(pc, longest)
	inst, err := x86asm.Decode(code, 64)
	if code.U32(0) == endbr64 {
		inst, err = x86asm.Inst{Op: x86asm.NOP, Len: 4}, nil
	}
	if err != nil || r.Err != nil || len(g) == maxGetterInstructions {
		r.Fail("no getter at %s", pc)
		return &x86asm.Inst{}
	}
	g[pc] = &inst
	return &inst
}

// evaluation is the state of one call.
type evaluation struct {
	*remote.Reader
	inst      *x86asm.Inst
	pc        remote.Address
	registers [16]uint64
	stack     [getterStackWords]uint64
	// left and right are the operands of the last comparison, extended to 64 bits.
	left, right uint64
}

const rax, rsp, rbp, rdi = 0, 4, 5, 7

// Call returns what a function would return for one argument. It fails r if the function cannot be emulated.
func (g Getters) Call(r *remote.Reader, function, argument remote.Address) int64 {
	e := evaluation{Reader: r, pc: function}
	e.registers[rdi], e.registers[rsp] = uint64(argument), getterStack+getterStackWords*remote.WordSize
	e.push(0)
	for range maxGetterSteps {
		e.inst = g.decode(r, e.pc)
		if r.Err != nil {
			return 0
		}
		e.pc += remote.Address(e.inst.Len)
		e.step()
		if r.Err == nil && e.pc == 0 && e.inst.Op == x86asm.RET {
			return int64(e.registers[rax])
		}
	}
	r.Fail("the getter at %s does not end", function)
	return 0
}

func (e *evaluation) step() {
	to, from := e.inst.Args[0], e.inst.Args[1]
	result := func(value uint64) {
		e.set(to, value)
		e.compare(value, 0)
	}
	switch op := e.inst.Op; op {
	case x86asm.NOP:
	case x86asm.MOV, x86asm.MOVZX:
		e.set(to, e.get(from))
	case x86asm.MOVSXD:
		e.set(to, uint64(int32(e.get(from))))
	case x86asm.LEA:
		memory, _ := from.(x86asm.Mem)
		e.set(to, e.address(memory))
	case x86asm.ADD:
		result(e.get(to) + e.get(from))
	case x86asm.INC:
		result(e.get(to) + 1)
	case x86asm.SUB:
		left, right := e.get(to), e.get(from)
		e.set(to, left-right)
		e.compare(left, right)
	case x86asm.AND:
		result(e.get(to) & e.get(from))
	case x86asm.XOR:
		result(e.get(to) ^ e.get(from))
	case x86asm.SHL:
		result(e.get(to) << (e.get(from) & 63))
	case x86asm.SHR:
		result(e.get(to) >> (e.get(from) & 63))
	case x86asm.CMP:
		e.compare(e.get(to), e.get(from))
	case x86asm.TEST:
		e.compare(e.get(to)&e.get(from), 0)
	case x86asm.PUSH:
		e.push(e.get(to))
	case x86asm.POP:
		e.set(to, e.pop())
	case x86asm.LEAVE:
		e.registers[rsp] = e.registers[rbp]
		e.registers[rbp] = e.pop()
	case x86asm.CALL:
		target := e.get(to)
		e.push(uint64(e.pc))
		e.pc = remote.Address(target)
	case x86asm.RET:
		e.pc = remote.Address(e.pop())
	default:
		if holds := e.condition(op); from != nil && holds {
			e.set(to, e.get(from))
		} else if holds {
			e.pc = remote.Address(e.get(to))
		}
	}
}

// compare sign-extends both operands, which keeps their unsigned order too.
func (e *evaluation) compare(left, right uint64) {
	size := e.inst.MemBytes
	if register, ok := e.inst.Args[0].(x86asm.Reg); ok {
		_, size = e.register(register)
	}
	spare := 64 - 8*min(size, remote.WordSize)
	e.left, e.right = uint64(int64(left<<spare)>>spare), uint64(int64(right<<spare)>>spare)
}

// condition reports whether a jump or a conditional move is taken.
func (e *evaluation) condition(op x86asm.Op) bool {
	switch op {
	case x86asm.JMP:
		return true
	case x86asm.JE, x86asm.CMOVE:
		return e.left == e.right
	case x86asm.JNE, x86asm.CMOVNE:
		return e.left != e.right
	case x86asm.JA, x86asm.CMOVA:
		return e.left > e.right
	case x86asm.JAE, x86asm.CMOVAE:
		return e.left >= e.right
	case x86asm.JB, x86asm.CMOVB:
		return e.left < e.right
	case x86asm.JBE, x86asm.CMOVBE:
		return e.left <= e.right
	}
	e.Fail("a getter uses %s", op)
	return false
}

// register returns a general register's number and size.
func (e *evaluation) register(r x86asm.Reg) (number x86asm.Reg, size int) {
	switch {
	case r >= x86asm.RAX && r <= x86asm.R15:
		return r - x86asm.RAX, 8
	case r >= x86asm.EAX && r <= x86asm.R15L:
		return r - x86asm.EAX, 4
	case r >= x86asm.AL && r <= x86asm.BL:
		return r - x86asm.AL, 1
	case r >= x86asm.SPB && r <= x86asm.R15B:
		return r - x86asm.SPB + rsp, 1
	}
	e.Fail("a getter uses %s", r)
	return 0, remote.WordSize
}

func (e *evaluation) address(m x86asm.Mem) uint64 {
	if m.Segment == x86asm.FS || m.Segment == x86asm.GS {
		e.Fail("a getter uses thread-local storage")
	}
	address := uint64(int32(m.Disp))
	if m.Base == x86asm.RIP {
		address += uint64(e.pc)
	} else if m.Base != 0 {
		address += e.get(m.Base)
	}
	if m.Index != 0 {
		address += e.get(m.Index) * uint64(m.Scale)
	}
	return address
}

func lowBytes(value uint64, size int) uint64 { return value & (1<<(8*size) - 1) }

func (e *evaluation) get(arg x86asm.Arg) uint64 {
	switch arg := arg.(type) {
	case x86asm.Imm:
		return uint64(arg)
	case x86asm.Rel:
		return uint64(e.pc) + uint64(arg)
	case x86asm.Reg:
		number, size := e.register(arg)
		return lowBytes(e.registers[number], size)
	case x86asm.Mem:
		address, size := e.address(arg), min(e.inst.MemBytes, remote.WordSize)
		if address >= getterStack {
			return lowBytes(*e.slot(address), size)
		}
		var word [remote.WordSize]byte
		copy(word[:], e.Scalar(remote.Address(address), size))
		return binary.LittleEndian.Uint64(word[:])
	}
	e.Fail("a getter uses %s", e.inst.Op)
	return 0
}

func (e *evaluation) set(arg x86asm.Arg, value uint64) {
	switch arg := arg.(type) {
	case x86asm.Reg:
		number, size := e.register(arg)
		value = lowBytes(value, size)
		if size == 1 {
			value |= e.registers[number] &^ 0xff
		}
		e.registers[number] = value
	case x86asm.Mem:
		*e.slot(e.address(arg)) = value
	default:
		e.Fail("a getter uses %s", e.inst.Op)
	}
}

func (e *evaluation) slot(address uint64) *uint64 {
	word := (address - getterStack) / remote.WordSize
	if word >= getterStackWords || address%remote.WordSize != 0 {
		e.Fail("a getter writes or reads outside its stack")
		word = 0
	}
	return &e.stack[word]
}

func (e *evaluation) push(value uint64) {
	e.registers[rsp] -= remote.WordSize
	*e.slot(e.registers[rsp]) = value
}

func (e *evaluation) pop() uint64 {
	e.registers[rsp] += remote.WordSize
	return *e.slot(e.registers[rsp] - remote.WordSize)
}
