package cgroup

import (
	"testing"
	"testing/fstest"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/jvm/rootfs"
	"github.com/jvmtap/jvmtap/internal/model"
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
		got, err := cpuQuota.inMounts(files, mounts, []procfs.Cgroup{group})
		require.NoError(t, err)
		assert.Equal(t, want, got, group.Path)
	}
	_, err := cpuQuota.inMounts(files, mounts, []procfs.Cgroup{{Path: "/../../pod/ab"}})
	assert.ErrorIs(t, err, errHidden)
}

func TestQuota(t *testing.T) {
	files := fstest.MapFS{}
	for path, text := range map[string]string{
		"pod/cpu.max": "250000 100000", "pod/free/cpu.max": "max 100000", "pod/half/cpu.max": "50000 100000", "open/cpu.max": "max 100000",
		"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000", "cpu/old/cpu.cfs_quota_us": "200000", "cpu/old/cpu.cfs_period_us": "100000",
	} {
		files[path] = &fstest.MapFile{Data: []byte(text + "\n")}
	}
	for path, want := range map[string]int{"/": 0, "/open": 0, "/pod/free": 3, "/pod/half": 1} {
		got, err := cpuQuota.inOurMounts(files, []procfs.Cgroup{{Path: path}})
		require.NoError(t, err)
		assert.Equal(t, want, got, path)
	}
	got, err := cpuQuota.inOurMounts(files, []procfs.Cgroup{{Path: "/pod"}, {HierarchyID: 1, Controllers: []string{"cpu", "cpuacct"}, Path: "/old"}})
	require.NoError(t, err)
	assert.Equal(t, 2, got)
	for _, path := range []string{"/..", "/elsewhere"} {
		_, err := cpuQuota.inOurMounts(files, []procfs.Cgroup{{Path: path}})
		assert.ErrorIs(t, err, errHidden, path)
	}
}

func TestShares(t *testing.T) {
	// These weights are what runc makes of Kubernetes requests of 100m, 1, 2 and 8 CPUs.
	for weight, want := range map[string]int{"4": 1, "39": 1, "79": 2, "313": 8, "100": 0, "": 0} {
		got, err := cpuShares.inOurMounts(fstest.MapFS{"pod/cpu.weight": {Data: []byte(weight + "\n")}}, []procfs.Cgroup{{Path: "/pod"}})
		require.NoError(t, err)
		assert.Equal(t, want, got, weight)
	}
	for shares, want := range map[string]int{"2": 1, "1024": 0, "1025": 2, "4096": 4} {
		got, err := cpuShares.inOurMounts(fstest.MapFS{"cpu/pod/cpu.shares": {Data: []byte(shares + "\n")}},
			[]procfs.Cgroup{{HierarchyID: 1, Controllers: []string{"cpu"}, Path: "/pod"}})
		require.NoError(t, err)
		assert.Equal(t, want, got, shares)
	}
}

func TestMemoryLimit(t *testing.T) {
	files := fstest.MapFS{}
	for path, text := range map[string]string{
		"pod/memory.max": "1000", "pod/memory.current": "900", "open/memory.max": "max", "open/memory.current": "5",
		"pod/free/memory.max": "max", "pod/free/memory.current": "300", "pod/tight/memory.max": "700", "pod/tight/memory.current": "600",
		"memory/memory.limit_in_bytes": "9223372036854771712", "memory/memory.usage_in_bytes": "99",
		"memory/old/memory.limit_in_bytes": "50", "memory/old/memory.usage_in_bytes": "40",
	} {
		files[path] = &fstest.MapFile{Data: []byte(text + "\n")}
	}
	v1 := func(path string) procfs.Cgroup {
		return procfs.Cgroup{HierarchyID: 4, Controllers: []string{"memory"}, Path: path}
	}
	for _, c := range []struct {
		group procfs.Cgroup
		want  *model.ContainerMemory
	}{
		{procfs.Cgroup{Path: "/open"}, nil}, {v1("/"), nil}, {v1("/old"), &model.ContainerMemory{Limit: 50, Usage: 40}},
		{procfs.Cgroup{Path: "/pod/free"}, &model.ContainerMemory{Limit: 1000, Usage: 900}},
		{procfs.Cgroup{Path: "/pod/tight"}, &model.ContainerMemory{Limit: 700, Usage: 600}},
	} {
		got, err := memoryLimit.inOurMounts(files, []procfs.Cgroup{c.group})
		require.NoError(t, err)
		assert.Equal(t, c.want, got, c.group.Path)
	}
}
