// Package inflate decompresses files with memory that it reuses, since one question reads many of them.
package inflate

import (
	"bufio"
	"bytes"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"
)

const (
	readBytes = 32 << 10
	// maxKeptBytes keeps a rare large file from holding on to its memory.
	maxKeptBytes = 4 << 20
)

type decompressor struct {
	file *bufio.Reader
	gzip gzip.Reader
}

var (
	decompressors = sync.Pool{New: func() any { return &decompressor{file: bufio.NewReaderSize(nil, readBytes)} }}
	buffers       = sync.Pool{New: func() any { return new(bytes.Buffer) }}
)

// Stream hands a file's content to read, decompressed if it is gzipped. read must not keep its argument.
func Stream(file io.Reader, read func(io.Reader) error) error {
	d := decompressors.Get().(*decompressor)
	defer decompressors.Put(d)
	d.file.Reset(file)
	defer d.file.Reset(nil)
	if magic, _ := d.file.Peek(2); !bytes.Equal(magic, []byte{0x1f, 0x8b}) {
		return read(d.file)
	}
	if err := d.gzip.Reset(d.file); err != nil {
		return err
	}
	return read(&d.gzip)
}

// Borrow returns an empty buffer.
func Borrow() *bytes.Buffer { return buffers.Get().(*bytes.Buffer) }

// Return takes back a buffer, whose bytes must no longer be used.
func Return(buffer *bytes.Buffer) {
	if buffer.Cap() <= maxKeptBytes {
		buffer.Reset()
		buffers.Put(buffer)
	}
}
