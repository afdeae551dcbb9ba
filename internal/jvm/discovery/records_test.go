package discovery

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/jvmtap/jvmtap/internal/model"
)

func record(kind uint32, flags uint16, pid model.PID, path string) []byte {
	data := make([]byte, 40+len(path)/8*8+8)
	binary.NativeEndian.PutUint32(data, kind)
	binary.NativeEndian.PutUint16(data[4:], flags)
	binary.NativeEndian.PutUint16(data[6:], uint16(len(data)))
	binary.NativeEndian.PutUint32(data[8:], uint32(pid))
	copy(data[40:], path)
	return data
}

var someRecords = slices.Concat(
	record(unix.PERF_RECORD_MMAP, 0, 1, "/jdk/libjvm.so"),
	record(unix.PERF_RECORD_COMM, unix.PERF_RECORD_MISC_COMM_EXEC, 1, ""),
	record(unix.PERF_RECORD_MMAP, 0, 2, "/lib/libz.so"),
	record(unix.PERF_RECORD_MMAP, 0, 3, "//anon"),
	record(unix.PERF_RECORD_COMM, 0, 4, ""),
	record(unix.PERF_RECORD_FORK, 0, 5, ""),
	record(unix.PERF_RECORD_MMAP, 0, 0, "/jdk/libjvm.so"),
)

func TestNews(t *testing.T) {
	n := news{changes: map[model.PID]change{}}
	n.add(someRecords)
	assert.Equal(t, news{changes: map[model.PID]change{1: calledExec | mappedFile | loadedJVM, 2: mappedFile}, threadRecords: 1}, n)
	assert.Zero(t, testing.AllocsPerRun(10, func() { n.add(someRecords) }))
	n.add(record(unix.PERF_RECORD_LOST, 0, 0, ""))
	assert.True(t, n.lost)
}

func FuzzNews(f *testing.F) {
	for cut := 0; cut < len(someRecords); cut += 37 {
		f.Add(someRecords[cut:])
		f.Add(someRecords[:cut])
	}
	f.Fuzz(func(t *testing.T, records []byte) {
		n := news{changes: map[model.PID]change{}}
		n.add(records)
		for pid := range n.changes {
			require.Positive(t, pid)
		}
	})
}
