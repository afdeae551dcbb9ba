package cli_test

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

// dumpedThread is a thread as an analyser reads it, from either tool's text.
type dumpedThread struct {
	header string
	// lines are the state, the frames, the wait and the monitors.
	lines []string
}

var (
	threadHeader = regexp.MustCompile(`^"(.*)" (#\d+) (?:\[\d+\] )?((?:daemon )?prio=\d+ os_prio=\d+) .*(tid=0x\w+) nid=\w+ (.*?) +\[0x\w+\]$`)
	modulePrefix = regexp.MustCompile(`\([\w.]+@[^/]+/`)
	lambdaSuffix = regexp.MustCompile(`\$\$Lambda[^.]*\.`)
	heldBy       = regexp.MustCompile(`(?m)^"(.*)":\n  waiting .*0x(\w+),.*\n  which is held by "(.*)"$`)
)

func parseDump(text string) map[string]*dumpedThread {
	threads := map[string]*dumpedThread{}
	var current *dumpedThread
	// JDK 8 and 11 forget to end the line of an object that was removed.
	for line := range strings.SplitSeq(strings.ReplaceAll(text, ")\t", ")\n\t"), "\n") {
		if header := threadHeader.FindStringSubmatch(line); header != nil {
			current = &dumpedThread{header: strings.Join(header[2:], " ")}
			threads[header[1]] = current
		} else {
			line = strings.TrimSpace(line)
			if line == "" {
				current = nil
			} else if current != nil {
				// JDK 11 words a monitor that an outer frame entered, and Object.wait released, as a wait.
				if len(current.lines) > 2 {
					line = strings.Replace(line, "- waiting to re-lock in wait()", "- locked", 1)
				}
				current.lines = append(current.lines, lambdaSuffix.ReplaceAllString(modulePrefix.ReplaceAllString(line, "("), "$$$$Lambda."))
			}
		}
	}
	return threads
}

// deadlockEdges lists who waits for which object of whom.
func deadlockEdges(text string) (edges []string) {
	for _, match := range heldBy.FindAllStringSubmatch(text, -1) {
		edges = append(edges, strings.Join(match[1:], " "))
	}
	return edges
}

func requireOwners(t *testing.T, dump string) {
	t.Helper()
	for _, want := range []string{
		"(a Stuck$Ledger)\n    held by \"sleeper\"\n    wanted by \"blocked\"\n",
		"(a java.lang.Class for Stuck)\n    held by \"sleeper\"\n    wanted by \"blocked on class\"\n",
		"(a Stuck$Mailbox)\n    held by \"notifier\"\n    wanted by \"notified\"\n",
		"held by \"monitor-a\"\n    wanted by \"monitor-b\", \"bystander\"\n",
		"held by \"lock-b\"\n    wanted by \"lock-a\"\n",
		"owner unknown: it is free, or held in shared mode, which records no owner\n    wanted by \"writer\"\n",
		"owner unknown: its owner has ended, or is a virtual thread that is not listed\n    wanted by \"orphan\"\n",
		"\nFound 2 deadlocks.\n",
	} {
		require.Contains(t, dump, want)
	}
}

func jstack(t *testing.T, jvm *jvmtest.JVM) string {
	t.Helper()
	output, err := exec.Command(jvm.JDK.Tool("jstack"), "-J-XX:TieredStopAtLevel=1", "-J-Dsun.tools.attach.attachTimeout=120000", pidOf(jvm)).Output()
	require.NoError(t, err)
	return string(output)
}

