package discovery_test

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

// workInterrupts returns the kernel's count of the interrupts with which perf wakes a reader.
func workInterrupts(t *testing.T) (total int) {
	t.Helper()
	table, err := os.ReadFile("/proc/interrupts")
	require.NoError(t, err)
	row := regexp.MustCompile(`IWI:([ \d]+)`).FindSubmatch(table)
	require.NotNil(t, row)
	for field := range strings.FieldsSeq(string(row[1])) {
		count, err := strconv.Atoi(field)
		require.NoError(t, err)
		total += count
	}
	return total
}

// With a wakeup for each record there are two interrupts for each thread.
func TestOtherProcessesThreadsRaiseFewInterrupts(t *testing.T) {
	const threads = 20_000
	bystander := jvmtest.Bystander(t)
	w := watch(t, discovery.Filter{})
	before := workInterrupts(t)
	bystander(jvmtest.StartThreads, threads)
	interrupts := workInterrupts(t) - before
	t.Log(interrupts, "interrupts")
	assert.Positive(t, interrupts)
	assert.Less(t, interrupts, threads/4)
	w.settle()
}

func TestJVMsAndLibrariesAreFoundInAStormOfThreads(t *testing.T) {
	bystander, w := jvmtest.Bystander(t), watch(t, discovery.Filter{})
	for range 3 {
		// The feed is off for a second after these.
		bystander(jvmtest.StartThreads, 3000)
		jvm := startFakeJVM(t)
		p := w.next()
		require.EqualValues(t, jvm.PID, p.Resource.PID)
		bystander(jvmtest.StartThreads, 3000)
		jvm.do("map", library(t, "libother.so", "other"))
		receive(t, p.Remapped())
	}
}
