package cli_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

var full = flag.Bool("full", false, "take 1,000 dumps of a healthy JVM")

type hangDump struct {
	Deadlocks [][]int64 `json:"deadlocks_by_id"`
	Pinned    []int     `json:"pinned_carriers"`
	Queued    int       `json:"virtual_threads_queued"`
	Threads   []hangThread
	Virtual   []hangThread `json:"virtual_threads"`
	Stacks    [][]string   `json:"virtual_stacks"`
}

type hangThread struct {
	Name, State string
	ID          int64
	VirtualID   int64  `json:"virtual_thread_id"`
	VirtualName string `json:"virtual_thread_name"`
	Stack       int
	WaitsFor    struct{ Kind, Class string } `json:"waits_for"`
}

// cycles spells each deadlock as its threads and how they wait, from the first by name.
func (d hangDump) cycles() (cycles []string) {
	threads := map[int64]hangThread{}
	for _, thread := range slices.Concat(d.Threads, d.Virtual) {
		if thread.VirtualID != 0 {
			thread.ID, thread.Name = thread.VirtualID, thread.VirtualName
		}
		threads[thread.ID] = thread
	}
	for _, ids := range d.Deadlocks {
		var steps []string
		for _, id := range ids {
			steps = append(steps, threads[id].Name+" "+threads[id].WaitsFor.Kind)
		}
		first := slices.Index(steps, slices.Min(steps))
		cycles = append(cycles, strings.Join(slices.Concat(steps[first:], steps[:first]), " > "))
	}
	return cycles
}

func hangs(t *testing.T, jdk jvmtest.JDK, mode string, flags ...string) *jvmtest.JVM {
	t.Helper()
	jvmtest.RequireRoot(t)
	return jvmtest.Start(t, jdk, jvmtest.Hangs(mode, flags...))
}

// awaitCycles is for threads that give no sign of when they have begun to wait.
func awaitCycles(t *testing.T, jvm *jvmtest.JVM, want ...string) {
	t.Helper()
	var got []string
	defer func() { assert.ElementsMatch(t, want, got) }()
	jvmtest.Until(t, "the deadlocks", func() bool {
		got = decode[hangDump](t, jvmtap(t, "stack", pidOf(jvm), "--json")).cycles()
		return len(got) >= len(want)
	})
}

func TestStackNamesCyclesOfEveryKind(t *testing.T) {
	t.Parallel()
	for _, jdk := range jvmtest.Since(t, 21) {
		for _, collector := range []string{"-XX:+UseG1GC", "-XX:+UseZGC"} {
			t.Run(jdk.String()+collector, func(t *testing.T) {
				jvm := hangs(t, jdk, "cycles", collector)
				awaitCycles(t, jvm, "lock-a park > lock-b park", "monitor-a monitor_enter > monitor-b monitor_enter",
					"initializer park > stocker monitor_enter > reader class_init")
				jvm.Suspend()
				text := jvmtap(t, "stack", pidOf(jvm))
				_, found, _ := strings.Cut(text, "Found one Java-level deadlock")
				assert.Contains(t, found, "\nFound 3 deadlocks.\n", text)
				assert.Regexp(t, `\tat Hangs.transfer\(Hangs.java:\d+\)\n(\t- waiting to lock .*\n)?\t- locked <0x\w+> \(a Hangs\$Account\)\n\tat`, found)
				assert.Contains(t, found, "\"reader\":\n  waiting for the initialization of class Hangs$Catalog,\n  which is held by ")
				assert.NotContains(t, found, "bystander")
				assert.Contains(t, text, "held by \"lock-a\"\n    wanted by \"lock-b\", \"bystander\"\n")
			})
		}
	}
}

func TestStackNamesTheDeadlockOfModern(t *testing.T) {
	t.Parallel()
	jvmtest.RequireRoot(t)
	jvm := jvmtest.Start(t, jvmtest.Version(t, 25), jvmtest.Program{Main: "Modern", Args: []string{"deadlock", "3600"}})
	awaitCycles(t, jvm, "work-release park > work-reserve park")
	assert.Equal(t, 2, strings.Count(jvmtap(t, "stack", pidOf(jvm)), "\tat Modern.lockBoth("))
}

func TestStackNamesAClassInitializationDeadlock(t *testing.T) {
	t.Parallel()
	jvmtest.RequireRoot(t)
	jvmtest.Each(t, func(t *testing.T, jdk jvmtest.JDK) {
		jvm := jvmtest.Start(t, jdk, jvmtest.Program{Main: "Cases", Args: []string{"clinit", "3600"}})
		awaitCycles(t, jvm, "work-prices class_init > work-taxes class_init")
		assert.Regexp(t, `\tat Cases\$Prices.<clinit>\(Cases.java:\d+\)\n\t- waiting on the Class initialization monitor for Cases\$Taxes\n`, jvmtap(t, "stack", pidOf(jvm)))
	})
}

