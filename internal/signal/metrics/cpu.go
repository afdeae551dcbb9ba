package metrics

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/jvmtap/jvmtap/hotspot"
	"github.com/jvmtap/jvmtap/internal/model"
)

const (
	// quotaLifetime is how long a cgroup's quota is trusted. Reading it costs more than all else.
	quotaLifetime  = time.Minute
	maxCgroupDepth = 32
)

type cpuReader struct {
	proc     procfs.Proc
	settings hotspot.Processors
	// cgroups is where the cgroup file systems are mounted.
	cgroups string

	// quota is in processors, and 0 without a limit.
	quota     int
	quotaErr  error
	quotaTime time.Time

	lastTime time.Time
	lastUsed time.Duration
}

func (c *cpuReader) read(m *model.Metrics) error {
	used, err := processCPUTime(c.proc.PID)
	if err != nil {
		return err
	}
	m.CPU.Time = &used
	elapsed, recent, first := m.Time.Sub(c.lastTime), used-c.lastUsed, c.lastTime.IsZero()
	c.lastTime, c.lastUsed = m.Time, used
	count, err := c.count(m.Time)
	if err != nil {
		return err
	}
	m.CPU.Count = new(int64(count))
	if !first && elapsed > 0 {
		m.CPU.Utilization = new(min(recent.Seconds()/elapsed.Seconds()/float64(count), 1))
	}
	return nil
}

// processCPUTime reads the clock that clock_getcpuclockid names. It is finer than /proc/PID/stat, and far cheaper.
func processCPUTime(pid int) (time.Duration, error) {
	const schedulerClock = 2
	var used unix.Timespec
	if err := unix.ClockGettime(int32(^pid<<3|schedulerClock), &used); err != nil {
		return 0, fmt.Errorf("read the process's CPU clock: %w", err)
	}
	return time.Duration(used.Nano()), nil
}

// count follows Runtime.availableProcessors.
func (c *cpuReader) count(now time.Time) (int, error) {
	if c.settings.Forced > 0 {
		return c.settings.Forced, nil
	}
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(c.proc.PID, &allowed); err != nil {
		return 0, fmt.Errorf("read the process's affinity: %w", err)
	}
	if c.settings.HonorsQuota && now.Sub(c.quotaTime) >= quotaLifetime {
		c.quotaTime = now
		var groups []procfs.Cgroup
		if groups, c.quotaErr = c.proc.Cgroups(); c.quotaErr == nil {
			c.quota, c.quotaErr = cgroupQuota(c.cgroups, groups)
		}
		if c.quotaErr != nil && c.settings.Initial > 0 {
			c.quota, c.quotaErr = c.settings.Initial, nil
		}
	}
	if c.quota > 0 {
		return min(allowed.Count(), c.quota), nil
	}
	return allowed.Count(), c.quotaErr
}

var errCgroupHidden = errors.New("the JVM's cgroup is not visible; run the collector in the host's cgroup namespace")

// cgroupQuota returns the lowest quota of a cgroup and its ancestors, rounded up to processors, or 0.
func cgroupQuota(mount string, groups []procfs.Cgroup) (int, error) {
	files := []string{"cpu.max"}
	i := slices.IndexFunc(groups, func(g procfs.Cgroup) bool { return slices.Contains(g.Controllers, "cpu") })
	if i >= 0 {
		mount, files = filepath.Join(mount, "cpu"), []string{"cpu.cfs_quota_us", "cpu.cfs_period_us"}
	} else if i = slices.IndexFunc(groups, func(g procfs.Cgroup) bool { return g.HierarchyID == 0 }); i < 0 {
		return 0, nil
	}
	path := "." + groups[i].Path
	if _, err := os.Stat(filepath.Join(mount, path)); err != nil || slices.Contains(strings.Split(path, "/"), "..") {
		return 0, errCgroupHidden
	}
	if strings.Count(path, "/") > maxCgroupDepth {
		return 0, fmt.Errorf("the JVM's cgroup is more than %d deep", maxCgroupDepth)
	}
	lowest := 0
	for path = filepath.Clean(path); ; path = filepath.Dir(path) {
		var text []byte
		for _, file := range files {
			// A level without the controller has no file, and so no limit.
			content, _ := os.ReadFile(filepath.Join(mount, path, file))
			text = append(text, content...)
		}
		var quota, period int
		if _, err := fmt.Sscan(string(text), &quota, &period); err == nil && quota > 0 && period > 0 {
			if count := (quota + period - 1) / period; lowest == 0 || count < lowest {
				lowest = count
			}
		}
		if path == "." {
			return lowest, nil
		}
	}
}
