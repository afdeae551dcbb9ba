package jvmtest

import (
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// Patience is the timeout for something that must happen. It is generous, and not a check of speed.
const Patience = 3 * time.Minute

// Until repeats a step until it reports success, and fails the test after Patience.
func Until(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !done(); time.Sleep(10 * time.Millisecond) {
		require.False(t, time.Now().After(deadline), "gave up waiting for %s", what)
	}
}

// CPUTime is what the JVM's threads have used so far.
func (j *JVM) CPUTime() time.Duration {
	j.t.Helper()
	const schedulerClock = 2 // as clock_getcpuclockid makes it
	var used unix.Timespec
	require.NoError(j.t, unix.ClockGettime(int32(^j.PID<<3|schedulerClock), &used))
	return time.Duration(used.Nano())
}

// Consume waits until the JVM has had this much more CPU time, however loaded the machine is.
func (j *JVM) Consume(cpu time.Duration) {
	j.t.Helper()
	target := j.CPUTime() + cpu
	Until(j.t, "the JVM to run", func() bool { return j.CPUTime() >= target })
}

// RunDelays returns how long each living thread has waited for a CPU so far, by the scheduler's own count.
func (j *JVM) RunDelays() map[int]time.Duration {
	j.t.Helper()
	threads, err := procfs.AllThreads(j.PID)
	require.NoError(j.t, err)
	delays := map[int]time.Duration{}
	for _, thread := range threads {
		figures, err := thread.Schedstat()
		if err == nil {
			delays[thread.PID] = time.Duration(figures.WaitingNanoseconds)
		}
	}
	return delays
}

// Suspend sends SIGSTOP, and waits until every thread has stopped.
func (j *JVM) Suspend() {
	j.t.Helper()
	require.NoError(j.t, syscall.Kill(j.PID, syscall.SIGSTOP))
	Until(j.t, "the JVM to stop", j.Suspended)
}

// Suspended reports whether every thread is stopped.
func (j *JVM) Suspended() bool {
	threads, err := procfs.AllThreads(j.PID)
	return err == nil && !slices.ContainsFunc(threads, func(thread procfs.Proc) bool {
		stat, err := thread.Stat()
		return err != nil || stat.State != "T"
	})
}

// Resume undoes Suspend.
func (j *JVM) Resume() {
	j.t.Helper()
	require.NoError(j.t, syscall.Kill(j.PID, syscall.SIGCONT))
}
