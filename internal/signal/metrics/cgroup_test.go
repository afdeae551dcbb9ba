package metrics

import (
	"testing"
	"testing/fstest"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/jvm/rootfs"
)

func TestQuotaInTheJVMsOwnMounts(t *testing.T) {
	files := fstest.MapFS{
		"v2/cpu.max": {Data: []byte("250000 100000\n")}, "v2/inner/cpu.max": {Data: []byte("200000 100000\n")},
		"v1/cpu.cfs_quota_us": {Data: []byte("400000\n")}, "v1/cpu.cfs_period_us": {Data: []byte("100000\n")},
	}
	mounts := []rootfs.Mount{
		{Root: "/../../pod/a", Point: "v2", Type: "cgroup2"},
		{Root: "/../a", Point: "v1", Type: "cgroup", Options: "rw,cpu,cpuacct"},
		{Root: "/../a", Point: "other", Type: "cgroup", Options: "rw,cpuset"},
	}
	for want, group := range map[int]procfs.Cgroup{
		3: {Path: "/../../pod/a"}, 2: {Path: "/../../pod/a/inner"}, 4: {HierarchyID: 1, Controllers: []string{"cpu"}, Path: "/../a"},
	} {
		got, err := mountedQuota(files, mounts, []procfs.Cgroup{group})
		require.NoError(t, err)
		assert.Equal(t, want, got, group.Path)
	}
	_, err := mountedQuota(files, mounts, []procfs.Cgroup{{Path: "/../../pod/ab"}})
	assert.ErrorIs(t, err, errCgroupHidden)
}
