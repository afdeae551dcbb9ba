package jvmtest

import (
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/stretchr/testify/require"
)

// Obey is testbed/java/Obey.java, a small JVM that is idle until Do tells it otherwise.
func Obey(flags ...string) Program {
	// Each JVM that is PID 1 or is killed would leave or share a counters file in /tmp.
	return Program{Main: "Obey", Flags: slices.Concat([]string{"-Xmx64m", "-XX:+UseSerialGC", "-XX:+PerfDisableSharedMem"}, flags)}
}

var lastTag atomic.Int64

// Do has Obey carry out a command, and returns its answer.
func (j *JVM) Do(command string, n int) int64 {
	j.t.Helper()
	tag := fmt.Sprintf("%d:", lastTag.Add(1))
	j.Send(fmt.Sprint(tag, " ", command, " ", n))
	answer, err := strconv.ParseInt(j.Await(tag), 10, 64)
	require.NoError(j.t, err)
	return answer
}
