//go:build ocb

package main

import (
	"fmt"
	"os"
	"time"

	"github.com/prometheus/procfs"
)

// While Go code runs, the runtime's monitor thread wakes every 20 µs, which is a tenth of the collector's CPU time. With some slack
// in its timers it wakes far less often. New threads inherit the slack. Setting another thread's takes CAP_SYS_NICE, so the
// systemd unit has TimerSlackNSec instead.
func init() {
	threads, _ := procfs.AllThreads(os.Getpid())
	for _, thread := range threads {
		_ = os.WriteFile(fmt.Sprintf("/proc/%d/timerslack_ns", thread.PID), fmt.Append(nil, time.Millisecond.Nanoseconds()), 0)
	}
}
