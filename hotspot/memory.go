package hotspot

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
)

// Address is a virtual address in the JVM's process.
type Address uint64

func (a Address) String() string { return fmt.Sprintf("%#x", uint64(a)) }

// Offset is a distance in bytes, such as a field's place in its structure.
type Offset int32

// absent is the offset of a field that this JVM does not have.
const absent Offset = -1

const (
	wordSize = 8
	pageSize = 4096
)

// Add returns the address some bytes further on.
func (a Address) Add(offset Offset) Address { return a + Address(offset) }

// word returns the address of an element of an array of pointers.
func (a Address) word(index int) Address { return a + Address(index*wordSize) }

// ErrCorrupt means that the JVM's memory did not hold what was expected: it changed, or it lies.
var ErrCorrupt = errors.New("implausible data in the JVM's memory")

// reader reads little-endian values and keeps the first error, after which every read gives zero.
// Following a chain of pointers then needs one check, at its end.
type reader struct {
	memory io.ReaderAt
	err    error
	buffer [wordSize]byte
}

func (vm *VM) reader() *reader { return &reader{memory: vm.memory} }

func (r *reader) fail(format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf("%w: %s", ErrCorrupt, fmt.Sprintf(format, args...))
	}
}

func (r *reader) fill(p []byte, at Address) {
	if r.err == nil && (at < pageSize || at > math.MaxInt64) {
		r.fail("pointer %s", at)
	}
	if r.err == nil {
		if n, err := r.memory.ReadAt(p, int64(at)); n < len(p) {
			r.err = fmt.Errorf("read %d bytes at %s: %w", len(p), at, err)
		}
	}
	if r.err != nil {
		clear(p)
	}
}

// block reads size bytes, where size came from the JVM and may be anything.
func (r *reader) block(at Address, size, limit int) block {
	if size < 0 || size > limit {
		r.fail("%d bytes at %s, where the limit is %d", size, at, limit)
		return nil
	}
	b := make(block, size)
	if size > 0 {
		r.fill(b, at)
	}
	return b
}

func (r *reader) scalar(at Address, size int) block {
	r.fill(r.buffer[:size], at)
	return r.buffer[:size]
}

func (r *reader) u8(at Address) uint8        { return r.scalar(at, 1).u8(0) }
func (r *reader) u16(at Address) uint16      { return r.scalar(at, 2).u16(0) }
func (r *reader) u32(at Address) uint32      { return r.scalar(at, 4).u32(0) }
func (r *reader) i32(at Address) int32       { return r.scalar(at, 4).i32(0) }
func (r *reader) i64(at Address) int64       { return r.scalar(at, 8).i64(0) }
func (r *reader) pointer(at Address) Address { return r.scalar(at, 8).pointer(0) }

// upTo reads at most size bytes, stopping short at the end of a mapping.
func (r *reader) upTo(at Address, size int) block {
	first := min(size, int(pageSize-at%pageSize))
	b := make(block, size)
	r.fill(b[:first], at)
	if r.err != nil || first == size {
		return b[:first]
	}
	n, _ := r.memory.ReadAt(b[first:], int64(at)+int64(first)) // A short read is the expected failure.
	return b[:first+n]
}

const maxCString = 256

// cString reads a NUL-terminated string, cut at maxCString bytes.
func (r *reader) cString(at Address) string {
	text, _, _ := bytes.Cut(r.upTo(at, maxCString), []byte{0})
	return decodeModifiedUTF8(text)
}

// block is a copy of some of the JVM's memory. A read outside it gives zero.
type block []byte

func (b block) at(offset Offset, size int) []byte {
	if offset < 0 || int(offset)+size > len(b) {
		return make([]byte, wordSize)
	}
	return b[offset:]
}

func (b block) u8(offset Offset) uint8   { return b.at(offset, 1)[0] }
func (b block) u16(offset Offset) uint16 { return binary.LittleEndian.Uint16(b.at(offset, 2)) }
func (b block) u32(offset Offset) uint32 { return binary.LittleEndian.Uint32(b.at(offset, 4)) }
func (b block) i32(offset Offset) int32  { return int32(b.u32(offset)) }
func (b block) i64(offset Offset) int64  { return int64(b.pointer(offset)) }
func (b block) pointer(offset Offset) Address {
	return Address(binary.LittleEndian.Uint64(b.at(offset, 8)))
}