func TestStackNamesCarriersThatAreAllPinned(t *testing.T) {
	t.Parallel()
	for _, jdk := range jvmtest.Since(t, 21) {
		jvm := hangs(t, jdk, "pinned")
		dump := decode[hangDump](t, jvmtap(t, "stack", pidOf(jvm), "--json", "--virtual"))
		assert.Len(t, dump.Pinned, 2, jdk)
		assert.Equal(t, 5, dump.Queued, jdk)
		assert.Len(t, dump.Virtual, 5, jdk)
		_, found, _ := strings.Cut(jvmtap(t, "stack", pidOf(jvm)), "Found every carrier thread pinned:")
		assert.Regexp(t, `carrying "pinned-1":\n(\t.*\n)+\tat Hangs\$First.<clinit>`, found, jdk)
	}
}

func TestStackExplainsWaitsThatCloseNoCycle(t *testing.T) {
	t.Parallel()
	text := jvmtap(t, "stack", pidOf(hangs(t, jvmtest.Version(t, 25), "left")), "--virtual")
	assert.Regexp(t, `owner unknown: its owner has ended.*\n    wanted by "victim"\n`, text)
	assert.Regexp(t, `"notified" #\d+ virtual\n(.+\n)+\t- waiting to re-lock in wait\(\) <`, text)
	assert.NotContains(t, text, "\nFound ")
}

func TestStackListsUnmountedThreadsOfAStoppedJVM(t *testing.T) {
	t.Parallel()
	const requests = 3000
	for _, jdk := range jvmtest.Since(t, 21) {
		jvm := hangs(t, jdk, fmt.Sprint("crowd ", requests))
		jvm.Suspend()
		dump := decode[hangDump](t, jvmtap(t, "stack", pidOf(jvm), "--virtual", "--json"))
		require.Len(t, dump.Virtual, requests+4, jdk)
		names := map[string]bool{}
		for _, thread := range dump.Virtual {
			names[thread.Name] = true
			if strings.HasPrefix(thread.Name, "request-") {
				require.Equal(t, "WAITING park java.util.concurrent.CountDownLatch$Sync", thread.State+" "+thread.WaitsFor.Kind+" "+thread.WaitsFor.Class)
				require.Equal(t, 20, strings.Count(strings.Join(dump.Stacks[thread.Stack], "\n"), "Hangs.descend("))
			}
		}
		assert.Len(t, names, requests+4)

		text := jvmtap(t, "stack", pidOf(jvm), "--virtual")
		assert.Contains(t, text, fmt.Sprintf("   %d virtual threads have this stack: \"request-0\", ", requests))
		assert.Equal(t, 20, strings.Count(text, "Hangs.descend("))
		assert.Regexp(t, `"subtask" #\d+ virtual\n   java.lang.Thread.State: TIMED_WAITING`, text)
		assert.Contains(t, jvmtap(t, "stack", pidOf(jvm)), fmt.Sprintf("Unmounted virtual threads: %d.", requests+4))
		assert.True(t, jvm.Suspended())
	}
}

func TestAHealthyJVMIsNeverSaidToHang(t *testing.T) {
	dumps := 5
	if *full {
		dumps = 1000
	}
	jvm, contended := hangs(t, jvmtest.Version(t, 25), "healthy", "-Xmx128m"), 0
	trace := command(t, "trace", pidOf(jvm), "deadlock").start()
	trace.await(&trace.stderr, "Ctrl-C")
	// A dump may find no lock contended, and then shows nothing.
	for taken := 0; taken < dumps || contended <= dumps; taken++ {
		require.Less(t, taken, 10*dumps, "too few locks are contended")
		text := jvmtap(t, "stack", pidOf(jvm), "--virtual")
		require.NotContains(t, text, "\nFound ")
		contended += strings.Count(text, "    held by ")
	}
	assert.NotContains(t, trace.interrupt(), "jvm.deadlock")
}

func TestTraceReportsEachKindOfHang(t *testing.T) {
	t.Parallel()
	safepoint := func() *jvmtest.JVM {
		jvm := neverPolling(t, 25)
		jvm.Send("g")
		return jvm
	}
	for kind, run := range map[string]struct {
		start func() *jvmtest.JVM
		frame string
	}{
		"cycle":     {func() *jvmtest.JVM { return hangs(t, jvmtest.Default(t), "cycles") }, "at Hangs.transfer("},
		"pinned":    {func() *jvmtest.JVM { return hangs(t, jvmtest.Default(t), "pinned") }, "at Hangs$Second.<clinit>("},
		"safepoint": {safepoint, "at Stuck.countedLoops("},
	} {
		jvm := run.start()
		if kind == "cycle" {
			jvmtest.Until(t, "the last cycle", func() bool { return strings.Contains(jvmtap(t, "stack", pidOf(jvm)), "Found 3 deadlocks") })
		}
		trace := command(t, "trace", pidOf(jvm), "deadlock").start()
		trace.await(&trace.stdout, run.frame)
		text := trace.interrupt()
		assert.Equal(t, 1, strings.Count(text, "jvm.deadlock  The JVM hangs: "), text)
		assert.Contains(t, text, " deadlock.kind="+kind+"\n")
		jvm.Kill()
	}
}
