package jvmtest

import (
	"os"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// PauseLog is the totals of a JVM's own log of its pauses.
type PauseLog struct {
	Safepoints, Collections int
	Paused                  time.Duration
}

var (
	loggedSafepoint  = regexp.MustCompile(`Safepoint ".* Total: (\d+) ns`)
	loggedCollection = regexp.MustCompile(`GC\(\d+\) Pause .*ms`)
)

// ReadPauseLog reads what -Xlog:safepoint,gc wrote, from JDK 17 on.
func ReadPauseLog(t testing.TB, file string) PauseLog {
	t.Helper()
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	log := PauseLog{Collections: len(loggedCollection.FindAll(text, -1))}
	for _, match := range loggedSafepoint.FindAllSubmatch(text, -1) {
		nanoseconds, err := strconv.ParseInt(string(match[1]), 10, 64)
		require.NoError(t, err)
		log.Safepoints, log.Paused = log.Safepoints+1, log.Paused+time.Duration(nanoseconds)
	}
	require.NotZero(t, log.Safepoints)
	return log
}
