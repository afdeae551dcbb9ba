package vthread_test

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/hotspot"
	"github.com/jvmtap/jvmtap/hotspot/internal/hotspottest"
	"github.com/jvmtap/jvmtap/hotspot/vthread"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

const perDraw = 32

func draw(t *testing.T, threads *vthread.Reader, count int, asked []vthread.Handle) (drawn []vthread.Drawn) {
	t.Helper()
	jvmtest.Until(t, "a draw between two GCs", func() bool {
		var err error
		drawn, err = threads.Draw(count, asked)
		return err == nil
	})
	return drawn
}

func TestDrawsAddUpToTheThreadsOfEveryContainer(t *testing.T) {
	const crowd, draws = 300, 2000
	vm := hotspottest.Open(t, jvmtest.Start(t, jvmtest.Version(t, 21), jvmtest.Hangs("crowd 300")))
	threads, names := vm.NewVirtualThreads(), map[int64]string{}
	mean := map[string]float64{}
	var asked []vthread.Handle
	for range draws {
		drawn := draw(t, threads, perDraw, asked)
		require.Less(t, len(drawn), 4*perDraw)
		// Asking for what the last draw found must not bias the next one.
		asked = nil
		for i, thread := range drawn {
			if names[thread.ID] == "" {
				names[thread.ID], _, _ = strings.Cut(vm.JavaThreads.VirtualName(thread.Object, thread.ID), "-")
			}
			mean[names[thread.ID]] += thread.OneIn / draws
			if i%2 == 0 {
				asked = append(asked, thread.Handle)
			}
		}
	}
	assert.InEpsilon(t, crowd, mean["request"], 0.05)
	// One thread that is drawn one time in 11 has a standard deviation of 0.075.
	for _, name := range []string{"parent", "pooled", "loose", "subtask"} {
		assert.InDelta(t, 1, mean[name], 0.4, name)
	}
}

// failingMemory is a JVM's memory whose reads can be made to fail, as they do when a GC moves what is being read.
type failingMemory struct {
	io.ReaderAt
	// afterWindow makes all reads fail once a window of bins has been read.
	afterWindow, failing bool
}

func (m *failingMemory) ReadAt(p []byte, at int64) (int, error) {
	const smallestWindow = 64 << 10
	if m.failing {
		return 0, io.ErrUnexpectedEOF
	}
	m.failing = m.afterWindow && len(p) >= smallestWindow
	return m.ReaderAt.ReadAt(p, at)
}

func TestNewThreadsAreFoundInACrowdAndAgainAfterAGC(t *testing.T) {
	jvm := jvmtest.Start(t, jvmtest.Version(t, 25), jvmtest.Program{Main: "Waiters", Args: []string{"crowd", "30000"}, Flags: []string{"-Xmx256m", "-XX:+UseZGC"}})
	memory := &failingMemory{ReaderAt: jvm.Memory()}
	vm, err := hotspot.Open(memory, hotspottest.Symbols(jvm.LibJVMSymbols()))
	require.NoError(t, err)
	threads := vm.NewVirtualThreads()
	// That is one round of the table's 65,536 bins.
	const round = 4
	for range round {
		draw(t, threads, perDraw, nil)
	}
	jvm.Send("")
	jvm.Await("stuck")
	var handles []vthread.Handle
	var ids []int64
	for range 3 * round {
		// What a failed draw has found is still new to the next one.
		for range round {
			memory.afterWindow, memory.failing = true, false
			_, err = threads.Draw(perDraw, nil)
			require.Error(t, err)
		}
		memory.afterWindow, memory.failing = false, false
		for _, thread := range draw(t, threads, perDraw, nil) {
			if thread.OneIn == 1 && thread.Crowded {
				handles, ids = append(handles, thread.Handle), append(ids, thread.ID)
			}
		}
	}
	require.Len(t, ids, 24, "their ids are past those of the crowd, so each has a bin to itself")

	jvm.Send("")
	jvm.Await("collected")
	var again []int64
	for _, thread := range draw(t, threads, 0, handles) {
		assert.True(t, thread.Timed, "only the new threads have a timeout")
		again = append(again, thread.ID)
	}
	assert.ElementsMatch(t, ids, again)
}
