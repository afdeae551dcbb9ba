package unwinder

import (
	"io"
	"unsafe"

	"github.com/jvmtap/jvmtap/hotspot/javathread"
	"github.com/jvmtap/jvmtap/hotspot/remote"
)

// Place is a frame's location in memory: in its thread's stack, or frozen in the heap. Its layout matches the C struct.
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

// stackCopy holds the copied pieces of a thread's stack, by address. A read never crosses the end of a piece.
type stackCopy map[int64][]byte

func (c stackCopy) ReadAt(p []byte, at int64) (int, error) {
	if bytes, ok := c[at&^(pieceSize-1)]; ok && copy(p, bytes[at&(pieceSize-1):]) == len(p) {
		return len(p), nil
	}
	return 0, io.EOF
}

// frameContents holds the pieces received for a thread whose stack record has not arrived yet.
type frameContents struct {
	places    []Place
	registers []remote.Address
	stack     stackCopy
}

// add stores a piece. The places start a new set, since the kernel abandons a thread that ran during the copy.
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
