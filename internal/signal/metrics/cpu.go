package metrics

import (
	"fmt"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
	"github.com/jvmtap/jvmtap/internal/jvm/cgroup"
	"github.com/jvmtap/jvmtap/internal/model"
)

// limitLifetime is how long a cgroup's limit is trusted. Reading it costs more than all else.
const limitLifetime = time.Minute

type cpuReader struct {
	proc     procfs.Proc
	settings vmstructs.Processors

	// limit is in processors, and 0 if the cgroup sets none.
	limit     int
	limitErr  error
	limitTime time.Time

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

// count returns the number of processors as Runtime.availableProcessors computes it.
func (c *cpuReader) count(now time.Time) (int, error) {
	if c.settings.Forced > 0 {
		return c.settings.Forced, nil
	}
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(c.proc.PID, &allowed); err != nil {
		return 0, fmt.Errorf("read the process's affinity: %w", err)
	}
	if c.settings.HonorsQuota && now.Sub(c.limitTime) >= limitLifetime {
		c.limitTime = now
		c.limit, c.limitErr = c.readLimit()
		if c.limitErr != nil && c.settings.Initial > 0 {
			c.limit, c.limitErr = c.settings.Initial, nil
		}
	}
	if c.limit > 0 {
		return min(allowed.Count(), c.limit), nil
	}
	return allowed.Count(), c.limitErr
}

// readLimit returns the number of processors that the JVM derives from its cgroup, or 0.
func (c *cpuReader) readLimit() (int, error) {
	quota, err := cgroup.CPUQuota(c.proc)
	if err != nil || !c.settings.HonorsShares || quota > 0 && c.settings.PrefersQuota {
		return quota, err
	}
	shares, err := cgroup.CPUShares(c.proc)
	if quota > 0 && shares > 0 {
		return min(quota, shares), err
	}
	return max(quota, shares), err
}
