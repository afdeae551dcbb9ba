package memory

import (
	"encoding/binary"
	"fmt"
	"io"

	"github.com/jvmtap/jvmtap/hotspot/remote"
)

const (
	pageSize  = 4096
	entrySize = 8
	// maxPages bounds one breakdown, at 1 TiB of addresses.
	maxPages = 1 << 28
)

// pageFlags are bits of an entry.
type pageFlags uint64

const (
	present   pageFlags = 1 << 63
	fromFile  pageFlags = 1 << 61
	exclusive pageFlags = 1 << 56
)

// pageMap reads /proc/PID/pagemap. Unlike smaps it tells apart the pieces of one mapping, and it holds the lock on
// the JVM's address space for 2 MiB at a time, where smaps would hold it for the whole heap.
type pageMap struct {
	file   io.ReaderAt
	buffer []byte
	pages  remote.Address
	err    error
}

func newPageMap(file io.ReaderAt) *pageMap {
	return &pageMap{file: file, buffer: make([]byte, 4096*entrySize)}
}

// each visits the resident pages of a piece, until visit returns false. The first error stays in err.
func (m *pageMap) each(p piece, visit func(page remote.Address) bool) {
	if p.anonymous {
		// Anonymous memory that was only read maps the kernel's shared zero page, which is in no process's resident
		// size.
		m.matching(p, present|exclusive, visit)
	} else {
		m.matching(p, present, visit)
	}
}

func (m *pageMap) matching(p piece, wanted pageFlags, visit func(page remote.Address) bool) {
	for page := p.Start &^ (pageSize - 1); page < p.End && m.err == nil; {
		entries := m.buffer[:min(len(m.buffer), int((p.End-page+pageSize-1)/pageSize*entrySize))]
		m.pages += remote.Address(len(entries) / entrySize)
		if m.pages > maxPages {
			m.err = fmt.Errorf("the JVM maps more than %d GiB", maxPages*pageSize>>30)
		} else if _, err := m.file.ReadAt(entries, int64(page/pageSize*entrySize)); err != nil {
			m.err = fmt.Errorf("read the page map: %w", err)
		}
		for ; len(entries) > 0 && m.err == nil; entries, page = entries[entrySize:], page+pageSize {
			if pageFlags(binary.NativeEndian.Uint64(entries))&wanted == wanted && !visit(page) {
				return
			}
		}
	}
}

func (m *pageMap) resident(p piece) (bytes int64) {
	m.each(p, addingTo(&bytes))
	return bytes
}

// ofFile counts the resident pages that are backed by a file, leaving out those of a private mapping that were written
// to.
func (m *pageMap) ofFile(p piece) (bytes int64) {
	m.matching(p, present|fromFile, addingTo(&bytes))
	return bytes
}

func addingTo(bytes *int64) func(remote.Address) bool {
	return func(remote.Address) bool {
		*bytes += pageSize
		return true
	}
}

// heapFile has a bit for each page of ZGC's file that has been counted. Without generations, ZGC maps each at three addresses.
type heapFile struct {
	counted []uint64
	// repeated is the bytes that were resident at a further address, and so are in the kernel's total again.
	repeated int64
}

// resident counts the resident pages of a piece that no earlier piece had.
func (f *heapFile) resident(m *pageMap, p piece) (bytes int64) {
	const wordBits = 64
	m.each(p, func(page remote.Address) bool {
		number := (page - p.fileStart) / pageSize
		if number >= maxPages {
			m.err = fmt.Errorf("the heap's file exceeds %d GiB", maxPages*pageSize>>30)
			return false
		}
		word, bit := int(number/wordBits), uint64(1)<<(number%wordBits)
		if word >= len(f.counted) {
			f.counted = append(f.counted, make([]uint64, word+1-len(f.counted))...)
		}
		if f.counted[word]&bit == 0 {
			bytes += pageSize
		} else {
			f.repeated += pageSize
		}
		f.counted[word] |= bit
		return true
	})
	return bytes
}
