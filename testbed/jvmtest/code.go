package jvmtest

import (
	"fmt"
	"os"
	"strings"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"
)

// ChangedCode counts the bytes of libjvm's code that differ between the JVM's memory and the file: its breakpoints.
func (j *JVM) ChangedCode() (changed int) {
	j.t.Helper()
	proc, err := procfs.NewProc(j.PID)
	require.NoError(j.t, err)
	mappings, err := proc.ProcMaps()
	require.NoError(j.t, err)
	readAt := func(path string, offset int64, size uintptr) []byte {
		file, err := os.Open(path)
		require.NoError(j.t, err)
		defer file.Close()
		content := make([]byte, size)
		_, err = file.ReadAt(content, offset)
		require.NoError(j.t, err)
		return content
	}
	compared := 0
	for _, m := range mappings {
		if !m.Perms.Execute || !strings.HasSuffix(m.Pathname, "/libjvm.so") {
			continue
		}
		size := m.EndAddr - m.StartAddr
		onDisk := readAt(m.Pathname, m.Offset, size)
		for i, b := range readAt(fmt.Sprintf("/proc/%d/mem", j.PID), int64(m.StartAddr), size) {
			if b != onDisk[i] {
				changed++
			}
		}
		compared += len(onDisk)
	}
	require.NotZero(j.t, compared, "the process has no libjvm.so")
	return changed
}
