package jvmtest

import (
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"
)

// Patience is how long a test waits for something that must happen. It is no measure of speed.
const Patience = 3 * time.Minute

// Until repeats a step, for a state that must come.
func Until(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !done(); time.Sleep(10 * time.Millisecond) {
		require.False(t, time.Now().After(deadline), "gave up waiting for %s", what)
	}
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
