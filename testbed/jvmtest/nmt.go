package jvmtest

import (
	"encoding/binary"
	"fmt"
	"os"
	"regexp"
	"strconv"

	"github.com/stretchr/testify/require"
)

// TrackNativeMemory is the flag that NativeMemory needs.
const TrackNativeMemory = "-XX:NativeMemoryTracking=detail"

// NativeMemory is what NativeMemoryTracking says, in bytes.
type NativeMemory struct {
	// Resident has the resident part of the ranges that it lists, by its name for their use.
	Resident map[string]int64
	// Heap and Stacks are what it calls committed. The latter has the guard pages too, which are Guards at most.
	Heap, Stacks, Guards int64
}

var (
	trackedRange  = regexp.MustCompile(`(?m)^\[0x(\w+) - 0x(\w+)\] reserved (?:and committed )?\d+KB for (.+?)(?: from)?\s*$`)
	trackedHeap   = regexp.MustCompile(`Java Heap \(reserved=\d+KB, committed=(\d+)KB`)
	trackedCount  = regexp.MustCompile(`\(threads? #(\d+)\)`)
	trackedStacks = regexp.MustCompile(`stack: reserved=\d+KB, committed=(\d+)KB`)
)

// NativeMemory asks the JVM for its own account.
func (j *JVM) NativeMemory() NativeMemory {
	j.t.Helper()
	report := j.Jcmd("VM.native_memory detail")
	pages, err := os.Open(fmt.Sprintf("/proc/%d/pagemap", j.PID))
	require.NoError(j.t, err)
	defer pages.Close()
	number := func(text string, base int) int64 {
		value, err := strconv.ParseInt(text, base, 64)
		require.NoError(j.t, err)
		return value
	}
	find := func(pattern *regexp.Regexp) int64 {
		match := pattern.FindStringSubmatch(report)
		require.NotNil(j.t, match, report)
		return number(match[1], 10)
	}
	tracked := NativeMemory{Resident: map[string]int64{}, Heap: find(trackedHeap) << 10, Stacks: find(trackedStacks) << 10, Guards: find(trackedCount) * 16 << 10}
	for _, match := range trackedRange.FindAllStringSubmatch(report, -1) {
		const pageSize, present, fileOrExclusive = 4096, 1 << 63, 1<<61 | 1<<56
		start, end := number(match[1], 16)/pageSize, number(match[2], 16)/pageSize
		if end-start > 1<<21 {
			continue // ZGC reserves terabytes.
		}
		entries := make([]byte, 8*(end-start))
		_, err := pages.ReadAt(entries, 8*start)
		require.NoError(j.t, err)
		for ; len(entries) > 0; entries = entries[8:] {
			if entry := binary.NativeEndian.Uint64(entries); entry&present != 0 && entry&fileOrExclusive != 0 {
				tracked.Resident[match[3]] += pageSize
			}
		}
	}
	return tracked
}
