package usdt

import "strings"

// maxArgs is the most that sys/sdt.h can emit. Further ones are ignored.
const maxArgs = 12

// Kind says where an argument's value is.
type Kind uint8

const (
	// Unsupported marks an argument that cannot be read. Only its Spec is set.
	Unsupported Kind = iota
	// Constant means that the value is Value.
	Constant
	// InRegister means that the value is the low Size bytes of Register.
	InRegister
	// InMemory means that the value is the Size bytes at Register + Offset.
	InMemory
)

// Arg says how to read one argument of a probe.
type Arg struct {
	Kind Kind
	// Size is 1, 2, 4 or 8 bytes.
	Size uint8
	// Signed says whether to extend the sign to 64 bits.
	Signed   bool
	Register Register
	Offset   int32
	// Value is already cut to Size and extended.
	Value int64
	// Spec is the note's text, such as "-4@-60(%rbp)".
	Spec string
}

func parseArgs(specs string) []Arg {
	var args []Arg
	for rest := strings.TrimSpace(specs); rest != "" && len(args) < maxArgs; {
		// An operand may hold spaces, so it runs to the size of the next argument.
		end := len(rest)
		own := strings.IndexByte(rest, '@') + 1
		if space := strings.IndexByte(rest[own:], ' '); space >= 0 {
			space += own
			if next := strings.IndexByte(rest[space:], '@'); next >= 0 {
				end = strings.LastIndexByte(rest[:space+next], ' ')
			}
		}
		args = append(args, parseArg(strings.TrimSpace(rest[:end])))
		rest = strings.TrimSpace(rest[end:])
	}
	return args
}

// parseArg reads SIZE@OPERAND, where a negative size means signed.
func parseArg(spec string) Arg {
	size, operand, _ := strings.Cut(spec, "@")
	size, signed := strings.CutPrefix(size, "-")
	if len(size) == 1 && strings.Contains("1248", size) {
		if arg := (Arg{Size: size[0] - '0', Signed: signed, Spec: spec}); arg.parseOperand(operand) {
			return arg
		}
	}
	return Arg{Spec: spec}
}

// Extend cuts a value to the argument's size, and extends it as its sign says.
func (a *Arg) Extend(value int64) int64 {
	unused := 64 - 8*a.Size
	if a.Signed {
		return value << unused >> unused
	}
	return int64(uint64(value) << unused >> unused)
}