func TestStackAgreesWithJstack(t *testing.T) {
	t.Parallel()
	jvmtest.Each(t, func(t *testing.T, jdk jvmtest.JDK) {
		jvm := stuck(t, jdk, "locks")
		ourText := jvmtap(t, "stack", pidOf(jvm))
		output := jstack(t, jvm)
		ours, theirs := parseDump(ourText), parseDump(output)
		for _, name := range []string{
			"Finalizer", "sleeper", "blocked", "blocked on class", "waiter", "timed waiter", "notified", "notifier", "latched",
			"writer", "orphan", "monitor-a", "monitor-b", "lock-a", "lock-b", "bystander",
		} {
			require.Contains(t, ours, name, ourText)
			require.Contains(t, theirs, name, "%s", output)
			// jstack names the object of a wait from a local variable, which a native frame may not keep.
			if i := slices.IndexFunc(theirs[name].lines, regexp.MustCompile(`no object reference available`).MatchString); i >= 0 {
				require.Regexp(t, `^- waiting .* \(a [\w.$]+\)$`, ours[name].lines[i])
				theirs[name].lines[i] = ours[name].lines[i]
			}
			// Older releases have no words of their own for the end of a wait.
			if name == "notified" && strings.HasPrefix(theirs[name].lines[2], "- waiting on") {
				theirs[name].lines[2] = strings.Replace(theirs[name].lines[2], "waiting on", "waiting to re-lock in wait()", 1)
			}
			assert.Equal(t, theirs[name].header, ours[name].header, name)
			assert.Equal(t, theirs[name].lines, ours[name].lines, name)
		}
		assert.Equal(t, 2, strings.Count(strings.Join(ours["sleeper"].lines, "\n"), "- locked"))
		// jstack lists a bystander that leads into a cycle, if it happens to start there.
		theirEdges := slices.DeleteFunc(deadlockEdges(output), func(edge string) bool { return strings.HasPrefix(edge, "bystander") })
		assert.Len(t, theirEdges, 4)
		assert.ElementsMatch(t, theirEdges, deadlockEdges(ourText))
		requireOwners(t, ourText)
	})
}

func TestStackFindsOwnersUnderEachLockingScheme(t *testing.T) {
	t.Parallel()
	for name, run := range map[string]struct {
		version int
		flags   []string
	}{
		"biased locks":    {11, []string{"-XX:BiasedLockingStartupDelay=0", "-XX:-UseCompressedOops"}},
		"lock stacks":     {21, []string{"-XX:+UnlockExperimentalVMOptions", "-XX:LockingMode=2"}},
		"stack locks":     {25, []string{"-XX:LockingMode=1"}},
		"compact headers": {25, []string{"-XX:+UseCompactObjectHeaders"}},
		"ZGC":             {25, []string{"-XX:+UseZGC"}},
	} {
		t.Run(name, func(t *testing.T) {
			requireOwners(t, jvmtap(t, "stack", pidOf(stuck(t, jvmtest.Version(t, run.version), "locks", run.flags...))))
		})
	}
}

func TestStackNamesTheCarrierOfAVirtualOwner(t *testing.T) {
	t.Parallel()
	for _, jdk := range jvmtest.Since(t, 21) {
		dump := jvmtap(t, "stack", pidOf(stuck(t, jdk, "virtual")))
		assert.Contains(t, dump, "(a Stuck$Ledger)\n    held by \"ForkJoinPool-1-worker-1\", carrying \"")
		assert.Regexp(t, `Carrying virtual thread #\d+ .*\n\tat Stuck.lambda\$virtual`, dump)
	}
}

type jsonDump struct {
	Safepoint string
	HeldUpBy  []int `json:"safepoint_held_up_by"`
	Deadlocks [][]int
	Threads   []struct {
		Name, State string
		NID         int
		Frames      []string
		WaitsFor    struct {
			Kind, Class string
			Owner       int
		} `json:"waits_for"`
	}
}

func requireWholeStack(t *testing.T, jvm *jvmtest.JVM, thread, frame string) []string {
	t.Helper()
	dump := decode[jsonDump](t, jvmtap(t, "stack", pidOf(jvm), "--json", "--thread", "^"+thread+"$"))
	require.Len(t, dump.Threads, 1)
	frames := dump.Threads[0].Frames
	require.Equal(t, "RUNNABLE", dump.Threads[0].State)
	require.Contains(t, strings.Join(frames, "\n"), frame)
	require.NotContains(t, strings.ReplaceAll(strings.Join(frames, "\n"), "[approximate]", ""), "[")
	require.Contains(t, frames[len(frames)-1], "java.lang.Thread.run(")
	return frames
}

func TestStackOfAJVMThatCannotBeAttachedTo(t *testing.T) {
	jvmtest.RequireRoot(t)
	jvm := jvmtest.Start(t, jvmtest.Default(t), jvmtest.Program{
		Main: "Known", Args: []string{"deep", "3600", "300"}, Flags: []string{"-Xmx64m", "-Xrs", "-XX:+DisableAttachMechanism"},
	})
	jvm.Consume(300 * time.Millisecond)
	descents := func() int {
		return strings.Count(strings.Join(requireWholeStack(t, jvm, "work", "Known.run("), "\n"), "Known.descend(")
	}
	assert.Equal(t, 300, descents())
	jvm.Suspend()
	assert.Equal(t, 300, descents())
	assert.True(t, jvm.Suspended())
}

