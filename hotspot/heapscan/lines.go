package heapscan

import (
	"encoding/binary"
	"io"

	"github.com/jvmtap/jvmtap/hotspot/remote"
)

const heapLineSize, heapLineBits = 2048, 9

// heapLines is a direct-mapped cache of the JVM's memory. A traversal's reads are small, numerous, and often close
// together. Memory that cannot be read appears as zeros.
type heapLines struct {
	memory io.ReaderAt
	// starts holds each line's address, or 0.
	starts [1 << heapLineBits]remote.Address
	lines  [1 << heapLineBits][heapLineSize]byte
	joined [headerWindow]byte
}

func (c *heapLines) forget() { clear(c.starts[:]) }

// from returns the bytes from an address to the end of its cache line.
func (c *heapLines) from(at remote.Address) (rest []byte, ok bool) {
	start := at &^ (heapLineSize - 1)
	slot := start / heapLineSize * goldenRatio >> (64 - heapLineBits)
	line := c.lines[slot][:]
	if c.starts[slot] != start || start == 0 {
		r := remote.Reader{Memory: c.memory}
		r.Fill(line, start)
		if r.Err != nil {
			c.starts[slot] = 0
			return line[at-start:], false
		}
		c.starts[slot] = start
	}
	return line[at-start:], true
}

// peek returns at least size bytes, where size is at most headerWindow. They are valid until the next read.
func (c *heapLines) peek(at remote.Address, size int) remote.Block {
	rest, _ := c.from(at)
	if len(rest) >= size {
		return rest
	}
	first := copy(c.joined[:], rest)
	rest, _ = c.from(at + remote.Address(first))
	copy(c.joined[first:size], rest)
	return c.joined[:size]
}

func (c *heapLines) u32(at remote.Address) uint32 { return binary.LittleEndian.Uint32(c.peek(at, 4)) }

func (c *heapLines) pointer(at remote.Address) remote.Address {
	return remote.Address(binary.LittleEndian.Uint64(c.peek(at, remote.WordSize)))
}

func (c *heapLines) ReadAt(p []byte, at int64) (int, error) {
	for done := 0; done < len(p); {
		rest, ok := c.from(remote.Address(at) + remote.Address(done))
		if !ok {
			return done, io.ErrUnexpectedEOF
		}
		done += copy(p[done:], rest)
	}
	return len(p), nil
}
