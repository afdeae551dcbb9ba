package native

import "github.com/jvmtap/jvmtap/internal/cfa"

const maxRememberedStates = 64

// DWARF call frame instructions. The first three carry an operand in their low six bits.
const (
	opAdvanceLoc = 0x40
	opOffset     = 0x80
	opRestore    = 0xc0
	operandMask  = 0x3f

	opNop                    = 0x00
	opSetLoc                 = 0x01
	opAdvanceLoc1            = 0x02
	opAdvanceLoc2            = 0x03
	opAdvanceLoc4            = 0x04
	opOffsetExtended         = 0x05
	opRestoreExtended        = 0x06
	opUndefined              = 0x07
	opSameValue              = 0x08
	opRegister               = 0x09
	opRememberState          = 0x0a
	opRestoreState           = 0x0b
	opDefCFA                 = 0x0c
	opDefCFARegister         = 0x0d
	opDefCFAOffset           = 0x0e
	opDefCFAExpression       = 0x0f
	opExpression             = 0x10
	opOffsetExtendedSigned   = 0x11
	opDefCFASigned           = 0x12
	opDefCFAOffsetSigned     = 0x13
	opValOffset              = 0x14
	opValOffsetSigned        = 0x15
	opValExpression          = 0x16
	opArgsSize               = 0x2e
	opNegativeOffsetExtended = 0x2f
)

// column is a DWARF register number.
type column = uint64

// savedKind says where the caller's value of a register is.
type savedKind uint8

const (
	unchanged savedKind = iota
	undefined
	atCFAOffset
	atFramePointer
	elsewhere
)

type saved struct {
	kind   savedKind
	offset int64
}

// frameState holds the columns that a Row needs.
type frameState struct {
	cfa        cfa.Rule
	register   column
	offset     int64
	slotOffset int64 // apart from offset, which outlasts an expression

	framePointer, returnAddress saved
}

func (s *frameState) set(register column, where saved) {
	switch register {
	case framePointerColumn:
		s.framePointer = where
	case returnAddressColumn:
		s.returnAddress = where
	}
}

// program runs call frame instructions. It reuses its slices from one FDE to the next.
type program struct {
	cie        *cie
	code       cursor
	codeEnd    Address
	location   Address
	state      frameState
	remembered []frameState
	rows       []cfa.Row
}

// runInitial sets a CIE's initial state, and reports whether its instructions are valid.
func (p *program) runInitial(common *cie, code cursor) bool {
	*p = program{cie: common, code: code, remembered: p.remembered[:0], rows: p.rows}
	for len(p.code.data) > 0 {
		if p.step() != 0 {
			return false
		}
	}
	common.initial = p.state
	return !p.code.failed
}

// run returns the rows of the code from start to end. From a bad instruction on, there is no rule.
func (p *program) run(common *cie, code cursor, start, end, codeEnd Address) []cfa.Row {
	*p = program{common, code, codeEnd, start, common.initial, p.remembered[:0], p.rows[:0]}
	for p.location < end {
		next := end
		if len(p.code.data) > 0 {
			next = p.step()
		}
		if p.code.failed || next < p.location {
			p.rows = appendRow(p.rows, cfa.Row{Address: uint32(p.location)})
			break
		}
		if next > p.location {
			row := p.state.row(common.signal)
			row.Address = uint32(p.location)
			p.rows, p.location = appendRow(p.rows, row), next
		}
	}
	p.rows = append(p.rows, cfa.Row{Address: uint32(end)})
	return p.rows
}

// step runs one instruction and returns the location after it.
func (p *program) step() Address {
	c := &p.code
	op := c.byte()
	var delta uint64
	switch {
	case op&^operandMask == opAdvanceLoc:
		delta = uint64(op & operandMask)
	case op&^operandMask == opOffset:
		p.saveAt(column(op&operandMask), int64(c.uleb()))
	case op&^operandMask == opRestore:
		p.restore(column(op & operandMask))
	case op == opSetLoc:
		return c.pointer(p.cie.pointers, p.codeEnd)
	case op == opAdvanceLoc1, op == opAdvanceLoc2, op == opAdvanceLoc4:
		delta = c.fixed(1 << (op - opAdvanceLoc1))
	default:
		p.changeState(op)
	}
	return p.location + Address(delta*p.cie.codeAlign)
}

func (p *program) changeState(op byte) {
	c, s := &p.code, &p.state
	switch op {
	case opNop:
	case opArgsSize:
		c.uleb()

	case opDefCFA:
		s.cfa, s.register, s.offset = cfa.FromRegister, c.uleb(), int64(c.uleb())
	case opDefCFASigned:
		s.cfa, s.register, s.offset = cfa.FromRegister, c.uleb(), c.sleb()*p.cie.dataAlign
	case opDefCFARegister:
		s.cfa, s.register = cfa.FromRegister, c.uleb()
	case opDefCFAOffset:
		s.offset = int64(c.uleb())
	case opDefCFAOffsetSigned:
		s.offset = c.sleb() * p.cie.dataAlign
	case opDefCFAExpression:
		s.cfa, s.slotOffset = cfaExpression(c.take(c.uleb()))

	case opOffsetExtended:
		p.saveAt(c.uleb(), int64(c.uleb()))
	case opOffsetExtendedSigned:
		p.saveAt(c.uleb(), c.sleb())
	case opNegativeOffsetExtended:
		p.saveAt(c.uleb(), -int64(c.uleb()))
	case opRestoreExtended:
		p.restore(c.uleb())
	case opUndefined:
		s.set(c.uleb(), saved{kind: undefined})
	case opSameValue:
		s.set(c.uleb(), saved{kind: unchanged})
	case opExpression:
		s.set(c.uleb(), savedExpression(c.take(c.uleb())))
	case opRegister, opValOffset:
		s.set(c.uleb(), saved{kind: elsewhere})
		c.uleb()
	case opValOffsetSigned:
		s.set(c.uleb(), saved{kind: elsewhere})
		c.sleb()
	case opValExpression:
		s.set(c.uleb(), saved{kind: elsewhere})
		c.take(c.uleb())

	case opRememberState:
		if len(p.remembered) == maxRememberedStates {
			c.fail()
			return
		}
		p.remembered = append(p.remembered, *s)
	case opRestoreState:
		last := len(p.remembered) - 1
		if last < 0 {
			c.fail()
			return
		}
		*s, p.remembered = p.remembered[last], p.remembered[:last]
	default:
		c.fail()
	}
}

func (p *program) saveAt(register column, factoredOffset int64) {
	p.state.set(register, saved{atCFAOffset, factoredOffset * p.cie.dataAlign})
}

func (p *program) restore(register column) {
	initial := p.cie.initial.framePointer
	if register == returnAddressColumn {
		initial = p.cie.initial.returnAddress
	}
	p.state.set(register, initial)
}