func TestStackDuringALeafCall(t *testing.T) {
	jvm := stuck(t, jvmtest.Default(t), "clock")
	jvm.Consume(300 * time.Millisecond)
	requireWholeStack(t, jvm, "work", "Stuck.readClock(")
	jvmtest.Until(t, "the thread to be stopped in C", func() bool {
		jvm.Resume()
		jvm.Consume(20 * time.Millisecond)
		jvm.Suspend()
		native := jvmtap(t, "stack", pidOf(jvm), "--native", "--thread", "^work$")
		return strings.Contains(native, "(libc.so") && !strings.Contains(native, "Native Method")
	})
	requireWholeStack(t, jvm, "work", "Stuck.readClock(")
}

// neverPolling starts a JVM that cannot reach the safepoint that a "g" asks for.
func neverPolling(t *testing.T, version int) *jvmtest.JVM {
	t.Helper()
	flags := []string{
		"-XX:+UseSerialGC", "-Xcomp", "-XX:-TieredCompilation",
		"-XX:-UseCountedLoopSafepoints", "-XX:CompileCommand=quiet", "-XX:CompileCommand=compileonly,Stuck::countedLoops",
	}
	if version == 8 {
		// It would begin safepoints by itself: one to enable biased locking after 4 seconds, and periodic ones for cleanup.
		flags = append(flags, "-XX:-UseBiasedLocking", "-XX:+UnlockDiagnosticVMOptions", "-XX:GuaranteedSafepointInterval=0")
	}
	return stuck(t, jvmtest.Version(t, version), "safepoint", flags...)
}

func TestStackNamesTheThreadThatHoldsUpASafepoint(t *testing.T) {
	t.Parallel()
	for _, version := range []int{8, 25} {
		jvm := neverPolling(t, version)
		require.NotContains(t, jvmtap(t, "stack", pidOf(jvm)), "held up by")
		jvm.Send("g")
		jvmtest.Until(t, "the safepoint to begin", func() bool {
			return strings.Contains(jvmtap(t, "stack", pidOf(jvm)), "The JVM is on its way to a safepoint, held up by \"spinner\".")
		})
		assert.Contains(t, requireWholeStack(t, jvm, "spinner", "Stuck$Task.run(")[0], "Stuck.countedLoops(")
		jvm.Kill()
	}
}

func TestStackOptions(t *testing.T) {
	jvm := stuck(t, jvmtest.Default(t), "locks")
	threads := parseDump(jvmtap(t, "stack", "Stuck", "--thread", "^sleeper$", "--depth", "3", "--signatures"))
	require.Len(t, threads, 1)
	require.Len(t, threads["sleeper"].lines, 7, "the two monitors that others want follow the last frame")
	assert.Regexp(t, `^at (Stuck.forever\(\)V\(Stuck|java.lang.Thread.sleep\(J\)V\(Thread).java:\d+\)$`, threads["sleeper"].lines[3])
	assert.Equal(t, "at [truncated]", threads["sleeper"].lines[4])

	native := jvmtap(t, "stack", "--native")
	assert.Contains(t, native, "\tat ObjectMonitor::enter(libjvm.so)\n")
	assert.Contains(t, native, "\tat VMThread::run(libjvm.so)\n")

	encoded := jvmtap(t, "stack", pidOf(jvm), "--json")
	dump := decode[jsonDump](t, encoded)
	assert.Len(t, dump.Deadlocks, 2)
	names := map[int]string{}
	for _, thread := range dump.Threads {
		names[thread.NID] = thread.Name
	}
	owners := map[string]string{}
	for _, thread := range dump.Threads {
		owners[thread.Name] = thread.WaitsFor.Kind + " " + names[thread.WaitsFor.Owner]
	}
	assert.Subset(t, owners, map[string]string{"blocked": "monitor_enter sleeper", "lock-a": "park lock-b", "waiter": "object_wait "})

	assert.Contains(t, owners, "evil \x1b[2J\u009b\n\u202e")
	assert.Contains(t, native, `"evil \u001b[2J\u009b\u000a\u202e" #`)
	assert.False(t, strings.ContainsAny(native+encoded, "\x1b\u009b\u202e"))
}
