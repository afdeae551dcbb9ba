package observed

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/jvmtap/jvmtap/internal/elf/probesite"
	"github.com/jvmtap/jvmtap/internal/model"
)

// The cost of one probe hit in a busy server; docs/performance.md gives the method. A probed instruction traps once,
// and the BPF program then runs once for each site on it.
const (
	emulatedTrap = 800 * time.Nanosecond
	steppedTrap  = 8800 * time.Nanosecond
	programRun   = 1200 * time.Nanosecond
)

// CPUTime returns the CPU time of a process's threads, or 0 if it is gone. PID 0 is our own process.
func CPUTime(pid model.PID) time.Duration {
	const schedulerClock = 2 // as clock_getcpuclockid makes it
	var cpu unix.Timespec
	_ = unix.ClockGettime(^int32(pid)<<3|schedulerClock, &cpu)
	return time.Duration(cpu.Nano())
}

// hitCosts is the cost of one hit of a site, by the site's instruction.
type hitCosts map[probesite.Site]time.Duration

// hitCostsOf divides the cost of each instruction's trap among the sites that these probes have on it.
func hitCostsOf(probes []*Probe) hitCosts {
	sharers := map[probesite.Site]int{}
	for _, p := range probes {
		for _, site := range p.sites {
			sharers[site.At]++
		}
	}
	costs := make(hitCosts, len(sharers))
	for at, count := range sharers {
		trap := steppedTrap
		if at.Emulated {
			trap = emulatedTrap
		}
		costs[at] = programRun + trap/time.Duration(count)
	}
	return costs
}

// charge returns the cost of the probes' hits since they were last charged.
func (costs hitCosts) charge(probes []*Probe) (cost time.Duration) {
	for _, p := range probes {
		for i, totals := range p.read() {
			cost += time.Duration(totals.Hits-p.charged[i]) * costs[p.sites[i].At]
			p.charged[i] = totals.Hits
		}
	}
	return cost
}
