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

// quotaLifetime is how long a cgroup's quota is trusted. Reading it costs more than all else.
const quotaLifetime = time.Minute

type cpuReader struct {
	proc     procfs.Proc
	settings vmstructs.Processors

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
		c.quota, c.quotaErr = cgroup.CPUQuota(c.proc)
		if c.quotaErr != nil && c.settings.Initial > 0 {
			c.quota, c.quotaErr = c.settings.Initial, nil
		}
	}
	if c.quota > 0 {
		return min(allowed.Count(), c.quota), nil
	}
	return allowed.Count(), c.quotaErr
}
