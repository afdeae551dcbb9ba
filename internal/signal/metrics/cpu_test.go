package metrics

import (
	"strconv"
	"testing"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

// pinned runs a program on one of the processors that the test may use.
func pinned(t *testing.T, program jvmtest.Program) jvmtest.Program {
	self, err := procfs.Self()
	require.NoError(t, err)
	status, err := self.NewStatus()
	require.NoError(t, err)
	program.Wrapper = []string{"taskset", "-c", strconv.FormatUint(status.CpusAllowedList[0], 10)}
	return program
}
