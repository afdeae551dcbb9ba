package hotspot

import (
	"encoding/binary"
	"io"
)

const heapLineSize, heapLineBits = 2048, 9

// heapLines is a direct-mapped cache for a trace, whose reads are small, many, and often near each other.
// Memory that cannot be read holds zeros.
type heapLines struct {
	memory io.ReaderAt
	// starts holds each line's address, or 0.
	starts [1 << heapLineBits]Address
	lines  [1 << heapLineBits][heapLineSize]byte
	joined [headerWindow]byte
}

func (c *heapLines) forget() { clear(c.starts[:]) }

// from returns the rest of an address's line.
func (c *heapLines) from(at Address) (rest []byte, ok bool) {
	start := at &^ (heapLineSize - 1)
	slot := start / heapLineSize * goldenRatio >> (64 - heapLineBits)
	line := c.lines[slot][:]
	if c.starts[slot] != start || start == 0 {
		r := reader{memory: c.memory}
		if r.fill(line, start); r.err != nil {
			c.starts[slot] = 0
			return line[at-start:], false
		}
		c.starts[slot] = start
	}
	return line[at-start:], true
}

// peek returns at least size bytes, up to headerWindow. They are good until the next read.
func (c *heapLines) peek(at Address, size int) block {
	rest, _ := c.from(at)
	if len(rest) >= size {
		return rest
	}
	first := copy(c.joined[:], rest)
	rest, _ = c.from(at + Address(first))
	copy(c.joined[first:size], rest)
	return c.joined[:size]
}

func (c *heapLines) u32(at Address) uint32 { return binary.LittleEndian.Uint32(c.peek(at, 4)) }

func (c *heapLines) pointer(at Address) Address {
	return Address(binary.LittleEndian.Uint64(c.peek(at, wordSize)))
}

func (c *heapLines) ReadAt(p []byte, at int64) (int, error) {
	for done := 0; done < len(p); {
		rest, ok := c.from(Address(at) + Address(done))
		if !ok {
			return done, io.ErrUnexpectedEOF
		}
		done += copy(p[done:], rest)
	}
	return len(p), nil
}
