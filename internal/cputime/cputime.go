// Package cputime measures what a piece of work costs, for those who must keep to a share of a core.
package cputime

import (
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// Of returns the CPU time of work, without that of the goroutines that it starts. Calls may nest.
func Of(work func()) time.Duration {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	before := ofThread()
	work()
	return ofThread() - before
}

func ofThread() time.Duration {
	var used unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &used) // It fails only for an unknown clock.
	return time.Duration(used.Nano())
}
