package native

import (
	"bytes"
	"encoding/binary"
	"io"
)

const windowSize = 32 << 10

var le = binary.LittleEndian

// readAt fills p. Unlike ReadAt, it never reports EOF with a full read.
func readAt(r io.ReaderAt, p []byte, offset int64) error {
	if offset < 0 {
		return io.ErrUnexpectedEOF
	}
	n, err := r.ReadAt(p, offset)
	if n == len(p) {
		return nil
	}
	return err
}

func readRecords[Record any](r io.ReaderAt, offset int64, count int) ([]Record, error) {
	records := make([]Record, count)
	data := make([]byte, binary.Size(records))
	if err := readAt(r, data, offset); err != nil {
		return nil, err
	}
	_, err := binary.Decode(data, le, records)
	return records, err
}

// window reads an extent through one reused buffer. It is fast when offsets ascend.
type window struct {
	r io.ReaderAt
	extent
	start  int64
	buffer []byte
}

// at returns n bytes at an offset in the extent, valid until the next call. The caller bounds n.
func (w *window) at(offset, n int64) ([]byte, error) {
	if n < 0 || offset+n > w.size {
		return nil, io.ErrUnexpectedEOF
	}
	if offset < w.start || offset+n > w.start+int64(len(w.buffer)) {
		size := min(max(n, windowSize), w.size-offset)
		if size > int64(cap(w.buffer)) {
			w.buffer = make([]byte, size)
		}
		w.start, w.buffer = offset, w.buffer[:size]
		if err := readAt(w.r, w.buffer, w.offset+offset); err != nil {
			w.buffer = w.buffer[:0]
			return nil, err
		}
	}
	return w.buffer[offset-w.start:][:n], nil
}

// cursor decodes bytes. After a read past the end it is failed and empty, and yields zeros.
type cursor struct {
	data   []byte
	failed bool
}

func (c *cursor) fail() { c.data, c.failed = nil, true }

func (c *cursor) take(n uint64) []byte {
	if n > uint64(len(c.data)) {
		c.fail()
		return nil
	}
	taken := c.data[:n]
	c.data = c.data[n:]
	return taken
}

// fixed reads a little-endian number of a given size in bytes.
func (c *cursor) fixed(size uint64) uint64 {
	var value uint64
	for i, b := range c.take(size) {
		value |= uint64(b) << (8 * i)
	}
	return value
}

func (c *cursor) byte() byte { return byte(c.fixed(1)) }

func (c *cursor) uleb() uint64 {
	value, n := binary.Uvarint(c.data)
	if n <= 0 {
		c.fail()
		return 0
	}
	c.data = c.data[n:]
	return value
}

func (c *cursor) sleb() int64 {
	before := len(c.data)
	value := c.uleb()
	unused := max(64-7*(before-len(c.data)), 0)
	return int64(value) << unused >> unused
}

func (c *cursor) cString() []byte {
	text := untilNUL(c.data)
	c.take(uint64(len(text)) + 1)
	return text
}

func untilNUL(data []byte) []byte {
	if end := bytes.IndexByte(data, 0); end >= 0 {
		return data[:end]
	}
	return data
}
