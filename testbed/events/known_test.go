package events

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

const workerSource = `
    static Thread worker;
    static java.io.File stat;
    static boolean sleeps() {
        try (java.io.RandomAccessFile file = new java.io.RandomAccessFile(stat, "r")) {
            byte[] line = new byte[128];
            return new String(line, 0, file.read(line)).contains(") S ");
        } catch (java.io.IOException e) {
            throw new IllegalStateException(e);
        }
    }`

// gatedKnown is Known without its races against the clock: it starts on a line of input, its lock is
// held as in Happen.java, alloc ends after 30 collections, and it empties eden before it counts them, so that
// none follows.
func gatedKnown(t *testing.T, mode string) jvmtest.Program {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(jvmtest.Root(t), "testbed/java/Known.java"))
	require.NoError(t, err)
	source := string(text)
	for old, gated := range map[string]string{
		"work.start();":         `System.out.println("ready"); System.in.read(); work.start();`,
		"long collections = 0;": "ManagementFactory.getGarbageCollectorMXBeans(); System.gc(); long collections = 0;",
		"Thread.sleep(1000L * Long.parseLong(args[1]));": fmt.Sprintf("if (%t) work.join(); while (ManagementFactory.getGarbageCollectorMXBeans().get(0).getCollectionCount() < 30) Thread.sleep(20);", mode != "alloc"),
		"pause(5000);":     `worker = Thread.currentThread(); stat = new java.io.File("/proc/thread-self/stat").getCanonicalFile();`,
		"{ pause(60); } }": "{ while (worker.getState() != Thread.State.BLOCKED) pause(1); do pause(120); while (!sleeps()); } }" + workerSource,
	} {
		require.Equal(t, 1, strings.Count(source, old), old)
		source = strings.Replace(source, old, gated, 1)
	}
	return jvmtest.Program{Main: "Known", Source: source, Args: []string{mode}, Flags: []string{"-Xmx64m"}}
}

// confined runs a program as nobody, on a read-only root, with its counters in private memory.
func confined(program jvmtest.Program) jvmtest.Program {
	program.Flags = append(slices.Clone(program.Flags), "-XX:+PerfDisableSharedMem")
	program.Wrapper = []string{
		"unshare", "--mount", "--propagation", "private", "sh", "-c", `mount -o remount,bind,ro / && cd / && exec "$@"`, "sh",
		"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "--pdeathsig=KILL",
	}
	return program
}

func TestKnownWaits(t *testing.T) {
	t.Parallel()
	jvmtest.RequireRoot(t)
	program := gatedKnown(t, "waits")
	jvms := map[string]*jvmtest.JVM{
		"stripped": startStripped(t, strippedJDK(t), program),
		"confined": jvmtest.Start(t, jvmtest.System(t), confined(program)),
	}
	colored := program
	colored.Flags = collectors["ZGC"]
	for _, jdk := range jvmtest.All(t) {
		jvms[jdk.String()] = jvmtest.Start(t, jdk, program)
		if jdk.Version >= 21 {
			jvms[jdk.String()+"/ZGC"] = jvmtest.Start(t, jdk, colored)
		}
	}
	var all []*jvmtest.JVM
	for _, jvm := range jvms {
		all = append(all, jvm)
	}
	slow := model.EventOptions{Threshold: 10 * time.Millisecond, Stack: true}
	recording := record.Start(t, engine.Options{Spans: true, Events: settings{
		model.GC: {}, model.VMOperation: {Stack: true}, model.Monitor: {Stack: true}, model.Sleep: slow, model.Park: slow, model.ClassInit: slow,
	}}, all...)
	for _, jvm := range all {
		jvm.Send("")
	}
	for name, jvm := range jvms {
		t.Run(name, func(t *testing.T) {
			var o observation
			recording.Until("the program to idle", func() bool {
				o = observe(recording, jvm)
				return slices.ContainsFunc(o.spans, func(span model.Span) bool {
					return regexp.MustCompile(`Known\.pause\(.*\n\tat Known\.waits`).MatchString(value(span.Attributes, "code.stacktrace"))
				})
			})
			delays := jvm.RunDelays()
			check := func(spans []model.Span, count int, least time.Duration) {
				t.Helper()
				require.Len(t, spans, count)
				var lacking time.Duration
				for _, span := range spans {
					lacking += max(least-time.Millisecond-took(span), 0)
					assert.Regexp(t, `\tat java\.lang\.Thread\.run\(Thread\.java:\d+\)\n$`, value(span.Attributes, "code.stacktrace"))
				}
				if lacking > 0 {
					thread, err := strconv.Atoi(value(spans[0].Attributes, "thread.os.id"))
					require.NoError(t, err)
					assert.LessOrEqual(t, lacking, delays[thread], "only a wait for a CPU can shorten them")
				}
			}
			check(from(o.spansOf("jvm.thread.sleep", "thread.name", "work"), "Known.sleeper"), 10, 50*time.Millisecond)
			check(from(o.spansOf("jvm.thread.park", "thread.name", "work"), "Known.parker"), 10, 40*time.Millisecond)
			check(from(o.spansOf("jvm.monitor.enter", "jvm.class.name", "Known$Ledger"), "Known.contender"), 10, 0)
			check(from(o.spansOf("jvm.class.init", "jvm.class.name", "Known$SlowInit"), "Known.waits"), 1, 200*time.Millisecond)
			if strings.HasSuffix(name, "ZGC") {
				return // Its own thread asks for its pauses.
			}
			check(from(o.spansOf("jvm.vm_operation"), "java.lang.System.gc"), 3, 0)
			assert.Len(t, o.spansOf("jvm.gc", "jvm.gc.cause", "System.gc()", "jvm.gc.action", "end of major GC"), 3)
		})
	}
}

