package inlining

import "encoding/binary"

// flow says where an instruction leads.
type flow uint8

const (
	continues flow = iota
	pads
	calls
	branches
	jumps
	returns
	// stops is a halt, or a jump to somewhere that only a register knows.
	stops
)

// decoded is all that is needed of an instruction. x86asm would say more, take thirty times as long, and
// not know the AVX-512 that the JIT emits.
type decoded struct {
	// size is 0 for bytes that are no instruction.
	size int
	flow flow
	// distance leads from the end of a branch or a jump to its target.
	distance int32
	// requestsTrap is set for "mov $negative, %esi", with which C2 passes an uncommon trap its reason.
	requestsTrap bool
}

// What follows each opcode: m is a ModRM operand, b a byte, z 2 or 4 bytes, v 2, 4 or 8, d 4 and q 8. B and Z are
// m and then b or z. p is a prefix, and x is either not emitted or decoded apart.
const (
	oneByteOperands = "" +
		"mmmmbzxxmmmmbzxx" + "mmmmbzxxmmmmbzxx" + "mmmmbzpxmmmmbzpx" + "mmmmbzpxmmmmbzpx" +
		"pppppppppppppppp" + "................" + "xxxmppppzZbB...." + "bbbbbbbbbbbbbbbb" +
		"BZxBmmmmmmmmmmmm" + "..........x....." + "qqqq....bz......" + "bbbbbbbbvvvvvvvv" +
		"BBx.xxBZx.xx.bxx" + "mmmmxxx.mmmmmmmm" + "bbbbxxxxddxbxxxx" + "pxpp..mm......mm"
	twoByteOperands = "" +
		"mmmmx.....x.xmxx" + "mmmmmmmmmmmmmmmm" + "xxxxxxxxmmmmmmmm" + "......x.xxxxxxxx" +
		"mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "BBBBmmm.mmmmmmmm" +
		"dddddddddddddddd" + "mmmmmmmmmmmmmmmm" + "...mBmxx...mBmmm" + "mmmmmmmmmmBmmmmm" +
		"mmBmBBBm........" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm"
)

const maxPrefixes = 8

// decode reads the first instruction of code.
func decode(code []byte) decoded {
	var b [32]byte
	copy(b[:], code)
	at, z, wide := 0, 4, false
	for ; at < maxPrefixes && oneByteOperands[b[at]] == 'p'; at++ {
		wide = b[at]&0xf8 == 0x48
		if b[at] == 0x66 {
			z = 2
		}
	}
	if wide {
		z = 4
	}
	table, at := opcodeTable(b[:], at)
	opcode, register := b[at], b[at+1]>>3&7
	operands := operandsOf(table, opcode, register)
	at++
	if operands == 'm' || operands == 'B' || operands == 'Z' {
		at += modRMSize(b[at], b[at+1])
	}
	in := decoded{size: at, flow: flowOf(table, opcode, register)}
	switch operands {
	case 'b', 'B':
		in.size, in.distance = at+1, int32(int8(b[at]))
	case 'd':
		in.size, in.distance = at+4, int32(binary.LittleEndian.Uint32(b[at:]))
	case 'z', 'Z', 'v', 'q':
		in.size += z
		if operands == 'q' || operands == 'v' && wide {
			in.size = at + 8
		}
	case 'x', 'p':
		return decoded{}
	}
	if in.size > len(code) {
		return decoded{}
	}
	in.requestsTrap = b[0] == 0xbe && b[4] == 0xff
	return in
}

// opcodeTable skips an escape, or a VEX or EVEX prefix, and returns the table that it chooses. 0 is the first.
func opcodeTable(b []byte, at int) (table byte, opcodeAt int) {
	switch first, second := b[at], b[at+1]; {
	case first == 0x0f && second == 0x38:
		return 2, at + 2
	case first == 0x0f && second == 0x3a:
		return 3, at + 2
	case first == 0x0f:
		return 1, at + 1
	case first == 0xc5:
		return 1, at + 2
	case first == 0xc4:
		return second & 0x1f, at + 3
	case first == 0x62:
		return second & 7, at + 4
	}
	return 0, at
}

func operandsOf(table, opcode, register byte) byte {
	switch {
	case table == 0 && opcode&0xfe == 0xf6 && register < 2: // test
		return "BZ"[opcode&1]
	case table == 0:
		return oneByteOperands[opcode]
	case table == 1:
		return twoByteOperands[opcode]
	case table == 3:
		return 'B'
	case table == 2, table == 5, table == 6:
		return 'm'
	}
	return 'x'
}

func modRMSize(modRM, sib byte) int {
	mode, base, size := modRM>>6, modRM&7, 1
	if mode != 3 && base == 4 {
		base, size = sib&7, 2
	}
	switch {
	case mode == 1:
		return size + 1
	case mode == 2, mode == 0 && base == 5:
		return size + 4
	}
	return size
}

func flowOf(table, opcode, register byte) flow {
	switch op := uint16(table)<<8 | uint16(opcode); {
	case op&^0xf == 0x70, op&^0xf == 0x180:
		return branches
	case op == 0xe9, op == 0xeb:
		return jumps
	case op == 0xe8, op == 0xff && register == 2:
		return calls
	case op == 0xc3:
		return returns
	case op == 0xff && register == 4, op == 0xf4, op == 0xcc, op == 0x10b: // jmp *, hlt, int3, ud2
		return stops
	case op == 0x90, op == 0x11f:
		return pads
	}
	return continues
}
