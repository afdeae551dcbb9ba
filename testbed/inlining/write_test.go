package inlining

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

// watchWrites returns a function that says whether a JVM's memory has been open for writing since its last call.
// The kernel tells, when such a file is closed.
func watchWrites(t *testing.T, jvm *jvmtest.JVM) func() bool {
	// While the file is open, every other open of it gets the inode that is watched.
	memory := jvm.Memory()
	watch, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, unix.Close(watch)) })
	_, err = unix.InotifyAddWatch(watch, memory.Name(), unix.IN_CLOSE_WRITE)
	require.NoError(t, err)
	return func() bool {
		n, _ := unix.Read(watch, make([]byte, os.Getpagesize()))
		return n > 0
	}
}

func TestMemoryIsOpenedForWritingOnlyOnRequest(t *testing.T) {
	jvm := jvmtest.Start(t, jvmtest.Default(t), jvmtest.Obey())
	opened := watchWrites(t, jvm)
	flag := func() byte {
		var value [1]byte
		_, err := jvm.Memory().ReadAt(value[:], int64(jvm.LibJVMSymbols()["DebugNonSafepoints"]))
		require.NoError(t, err)
		return value[0]
	}

	r := record.Start(t, engine.Options{CPUFrequency: 499, WallFrequency: 19, Alloc: true, Lock: true, Metrics: true, HeapInterval: time.Second}, jvm)
	jvm.Do("alpha", 100)
	r.CPU(jvm.PID, "", 1)
	r.Stop()
	assert.False(t, opened())
	assert.Zero(t, flag())

	r = record.Start(t, engine.Options{ExactInlining: true}, jvm)
	r.Stop()
	assert.True(t, opened())
	assert.EqualValues(t, 1, flag())
	written := r.Log.FilterMessageSnippet("Wrote one byte").All()
	require.Len(t, written, 1)
	assert.Equal(t, fmt.Sprint(jvm.PID), fmt.Sprint(written[0].ContextMap()["pid"]))

	record.Start(t, engine.Options{ExactInlining: true}, jvm).Stop()
	assert.False(t, opened(), "the flag was set already")
}