func TestKnownAllocCountsEveryCollection(t *testing.T) {
	var jvms []*jvmtest.JVM
	for _, jdk := range jvmtest.All(t) {
		program := gatedKnown(t, "alloc")
		program.Flags = append(program.Flags, "-Xmn8m")
		jvms = append(jvms, jvmtest.Start(t, jdk, program))
	}
	recording := record.Start(t, engine.Options{Spans: true, Logs: true, Events: settings{model.GC: {}, model.VMOperation: {}}}, jvms...)
	for _, jvm := range jvms {
		jvm.Send("")
	}
	for _, jvm := range jvms {
		o := afterExit(t, recording, jvm)
		spans := o.spansOf("jvm.gc")
		require.Greater(t, len(spans), 30, jvm.JDK)
		assert.Len(t, spans, int(jvm.Truth("collections")), jvm.JDK)
	}
}

// patchedKiB is how much of libjvm's code a process has its own copy of, which a breakpoint needs.
func patchedKiB(t *testing.T, jvm *jvmtest.JVM) (total int) {
	t.Helper()
	smaps, err := os.ReadFile("/proc/" + strconv.Itoa(jvm.PID) + "/smaps")
	require.NoError(t, err)
	matches := regexp.MustCompile(`(?s)r-xp [^\n]*/libjvm\.so\n.*?Anonymous: +(\d+) kB`).FindAllSubmatch(smaps, -1)
	require.NotEmpty(t, matches)
	for _, match := range matches {
		size, err := strconv.Atoi(string(match[1]))
		require.NoError(t, err)
		total += size
	}
	return total
}

func TestOnlyWhatIsConsumedIsAttached(t *testing.T) {
	program := jvmtest.Program{Main: "Collect", Flags: []string{"-Xmx64m"}}
	watched, excluded := jvmtest.Start(t, jvmtest.Default(t), program), jvmtest.Start(t, jvmtest.Default(t), program)

	unconsumed := record.Start(t, engine.Options{Logs: true, Events: settings{model.GC: {}, model.Sleep: {}, model.Yield: {}}}, watched)
	assert.Zero(t, patchedKiB(t, watched))
	unconsumed.Stop()

	recording := record.Start(t, engine.Options{Metrics: true, Events: everyEvent()}, watched)
	assert.Positive(t, patchedKiB(t, watched))
	assert.Zero(t, patchedKiB(t, excluded))
	watched.Send("")
	watched.Await("done")
	recording.Stop()
	watched.Send("")
	o := observe(recording, watched)
	assert.Empty(t, o.spans)
	assert.Empty(t, o.logs)
	assert.Equal(t, watched.Truth("collections")-watched.Truth("earlier"), o.count(t, model.GC).Count)
	assert.GreaterOrEqual(t, o.count(t, model.Safepoint).Duration, o.count(t, model.GC).Duration)
}
