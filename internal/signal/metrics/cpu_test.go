package metrics

import (
	"os"
	"strconv"
	"testing"
	"testing/fstest"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/assert"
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

func TestCgroupQuota(t *testing.T) {
	files := fstest.MapFS{}
	for path, text := range map[string]string{
		"pod/cpu.max": "250000 100000", "pod/free/cpu.max": "max 100000", "pod/half/cpu.max": "50000 100000", "open/cpu.max": "max 100000",
		"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000", "cpu/old/cpu.cfs_quota_us": "200000", "cpu/old/cpu.cfs_period_us": "100000",
	} {
		files[path] = &fstest.MapFile{Data: []byte(text + "\n")}
	}
	mount := t.TempDir()
	require.NoError(t, os.CopyFS(mount, files))
	for path, want := range map[string]int{"/": 0, "/open": 0, "/pod/free": 3, "/pod/half": 1} {
		got, err := cgroupQuota(mount, []procfs.Cgroup{{Path: path}})
		require.NoError(t, err)
		assert.Equal(t, want, got, path)
	}
	got, err := cgroupQuota(mount, []procfs.Cgroup{{Path: "/pod"}, {HierarchyID: 1, Controllers: []string{"cpu", "cpuacct"}, Path: "/old"}})
	require.NoError(t, err)
	assert.Equal(t, 2, got)
	for _, path := range []string{"/..", "/elsewhere"} {
		_, err := cgroupQuota(mount, []procfs.Cgroup{{Path: path}})
		assert.ErrorIs(t, err, errCgroupHidden, path)
	}
}
