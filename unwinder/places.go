package unwinder

import (
	"io"
	"unsafe"

	"github.com/jvmtap/jvmtap/hotspot/javathread"
	"github.com/jvmtap/jvmtap/hotspot/remote"
)

// Place is where a frame is: in its thread's stack, or frozen in the heap. It is laid out as in the kernel.
type Place struct{ SP, FP remote.Address }

const pieceSize = int64(bpfPieceFormatPIECE_SIZE)

// piece is a record that comes before a thread's stack in a dump.
type piece struct {
	kind    bpfRecordType
	address remote.Address
	bytes   []byte
}

func parsePiece(raw []byte) Record {
	h, rest := header[bpfPieceHeader](raw)
	return Record{Key: Key{TID: javathread.TID(h.Tid)}, piece: &piece{h.Type, remote.Address(h.Address), rest}}
}

func arrayOf[T Place | remote.Address](p *piece) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(p.bytes))), len(p.bytes)/int(unsafe.Sizeof(*new(T))))
}

// stackCopy holds the pieces of a thread's stack by their addresses. It reads no further than the end of one.
type stackCopy map[int64][]byte

func (c stackCopy) ReadAt(p []byte, at int64) (int, error) {
	if bytes, ok := c[at&^(pieceSize-1)]; ok && copy(p, bytes[at&(pieceSize-1):]) == len(p) {
		return len(p), nil
	}
	return 0, io.EOF
}

// frameContents is what has come for a thread whose stack has not.
type frameContents struct {
	places    []Place
	registers []remote.Address
	stack     stackCopy
}

// add starts anew with the places, since the kernel gives up on a thread that has run meanwhile.
func (c *frameContents) add(p *piece) {
	switch {
	case p.kind == bpfRecordTypeRECORD_PLACES:
		*c = frameContents{places: arrayOf[Place](p), stack: stackCopy{}}
	case p.kind == bpfRecordTypeRECORD_REGISTERS:
		c.registers = arrayOf[remote.Address](p)
	case c.stack != nil:
		c.stack[int64(p.address)] = p.bytes
	}
}
