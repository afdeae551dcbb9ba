// Package remote reads another process's memory through an [io.ReaderAt].
//
// That memory is untrusted and changes while it is read, so every read has a size limit.
package remote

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

// Offset is a distance in bytes, such as that of a field from the start of its structure.
type Offset int32

// The sizes of a pointer and of a page in the JVM's process.
const (
	WordSize = 8
	PageSize = 4096
)

// Add returns the address at an offset from a.
func (a Address) Add(offset Offset) Address { return a + Address(offset) }

// Word returns the address of an element in an array of pointers that starts at a.
func (a Address) Word(index int) Address { return a + Address(index*WordSize) }

// ErrCorrupt means that the JVM's memory did not hold what was expected. Either it changed during the read, or it is
// invalid.
var ErrCorrupt = errors.New("implausible data in the JVM's memory")

// Reader reads little-endian values and keeps the first error, after which every read gives zero.
// Following a chain of pointers then needs one check, at its end.
type Reader struct {
	Memory io.ReaderAt
	Err    error
	buffer [WordSize]byte
}

// Fail records an ErrCorrupt with this message, unless the Reader already has an error.
func (r *Reader) Fail(format string, args ...any) {
	if r.Err == nil {
		r.Err = fmt.Errorf("%w: %s", ErrCorrupt, fmt.Sprintf(format, args...))
	}
}

// Fill reads len(p) bytes into p.
func (r *Reader) Fill(p []byte, at Address) {
	if r.Err == nil && (at < PageSize || at > math.MaxInt64) {
		r.Fail("pointer %s", at)
	}
	if r.Err == nil {
		if n, err := r.Memory.ReadAt(p, int64(at)); n < len(p) {
			r.Err = fmt.Errorf("read %d bytes at %s: %w", len(p), at, err)
		}
	}
	if r.Err != nil {
		clear(p)
	}
}

// Block reads size bytes. It fails if size, which may come from the JVM, is negative or above limit.
func (r *Reader) Block(at Address, size, limit int) Block {
	if size < 0 || size > limit {
		r.Fail("%d bytes at %s, where the limit is %d", size, at, limit)
		return nil
	}
	b := make(Block, size)
	if size > 0 {
		r.Fill(b, at)
	}
	return b
}

// Scalar reads up to 8 bytes without allocating. The result is valid until the next read.
func (r *Reader) Scalar(at Address, size int) Block {
	r.Fill(r.buffer[:size], at)
	return r.buffer[:size]
}

// U8 reads an unsigned byte.
func (r *Reader) U8(at Address) uint8 { return r.Scalar(at, 1).U8(0) }

// U16 reads an unsigned 16-bit integer.
func (r *Reader) U16(at Address) uint16 { return r.Scalar(at, 2).U16(0) }

// U32 reads an unsigned 32-bit integer.
func (r *Reader) U32(at Address) uint32 { return r.Scalar(at, 4).U32(0) }

// I32 reads a signed 32-bit integer.
func (r *Reader) I32(at Address) int32 { return r.Scalar(at, 4).I32(0) }

// I64 reads a signed 64-bit integer.
func (r *Reader) I64(at Address) int64 { return r.Scalar(at, 8).I64(0) }

// Pointer reads an address.
func (r *Reader) Pointer(at Address) Address { return r.Scalar(at, 8).Pointer(0) }

// UpTo reads at most size bytes, stopping short at the end of a mapping.
func (r *Reader) UpTo(at Address, size int) Block {
	first := min(size, int(PageSize-at%PageSize))
	b := make(Block, size)
	r.Fill(b[:first], at)
	if r.Err != nil || first == size {
		return b[:first]
	}
	n, _ := r.Memory.ReadAt(b[first:], int64(at)+int64(first)) // A short read is the expected failure.
	return b[:first+n]
}

// MaxCString is the length at which a C string is truncated.
const MaxCString = 256

// CString reads a NUL-terminated string, and truncates it at MaxCString bytes.
func (r *Reader) CString(at Address) string {
	text, _, _ := bytes.Cut(r.UpTo(at, MaxCString), []byte{0})
	return DecodeModifiedUTF8(text)
}

// Block is a copy of some of the JVM's memory. A read outside it gives zero.
type Block []byte

func (b Block) at(offset Offset, size int) []byte {
	if offset < 0 || int(offset)+size > len(b) {
		return make([]byte, WordSize)
	}
	return b[offset:]
}

// U8 returns the unsigned byte at an offset.
func (b Block) U8(offset Offset) uint8 { return b.at(offset, 1)[0] }

// U16 returns the unsigned 16-bit integer at an offset.
func (b Block) U16(offset Offset) uint16 { return binary.LittleEndian.Uint16(b.at(offset, 2)) }

// U32 returns the unsigned 32-bit integer at an offset.
func (b Block) U32(offset Offset) uint32 { return binary.LittleEndian.Uint32(b.at(offset, 4)) }

// I32 returns the signed 32-bit integer at an offset.
func (b Block) I32(offset Offset) int32 { return int32(b.U32(offset)) }

// I64 returns the signed 64-bit integer at an offset.
func (b Block) I64(offset Offset) int64 { return int64(b.Pointer(offset)) }

// Pointer returns the address at an offset.
func (b Block) Pointer(offset Offset) Address {
	return Address(binary.LittleEndian.Uint64(b.at(offset, 8)))
}
