package discovery

import (
	"bytes"
	"encoding/binary"

	"golang.org/x/sys/unix"

	"github.com/jvmtap/jvmtap/internal/model"
)

// The layout of perf records: a header of type, flags and size, and in ours the PID next.
const (
	recordHeaderBytes = 8
	recordPIDOffset   = 8
	mmapPathOffset    = 40
	maxRecordBytes    = mmapPathOffset + unix.PathMax
)

// change is a set of things that a process has done.
type change uint8

const (
	calledExec change = 1 << iota
	mappedFile
	loadedJVM
)

// news summarises a batch of records, so its size is bounded by the processes that can start between two batches.
// Records from different CPUs are not ordered, so it only says which processes to check in /proc.
type news struct {
	changes map[model.PID]change
	lost    bool
	// threadRecords counts the starts and exits of threads, which are of no use here.
	threadRecords int
}

// isThreadStorm reports whether a batch, which covers a quarter of a second at most, had a thousand threads come and go.
func (n *news) isThreadStorm() bool { return n.threadRecords >= 2000 }

func (n *news) add(records []byte) {
	for len(records) >= recordHeaderBytes {
		kind, flags := binary.NativeEndian.Uint32(records), binary.NativeEndian.Uint16(records[4:])
		size := int(binary.NativeEndian.Uint16(records[6:]))
		if size < recordHeaderBytes || size > len(records) {
			n.lost = true
			return
		}
		record := records[:size]
		records = records[size:]
		switch {
		case kind == unix.PERF_RECORD_LOST:
			n.lost = true
		case kind == unix.PERF_RECORD_FORK, kind == unix.PERF_RECORD_EXIT:
			n.threadRecords++
		case kind == unix.PERF_RECORD_COMM && flags&unix.PERF_RECORD_MISC_COMM_EXEC != 0 && size >= recordPIDOffset+4:
			n.note(record, calledExec)
		case kind == unix.PERF_RECORD_MMAP && size > mmapPathOffset:
			path, _, _ := bytes.Cut(record[mmapPathOffset:], []byte{0})
			if isFilePath(path) {
				n.note(record, mappingChange(path))
			}
		}
	}
}

func mappingChange(path []byte) change {
	switch string(bytes.TrimSuffix(path[bytes.LastIndexByte(path, '/')+1:], []byte(deletedSuffix))) {
	// A process that got libjvm by fork shows that it starts a JVM by loading libjava.
	case libJVM, "libjava.so":
		return mappedFile | loadedJVM
	}
	return mappedFile
}

func (n *news) note(record []byte, c change) {
	// The PID is 0 for a process outside of our PID namespace.
	if pid := model.PID(binary.NativeEndian.Uint32(record[recordPIDOffset:])); pid > 0 {
		n.changes[pid] |= c
	}
}
