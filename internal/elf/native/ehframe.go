package native

import (
	"debug/elf"
	"errors"
	"fmt"
	"math"

	"github.com/jvmtap/jvmtap/internal/cfa"
)

const (
	maxEHFrameBytes = 128 << 20
	maxRecordBytes  = 256 << 10 // a larger record gives no rows
	maxCIEs         = 1 << 14
	maxFDEs         = 1 << 20
	// typicalFDEBytes is on the low side, so that the list of functions rarely has to grow.
	typicalFDEBytes = 36
)

// encoding is a DW_EH_PE value: a number format, and what the number is relative to.
type encoding byte

const (
	formatMask encoding = 0x0f
	pcRelative encoding = 0x10
)

func (c *cursor) number(e encoding) uint64 {
	switch e & formatMask {
	case 0x0, 0x4, 0xc:
		return c.fixed(8)
	case 0x1:
		return c.uleb()
	case 0x2:
		return c.fixed(2)
	case 0x3:
		return c.fixed(4)
	case 0x9:
		return uint64(c.sleb())
	case 0xa:
		return uint64(int16(c.fixed(2)))
	case 0xb:
		return uint64(int32(c.fixed(4)))
	}
	c.fail()
	return 0
}

// pointer reads an address. The cursor's data ends at the address end.
func (c *cursor) pointer(e encoding, end Address) Address {
	here := end - Address(len(c.data))
	value := Address(c.number(e))
	switch e &^ formatMask {
	case 0:
		return value
	case pcRelative:
		return here + value
	}
	c.fail()
	return 0
}

// cie is a common information entry: what the FDEs of many functions share.
type cie struct {
	codeAlign uint64
	dataAlign int64
	pointers  encoding
	augmented bool
	signal    bool
	initial   frameState
}

// ehFrame reads the records of .eh_frame.
type ehFrame struct {
	window
	address Address
	// fdeCount ends a table whose size is unknown, since the terminator is optional.
	fdeCount uint64
	cies     map[int64]*cie // by offset
	program  program
}

// ehFrame returns nil if there is no table.
func (f *File) ehFrame() (*ehFrame, error) {
	open := func(place region, fdeCount uint64) *ehFrame {
		return &ehFrame{window: window{r: f.r, extent: place.extent}, address: place.address, fdeCount: fdeCount, cies: map[int64]*cie{}}
	}
	if s, ok := f.sectionNamed(".eh_frame"); ok {
		return open(s.region, math.MaxUint64), nil
	}
	for _, s := range f.segments {
		if s.kind != elf.PT_GNU_EH_FRAME {
			continue
		}
		c := cursor{data: make([]byte, min(s.size, 24))}
		if err := readAt(f.r, c.data, s.offset); err != nil {
			return nil, fmt.Errorf("read .eh_frame_hdr: %w", err)
		}
		end := s.address + Address(len(c.data))
		version, pointerEncoding, countEncoding, _ := c.byte(), encoding(c.byte()), encoding(c.byte()), c.byte()
		table, ok := f.loadedFrom(c.pointer(pointerEncoding, end))
		if version != 1 || c.failed || !ok {
			return nil, errors.New(".eh_frame_hdr is damaged")
		}
		count := c.number(countEncoding)
		if c.failed {
			count = math.MaxUint64
		}
		return open(table.region, count), nil
	}
	return nil, nil
}

// record is a CIE or an FDE. The terminator is neither, and has no next.
type record struct {
	isCIE     bool
	cieOffset int64
	body      cursor
	next      int64
}

func (e *ehFrame) record(offset int64) (record, error) {
	head, err := e.at(offset, 4)
	if err != nil {
		return record{}, err
	}
	length := int64(le.Uint32(head))
	if length == 0 {
		return record{}, nil
	}
	r := record{next: offset + 4 + length}
	if length < 4 || r.next > e.size {
		return record{}, fmt.Errorf("the record at offset %#x has an impossible length", offset)
	}
	if r.next > maxEHFrameBytes {
		return record{}, fmt.Errorf("it is larger than the limit of %d bytes", maxEHFrameBytes)
	}
	if length > maxRecordBytes {
		r.body.fail()
		return r, nil
	}
	if r.body.data, err = e.at(offset+4, length); err != nil {
		return record{}, err
	}
	distance := int64(r.body.fixed(4))
	r.isCIE, r.cieOffset = distance == 0, offset+4-distance
	return r, nil
}

// functions lists the usable FDEs and counts their rows.
func (e *ehFrame) functions() ([]function, error) {
	functions := make([]function, 0, min(uint64(e.size/typicalFDEBytes), e.fdeCount, maxFDEs/8))
	var rows, cies int
	var fdes uint64
	for offset := int64(0); offset+4 <= e.size && fdes < e.fdeCount; {
		r, err := e.record(offset)
		if err != nil {
			return nil, err
		}
		if r.next == 0 {
			break
		}
		if r.isCIE {
			cies++
			e.cies[offset] = e.parseCIE(r.body)
		} else {
			fdes++
			if own := e.describe(r); len(own) > 0 {
				rows += len(own)
				functions = append(functions, function{start: own[0].Address, end: own[len(own)-1].Address, record: uint32(offset), rows: uint32(len(own))})
			}
		}
		if rows > maxRows || fdes > maxFDEs || cies > maxCIEs {
			return nil, fmt.Errorf("it is past the limit of %d rows, %d FDEs or %d CIEs", maxRows, maxFDEs, maxCIEs)
		}
		offset = r.next
	}
	return functions, nil
}

// parseCIE returns nil for a CIE that is damaged or of an unknown kind.
func (e *ehFrame) parseCIE(c cursor) *cie {
	version, augmentation := c.byte(), c.cString()
	common := &cie{codeAlign: c.uleb(), dataAlign: c.sleb()}
	if version != 1 && version != 3 || c.uleb() != returnAddressColumn || common.codeAlign > math.MaxUint16 {
		return nil
	}
	var extra cursor
	for i, letter := range augmentation {
		switch {
		case i == 0 && letter == 'z':
			common.augmented, extra.data = true, c.take(c.uleb())
		case letter == 'R':
			common.pointers = encoding(extra.byte())
		case letter == 'P':
			extra.number(encoding(extra.byte()))
		case letter == 'L':
			extra.byte()
		case letter == 'S':
			common.signal = true
		default:
			return nil
		}
	}
	if c.failed || extra.failed || !e.program.runInitial(common, c) {
		return nil
	}
	return common
}

// describe returns the rows of an FDE, ending in a NoRule row. They are valid until the next call.
func (e *ehFrame) describe(r record) []cfa.Row {
	common := e.cies[r.cieOffset]
	if r.isCIE || common == nil {
		return nil
	}
	c, recordEnd := r.body, e.address+Address(r.next)
	start := c.pointer(common.pointers, recordEnd)
	size := Address(c.number(common.pointers))
	if common.augmented {
		c.take(c.uleb())
	}
	if c.failed || size == 0 || start|size|(start+size) > math.MaxUint32 {
		return nil
	}
	return e.program.run(common, c, start, start+size, recordEnd)
}
