package usdt

import (
	"cmp"
	"strconv"
	"strings"
)

// Register is a general register, numbered as x86 instructions encode it. DWARF's order differs.
type Register uint8

// The general registers.
const (
	RAX Register = iota
	RCX
	RDX
	RBX
	RSP
	RBP
	RSI
	RDI
	R8
	R9
	R10
	R11
	R12
	R13
	R14
	R15
)

// registerNames has each register's low 8, 4, 2 and 1 bytes.
var registerNames = [...][4]string{
	RAX: {"rax", "eax", "ax", "al"},
	RCX: {"rcx", "ecx", "cx", "cl"},
	RDX: {"rdx", "edx", "dx", "dl"},
	RBX: {"rbx", "ebx", "bx", "bl"},
	RSP: {"rsp", "esp", "sp", "spl"},
	RBP: {"rbp", "ebp", "bp", "bpl"},
	RSI: {"rsi", "esi", "si", "sil"},
	RDI: {"rdi", "edi", "di", "dil"},
	R8:  {"r8", "r8d", "r8w", "r8b"},
	R9:  {"r9", "r9d", "r9w", "r9b"},
	R10: {"r10", "r10d", "r10w", "r10b"},
	R11: {"r11", "r11d", "r11w", "r11b"},
	R12: {"r12", "r12d", "r12w", "r12b"},
	R13: {"r13", "r13d", "r13w", "r13b"},
	R14: {"r14", "r14d", "r14w", "r14b"},
	R15: {"r15", "r15d", "r15w", "r15b"},
}

func (r Register) String() string {
	if r > R15 {
		return "register " + strconv.Itoa(int(r))
	}
	return registerNames[r][0]
}

// findRegister returns a width of 0 for an unknown name.
func findRegister(name string) (register Register, width uint8) {
	for number, names := range registerNames {
		for halvings, candidate := range names {
			if candidate == name {
				return Register(number), 8 >> halvings
			}
		}
	}
	return 0, 0
}

// parseOperand reads $5, %eax or -8(%rbp). It refuses the forms that HotSpot's probes do not use:
// symbols, index registers, segments, and %ah to %dh.
func (a *Arg) parseOperand(operand string) bool {
	var width uint8
	if number, ok := strings.CutPrefix(operand, "$"); ok {
		value, err := strconv.ParseInt(number, 0, 64)
		a.Kind, a.Value = Constant, a.Extend(value)
		return err == nil
	}
	if name, ok := strings.CutPrefix(operand, "%"); ok {
		a.Kind = InRegister
		a.Register, width = findRegister(name)
		return width >= a.Size
	}
	displacement, base, _ := strings.Cut(operand, "(%")
	base, closed := strings.CutSuffix(base, ")")
	offset, err := strconv.ParseInt(cmp.Or(displacement, "0"), 0, 32)
	a.Kind, a.Offset = InMemory, int32(offset)
	a.Register, width = findRegister(base)
	return closed && err == nil && width == 8
}
