// Package deflate writes the content of a stored profile, and recognises what it wrote.
package deflate

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/google/pprof/profile"
	"github.com/klauspost/compress/gzip"

	"github.com/jvmtap/jvmtap/internal/format/pprof"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

const (
	// signature is the gzip comment of our files.
	signature = "written by jvmtap"
	// level is that past which files get hardly smaller.
	level = 5
	// A table of at least this size gets a block, and so a Huffman code, of its own. Numbers and names have few bytes in common.
	smallestBlock = 2 << 10
	// unix is the header's operating system, at systemOffset. Files of an earlier release have none, and no blocks of tables.
	unix, systemOffset = 3, 9
	// maxKeptIndex is the size from which an index's buffer is freed.
	maxKeptIndex = 1 << 20
)

// Encoder keeps its buffers from one file to the next. Its zero value is ready.
type Encoder struct {
	buffer     *bufio.Writer
	compressor *gzip.Writer
	index      bytes.Buffer
	message    pprof.Writer
}

// Encode writes an index and its profile.
func (e *Encoder) Encode(w io.Writer, x index.Index, p *profile.Profile) error {
	if e.buffer == nil {
		e.buffer = bufio.NewWriterSize(nil, 32<<10)
		e.compressor, _ = gzip.NewWriterLevel(nil, level) // The level is valid.
	}
	e.buffer.Reset(w)
	e.compressor.Reset(e.buffer)
	e.compressor.Comment, e.compressor.OS = signature, unix
	e.index.Reset()
	if err := x.Write(&e.index); err != nil {
		return err
	}
	// The compressor keeps its first error, and Close returns it.
	_, _ = e.compressor.Write(e.index.Bytes())
	inBlock := e.index.Len()
	if e.index.Cap() > maxKeptIndex {
		e.index = bytes.Buffer{}
	}
	for _, table := range e.message.Tables(p) {
		if inBlock >= smallestBlock && len(table) >= smallestBlock {
			_, inBlock = e.compressor.Flush(), 0
		}
		_, _ = e.compressor.Write(table)
		inBlock += len(table)
	}
	// The flush adds the empty block by which EndsWhole knows the end.
	return errors.Join(e.compressor.Flush(), e.compressor.Close(), e.buffer.Flush())
}

// IsSigned reports whether a file starts as an Encoder's do.
func IsSigned(file io.Reader) bool {
	reader, err := gzip.NewReader(file)
	return err == nil && reader.Comment == signature
}

// EndsWhole reports whether a file ends as an Encoder's do: in an empty block, perhaps a shorter one, a checksum and a size.
func EndsWhole(file io.ReaderAt, size int64) bool {
	const emptyBlock, shortBlock, trailerBytes = "\x00\x00\xff\xff", "\x03\x00", 8
	end := make([]byte, len(emptyBlock+shortBlock)+trailerBytes)
	if _, err := file.ReadAt(end, size-int64(len(end))); err != nil {
		return false
	}
	if strings.HasPrefix(string(end), emptyBlock+shortBlock) {
		return true
	}
	// The block of each table ends in an empty one too, so only a file that has none may lack the shorter block.
	var system [1]byte
	if _, err := file.ReadAt(system[:], systemOffset); err != nil || system[0] == unix {
		return false
	}
	// A file with the shorter block that lacks its last two bytes ends almost as one without that block does.
	withoutShort := string(end[len(shortBlock):])
	return strings.HasPrefix(withoutShort, emptyBlock) && !strings.HasPrefix(withoutShort, emptyBlock+shortBlock)
}
