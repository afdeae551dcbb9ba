package jvmtest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"
)

// Cgroup is a group of one controller. It is removed when its test ends.
type Cgroup struct {
	t    testing.TB
	dir  string
	isV1 bool
}

// NewCgroup makes a group without limits.
func NewCgroup(t testing.TB, controller string) *Cgroup {
	t.Helper()
	RequireRoot(t)
	self, err := procfs.Self()
	require.NoError(t, err)
	groups, err := self.Cgroups()
	require.NoError(t, err)
	// In version 2, a group that has processes cannot limit its children.
	parent := filepath.Join("/sys/fs/cgroup", filepath.Dir(groups[len(groups)-1].Path))
	i := slices.IndexFunc(groups, func(g procfs.Cgroup) bool { return slices.Contains(g.Controllers, controller) })
	if i >= 0 {
		// Below our own group, its limit still holds.
		parent = filepath.Join("/sys/fs/cgroup", controller, groups[i].Path)
	}
	dir, err := os.MkdirTemp(parent, "jvmtap-test")
	if err != nil {
		Missing(t, fmt.Sprintf("a %s cgroup: %v", controller, err))
	}
	t.Cleanup(func() { Until(t, "the cgroup to be empty", func() bool { return os.Remove(dir) == nil }) })
	return &Cgroup{t, dir, i >= 0}
}

// Wrapper starts a Program in the group.
func (c *Cgroup) Wrapper() []string {
	return []string{"sh", "-c", `echo $$ > "$0"/cgroup.procs && exec "$@"`, c.dir}
}

// Add moves a running process into the group.
func (c *Cgroup) Add(pid int) {
	c.t.Helper()
	require.NoError(c.t, os.WriteFile(filepath.Join(c.dir, "cgroup.procs"), fmt.Append(nil, pid), 0))
}

func (c *Cgroup) file(v1, v2 string) string {
	if c.isV1 {
		return filepath.Join(c.dir, v1)
	}
	return filepath.Join(c.dir, v2)
}

// LimitMemory sets the limit, and allows no swap.
func (c *Cgroup) LimitMemory(bytes int64) {
	c.t.Helper()
	_ = os.WriteFile(c.file("memory.swappiness", "memory.swap.max"), []byte("0"), 0) // A kernel without swap has no such file.
	require.NoError(c.t, os.WriteFile(c.file("memory.limit_in_bytes", "memory.max"), fmt.Append(nil, bytes), 0))
}

// MemoryUsage returns the bytes that count against the limit.
func (c *Cgroup) MemoryUsage() int64 {
	c.t.Helper()
	text, err := os.ReadFile(c.file("memory.usage_in_bytes", "memory.current"))
	require.NoError(c.t, err)
	bytes, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
	require.NoError(c.t, err)
	return bytes
}

// LimitCPU allows the given CPU time in each period, which is 100 ms.
func (c *Cgroup) LimitCPU(quota time.Duration) {
	c.t.Helper()
	require.NoError(c.t, os.WriteFile(c.file("cpu.cfs_quota_us", "cpu.max"), fmt.Append(nil, quota.Microseconds()), 0))
}

// ThrottledPeriods counts the periods in which the group has used up its quota.
func (c *Cgroup) ThrottledPeriods() (periods int64) {
	c.t.Helper()
	text, err := os.ReadFile(filepath.Join(c.dir, "cpu.stat"))
	require.NoError(c.t, err)
	_, count, _ := strings.Cut(string(text), "nr_throttled ")
	_, err = fmt.Sscan(count, &periods)
	require.NoError(c.t, err)
	return periods
}

// SetCPUWeight sets the group's weight on version 2's scale, which is from 1 to 10,000 with a default of 100.
func (c *Cgroup) SetCPUWeight(weight int) {
	c.t.Helper()
	if c.isV1 {
		weight = weight * 1024 / 100
	}
	require.NoError(c.t, os.WriteFile(c.file("cpu.shares", "cpu.weight"), fmt.Append(nil, weight), 0))
}

// LowerCPUShares gives the group the shares of a container that asks for half a processor.
func (c *Cgroup) LowerCPUShares() {
	c.t.Helper()
	value := "20"
	if c.isV1 {
		value = "512"
	}
	require.NoError(c.t, os.WriteFile(c.file("cpu.shares", "cpu.weight"), []byte(value), 0))
}
