package events

import (
	"fmt"
	"slices"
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

func everyEvent() settings {
	slow := model.EventOptions{Threshold: 20 * time.Millisecond, Stack: true}
	return settings{
		model.GC: {}, model.Safepoint: {}, model.VMOperation: {Stack: true}, model.ClassInit: {Stack: true}, model.Compile: {},
		model.Monitor: slow, model.Wait: slow, model.Sleep: slow, model.Pinned: slow,
		// Below a threshold parks are sampled, and a short one can count for hundreds.
		model.Park: {Stack: true},

		model.ClassLoad: {}, model.CompiledMethod: {}, model.Deoptimization: {}, model.ThreadLife: {}, model.OutOfMemory: {},
		model.Yield: {}, model.Unpark: {}, model.Notify: {}, model.SystemGC: {},
	}
}

func TestEveryEventOnEveryJDK(t *testing.T) {
	t.Parallel()
	jvmtest.RequireRoot(t)
	flags := []string{"-Xmx64m", "-Xbatch", "-XX:CompileCommand=dontinline,Happen::branch"}
	program := jvmtest.Program{Main: "Happen", Flags: flags}
	stripped := jvmtest.Strip(t, jvmtest.System(t))
	subjects := []subject{
		{JVM: jvmtest.Start(t, jvmtest.System(t), program), name: "system", symbols: true, usdt: true},
		{JVM: startStripped(t, strippedJDK(t), program), name: "stripped", usdt: true},
		{JVM: stripped.Start(t, program, jvmtest.DebugPackage(t)), name: "debug package", symbols: true, usdt: true},
	}
	for _, jdk := range jvmtest.All(t) {
		subjects = append(subjects, subject{JVM: jvmtest.Start(t, jdk, program), name: jdk.String(), symbols: true})
	}
	var jvms []*jvmtest.JVM
	for _, s := range subjects {
		jvms = append(jvms, s.JVM)
	}
	recording := record.Start(t, engine.Options{
		Events: everyEvent(), Spans: true, Logs: true, Metrics: true, USDT: []string{"hotspot:class__loaded", "hotspot:method__compile__end"}, USDTStack: true,
	}, jvms...)
	for _, s := range subjects {
		t.Run(s.name, func(t *testing.T) {
			// They take turns, so that nothing need be dropped. burst_test.go has them all at once.
			s.Send("")
			s.Await("done")
			awaitNames(recording, s.JVM)
			s.Send("")
			o := afterExit(t, recording, s.JVM)
			checkWaits(t, s, o)
			checkInitializers(t, s, o)
			checkCompiler(t, s, o)
			checkLogs(t, s, o)
			checkCounts(t, s, o)
			checkProbes(t, s, o)
			checkMissing(t, s, recording)
		})
	}
	for limit, count := range recording.Engine.Stats().Dropped {
		assert.Zero(t, count, limit)
	}
}

func from(spans []model.Span, function string) []model.Span {
	return slices.DeleteFunc(spans, func(span model.Span) bool {
		return !strings.Contains(value(span.Attributes, "code.stacktrace"), "\tat "+function+"(")
	})
}

// checkDurations holds each span between the time that was asked for and the time that the program measured around it.
// A thread that is preempted after it has set its deadline spends a part of the former in the run queue.
func checkDurations(t *testing.T, s subject, name string, least time.Duration, spans []model.Span) {
	t.Helper()
	type call struct{ took, queued time.Duration }
	var measured []call
	for _, line := range s.Lines() {
		if rest, ok := strings.CutPrefix(line, "took "+name+" "); ok {
			var c call
			_, err := fmt.Sscan(rest, &c.took, &c.queued)
			require.NoError(t, err)
			measured = append(measured, c)
		}
	}
	require.NotEmpty(t, measured)
	if !assert.Len(t, spans, len(measured), name) {
		return
	}
	for i, span := range spans {
		assert.GreaterOrEqual(t, took(span), least-time.Millisecond-measured[i].queued, name)
		assert.LessOrEqual(t, took(span), measured[i].took, name)
		assert.Regexp(t, `\tat Happen\.main\(Happen\.java:\d+\)\n$`, value(span.Attributes, "code.stacktrace"))
		assert.NotContains(t, value(span.Attributes, "code.stacktrace"), "[")
		assert.Equal(t, "main", value(span.Attributes, "thread.name"))
		assert.Equal(t, s.Await("truth main.id "), value(span.Attributes, "thread.id"))
		assert.Equal(t, s.Await("truth main.nid "), value(span.Attributes, "thread.os.id"))
	}
}

func checkWaits(t *testing.T, s subject, o observation) {
	const ms = time.Millisecond
	checkDurations(t, s, "sleeper", 50*ms, from(o.spansOf("jvm.thread.sleep", "jvm.thread.interrupted", "false"), "Happen.sleeper"))
	checkDurations(t, s, "parker", 40*ms, from(o.spansOf("jvm.thread.park", "jvm.class.name", "Happen$Barrier"), "Happen.parker"))
	checkDurations(t, s, "waiter", 30*ms, from(o.spansOf("jvm.monitor.wait", "jvm.class.name", "Happen$Mailbox"), "Happen.waiter"))
	contended := from(o.spansOf("jvm.monitor.enter", "jvm.class.name", "Happen$Ledger"), "Happen.contender")
	checkDurations(t, s, "contender", 120*ms, contended)
	interrupted := o.spansOf("jvm.thread.sleep", "jvm.thread.interrupted", "true")
	assert.Len(t, interrupted, 1)
	assert.Len(t, from(interrupted, "Happen.interrupted"), 1)
	assert.Len(t, from(o.spansOf("jvm.vm_operation", "jvm.vm_operation.requester.thread.name", "main"), "java.lang.System.gc"), 3)
	if s.JDK.Version >= 21 {
		pinned := o.spansOf("jvm.thread.pinned", "thread.virtual", "true")
		assert.Len(t, pinned, 1)
		assert.Len(t, from(pinned, "Happen$Pinning.<clinit>"), 1)
	}
}

func checkInitializers(t *testing.T, s subject, o observation) {
	outcome := func(class, outcome string) []model.Span {
		return o.spansOf("jvm.class.init", "jvm.class.name", "Happen$"+class, "jvm.class.init.outcome", outcome)
	}
	one := func(class, how string, failed bool) model.Span {
		t.Helper()
		spans := outcome(class, how)
		require.Len(t, spans, 1, "%s %s", class, how)
		assert.Equal(t, failed, spans[0].Failure != "", "%s %s", class, how)
		return spans[0]
	}
	checkDurations(t, s, "Outer", 530*time.Millisecond, outcome("Outer", "end"))
	// Several intervals end between the two.
	assert.Equal(t, one("Outer", "end", false), o.parent(t, one("Inner", "end", false)))
	one("Broken", "error", true)
	assert.Empty(t, outcome("Broken", "end"))
	if !s.usdt {
		return
	}
	require.NotEmpty(t, outcome("Recursive", "recursive"))
	assert.Equal(t, one("Recursive", "end", false), o.parent(t, outcome("Recursive", "recursive")[0]))
	assert.Len(t, outcome("Broken", "erroneous"), 2, "once by itself, and once as a superclass")
	one("Heir", "super_failed", true)
	waited := one("Shared", "concurrent", false)
	assert.Equal(t, "main", value(waited.Attributes, "thread.name"))
	assert.True(t, waited.Start.Before(one("Shared", "end", false).End))
}

func checkCompiler(t *testing.T, s subject, o observation) {
	const function = "code.function.name"
	assert.NotEmpty(t, o.logsOf("jvm.compiled_method.load", function, "Happen.branch"))
	if !s.symbols {
		assert.Len(t, o.spansOf("jvm.compile", function, "Happen.branch", "jvm.compile.compiler", "C2"), 1)
		return
	}
	compiled := o.spansOf("jvm.compile", function, "Happen.branch", "jvm.compile.tier", "4", "jvm.compile.osr", "false")
	require.Len(t, compiled, 1)
	id := value(compiled[0].Attributes, "jvm.compile.id")
	assert.Len(t, o.logsOf("jvm.compiled_method.load", function, "Happen.branch", "jvm.compile.tier", "4", "jvm.compile.id", id), 1)
	assert.NotEmpty(t, o.spansOf("jvm.compile", function, "Happen.compiler", "jvm.compile.osr", "true"))
	if s.JDK.Version >= 21 {
		// Older JVMs leave it to a sweeper, which need not run.
		assert.Len(t, o.logsOf("jvm.compiled_method.unload", "jvm.compile.id", id), 1)
	}
	assert.Len(t, o.logsOf("jvm.deoptimization", function, "Happen.branch", "jvm.deoptimization.reason", "unstable_if", "jvm.deoptimization.action", "reinterpret"), 1)
	assert.EqualValues(t, len(o.logsOf("jvm.deoptimization")), o.count(t, model.Deoptimization).Count)
	probed := int64(len(o.logsOf("jvm.deoptimization", "jvm.deoptimization.reason", "unstable_if")))
	assert.LessOrEqual(t, o.lastTraps["unstable_if"]-o.firstTraps["unstable_if"], probed)
	assert.Positive(t, o.lastTraps["unstable_if"])
}

func checkLogs(t *testing.T, s subject, o observation) {
	for _, name := range []string{"jvm.class.load", "jvm.class.unload"} {
		assert.Len(t, o.logsOf(name, "jvm.class.name", "Happen$Plugin"), 1, name)
	}
	for _, name := range []string{"jvm.thread.start", "jvm.thread.stop"} {
		assert.Len(t, o.logsOf(name, "thread.name", "Zoë's thread with a long name 线程"), 1, name)
		assert.Len(t, o.logsOf(name, "thread.name", "a plain thread with a long name", "thread.id", s.Await("truth plain.id ")), 1, name)
		assert.Len(t, o.logsOf(name, "thread.name", "holder"), 3, name)
	}
	if s.symbols {
		failures := o.logsOf("jvm.out_of_memory", "exception.message", "Java heap space")
		require.Len(t, failures, 1)
		assert.Regexp(t, `^\tat Happen\.exhaust\(`, value(failures[0].Attributes, "code.stacktrace"))
	}
}

func checkCounts(t *testing.T, s subject, o observation) {
	assert.EqualValues(t, 3, o.count(t, model.SystemGC).Count)
	// The JDK's own code adds a few.
	assert.InDelta(t, 110, o.count(t, model.Yield).Count, 10)
	assert.InDelta(t, 120, o.count(t, model.Unpark).Count, 20)
	assert.GreaterOrEqual(t, o.count(t, model.Park).Count, int64(3))
	assert.Less(t, o.count(t, model.Park).Count, int64(100), "a park with a permit does not sleep")
	var parked time.Duration
	for _, span := range from(o.spansOf("jvm.thread.park"), "Happen.parker") {
		parked += took(span)
	}
	assert.GreaterOrEqual(t, o.count(t, model.Park).Duration, parked)
	assert.EqualValues(t, len(o.logsOf("jvm.class.load")), o.count(t, model.ClassLoad).Count)
	if s.symbols {
		assert.InDelta(t, 50_100, o.count(t, model.Notify).Count, 100)
	}
}

func checkProbes(t *testing.T, s subject, o observation) {
	if !s.usdt {
		return
	}
	loaded := o.logsOf("hotspot:class__loaded", "usdt.arg0", "Happen$Plugin", "usdt.arg3", "0")
	require.Len(t, loaded, 1)
	assert.Contains(t, value(loaded[0].Attributes, "code.stacktrace"), "\tat Happen.plugIn(")
	assert.Len(t, o.logsOf("hotspot:method__compile__end", "usdt.arg0", "C2", "usdt.arg2", "Happen", "usdt.arg4", "branch", "usdt.arg6", "(I)I"), 1)
}

func checkMissing(t *testing.T, s subject, recording *record.Recording) {
	missing := map[string]string{}
	for _, entry := range recording.Log.FilterMessage("This JVM cannot give some events").All() {
		if fields := entry.ContextMap(); fields["pid"] == int32(s.PID) {
			for key, reason := range fields {
				if _, isEvent := everyEvent()[model.EventName(key)]; isEvent {
					require.NotContains(t, missing, key, "it is logged once")
					missing[key] = reason.(string)
				}
			}
		}
	}
	expected := map[string]string{}
	if !s.symbols {
		for _, event := range []string{"deoptimization", "out_of_memory", "notify"} {
			expected[event] = "libjvm has no symbol table; install its debug package, which `jvmtap doctor` names"
		}
	}
	if s.JDK.Version < 21 {
		expected["pinned"] = "this JVM has no virtual threads"
	}
	assert.Equal(t, expected, missing)
	for _, count := range observe(recording, s.JVM).totals.Counts {
		assert.NotContains(t, missing, string(count.Event), "a missing event has no count, not one of zero")
	}
}
