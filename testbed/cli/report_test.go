package cli_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

type reported struct {
	Verdict  string
	Exited   bool
	Samples  int `json:"cpu_samples"`
	Findings []struct {
		Check, Title, Next string
		Alarm              bool
		Evidence           []string
	}
	Unchecked []struct{ Check, Reason string }
	Passed    []string
}

func reportOn(t *testing.T, jvm *jvmtest.JVM, seconds int) reported {
	t.Helper()
	return decode[reported](t, jvmtap(t, "report", pidOf(jvm), "--json", "--duration", fmt.Sprint(seconds, "s")))
}

// diagnosis is what must come first. With alarm unset it may be one or not, as the machine's load has it.
type diagnosis struct {
	check string
	alarm bool
	// text matches the title and the evidence, a line each.
	text string
}

func (r reported) has(want diagnosis) bool {
	return slices.Contains(r.checks(), want.check) && (!want.alarm || r.Findings[slices.Index(r.checks(), want.check)].Alarm)
}

func (r reported) checks() (names []string) {
	for _, finding := range r.Findings {
		names = append(names, finding.Check)
	}
	return names
}

func (r reported) requireFirst(t *testing.T, want diagnosis) {
	t.Helper()
	require.True(t, r.has(want), "%+v", r)
	first := r.Findings[0]
	require.Equal(t, want.check, first.Check, "%+v", r)
	assert.Regexp(t, "(?s)"+want.text, first.Title+"\n"+strings.Join(first.Evidence, "\n"))
	assert.Contains(t, first.Next, "sudo ")
	assert.Equal(t, first.Alarm, r.Verdict == "alarm")
}

// diagnose watches for longer and longer until the trouble shows, since a loaded machine gives a program little time.
// Once it shows, it must be first.
func diagnose(t *testing.T, jvm *jvmtest.JVM, seconds int, want diagnosis) {
	t.Helper()
	got := reportOn(t, jvm, seconds)
	for ; !got.has(want) && seconds < 16; got = reportOn(t, jvm, seconds) {
		seconds *= 2
	}
	got.requireFirst(t, want)
}

func incidentOf(mode string, flags ...string) jvmtest.Program {
	return jvmtest.Program{Main: "Cases", Args: []string{mode, "3600"}, Flags: append([]string{"-Xmx256m"}, flags...)}
}

func trouble(mode string, flags ...string) jvmtest.Program {
	return jvmtest.Program{Main: "Troubles", Args: []string{mode}, Flags: append([]string{"-Xmx256m"}, flags...)}
}

func launch(t *testing.T, program jvmtest.Program) *jvmtest.JVM {
	t.Helper()
	return jvmtest.Start(t, jvmtest.Default(t), program)
}

func TestReport(t *testing.T) {
	built(t)
	run := func(name string, test func(*testing.T)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
	for _, c := range []struct {
		program jvmtest.Program
		seconds int
		want    diagnosis
	}{
		{incidentOf("storm"), 1, diagnosis{"exceptions", true, `NumberFormatException at Cases\.parse\(Cases.java:\d+\), on "work"`}},
		{incidentOf("direct", "-XX:MaxDirectMemorySize=66m"), 1, diagnosis{"direct_buffers", true, `64M of 66M.*64 buffers`}},
		{incidentOf("copy", "-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints"), 1, diagnosis{"cpu", false, `Cases\.copyOut\(Cases.java:\d+\).*on "work"`}},
		{trouble("pauses", "-XX:+UseSerialGC"), 1, diagnosis{"pauses", true, `System\.gc\(\), asked for by "work" at Troubles\.tidyUp`}},
		{trouble("lock"), 1, diagnosis{"lock", true, `Troubles\$Till at Troubles\.checkOut\(Troubles.java:\d+\), on "work-\d"`}},
		{incidentOf("held"), 1, diagnosis{"held_lock", false, `"work" waits.*Cases\$Drawer locked in Cases\.takeLock`}},
		{incidentOf("leak", "-Xmx72m", "-XX:+UseSerialGC"), 1, diagnosis{"heap", true, `Tenured Gen kept 4\dM of 48M`}},
		{incidentOf("malloc"), 8, diagnosis{"native_growth", true, `it grew in malloc`}},
		{trouble("blocked"), 1, diagnosis{"held_lock", true, `Troubles\$Till.*held by "work-holder" at Troubles\.callBank.*wanted by "work-waiter"`}},
		{trouble("alloc", "-XX:+UseSerialGC", "-Xms1g", "-Xmx1g", "-Xmn900m", "-XX:+AlwaysPreTouch"), 4, diagnosis{"allocation", false, `long\[\] at Troubles\.render`}},
		{trouble("oom"), 1, diagnosis{"out_of_memory", true, `on "work" at Troubles\.overreach.*Java heap space`}},
	} {
		run(c.program.Args[0], func(t *testing.T) { diagnose(t, launch(t, c.program), c.seconds, c.want) })
	}
	run("idle", reportsOnAnIdleJVM)
	run("clinit", reportsADeadlockAfterTheExit)
	run("quota", reportsAQuota)
	run("spike", reportsASpike)
	run("container", reportsAFullContainer)
	run("stopped", reportsAStoppedJVM)
	run("stripped", reportsWhatAStrippedJVMHides)
}

func reportsOnAnIdleJVM(t *testing.T) {
	jvm := launch(t, trouble("idle"))
	for seconds := 1; ; seconds *= 2 {
		got := reportOn(t, jvm, seconds)
		require.NotEqual(t, "alarm", got.Verdict, "%+v", got)
		if got.Verdict == "healthy" {
			assert.Subset(t, got.Passed, []string{"deadlock", "throttling", "lock", "exceptions", "heap", "native_growth"})
			return
		}
		require.Less(t, seconds, 16, "%+v", got)
	}
}

func watching(t *testing.T, jvm *jvmtest.JVM, flags ...string) *invocation {
	t.Helper()
	run := command(t, append([]string{"report", pidOf(jvm), "--duration", "1h"}, flags...)...).start()
	run.await(&run.stderr, "watching")
	return run
}

func reportsADeadlockAfterTheExit(t *testing.T) {
	jvm := launch(t, incidentOf("clinit"))
	jvmtest.Until(t, "the deadlock", func() bool { return strings.Contains(jvmtap(t, "stack", pidOf(jvm)), "Found 1 deadlock") })
	run := watching(t, jvm)
	jvm.Kill()
	assert.Regexp(t, `(?s)until it exited\. 1 alarm\.\n\n1\. ALARM: 1 deadlock, of 2 threads\n.*"work-prices" at Cases\$Prices\.<clinit>\(Cases.java:\d+\) `+
		`waits for the initialisation of Cases\$Taxes.*Next: sudo jvmtap stack `+pidOf(jvm)+`\n.*Not checked:.*held_lock: the threads could not be read at the end`, run.exit(0))
}

func reportsAQuota(t *testing.T) {
	group, program := jvmtest.NewCgroup(t, "cpu"), jvmtest.Known("split", "-Xmx64m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1")
	program.Wrapper = group.Wrapper()
	jvm := launch(t, program)
	group.LimitCPU(5 * time.Millisecond)
	diagnose(t, jvm, 1, diagnosis{"throttling", true, `periods of 100ms.*jvmtap-test\d+ may use 0\.05 cores`})
}

func reportsASpike(t *testing.T) {
	// The spike comes once, so a watch that began too late, or a spike that got little CPU time, needs a new JVM.
	want := diagnosis{"burst", false, `Cases\.rebuildIndex\(Cases.java:\d+\), on "work"`}
	jvmtest.Until(t, "a spike to be seen", func() bool {
		jvm := launch(t, incidentOf("spike"))
		defer jvm.Kill()
		run := watching(t, jvm, "--json")
		jvm.Truth("spike_end_ms")
		jvm.Consume(500 * time.Millisecond)
		got := decode[reported](t, run.interrupt())
		require.Positive(t, got.Samples)
		if got.has(want) {
			got.requireFirst(t, want)
		}
		return got.has(want)
	})
}

func reportsAFullContainer(t *testing.T) {
	group, program := jvmtest.NewCgroup(t, "memory"), trouble("idle", "-Xms256m", "-XX:+AlwaysPreTouch", "-XX:+UseSerialGC")
	program.Wrapper = group.Wrapper()
	jvm := launch(t, program)
	group.LimitMemory(group.MemoryUsage() * 103 / 100)
	diagnose(t, jvm, 1, diagnosis{"container_memory", true, `without the page cache.*of which heap 25\dM`})
}

func reportsAStoppedJVM(t *testing.T) {
	jvm := launch(t, trouble("idle"))
	jvm.Suspend()
	reportOn(t, jvm, 1).requireFirst(t, diagnosis{"stopped", true, "by a signal"})
}

func reportsWhatAStrippedJVMHides(t *testing.T) {
	stripped := jvmtest.Strip(t, jvmtest.Default(t))
	diagnose(t, stripped.Start(t, trouble("lock"), ""), 1, diagnosis{"lock", true, `Troubles\$Till at Troubles\.checkOut`})
	got := reportOn(t, stripped.Start(t, trouble("idle"), ""), 1)
	assert.Equal(t, "incomplete", got.Verdict, "%+v", got)
	assert.NotContains(t, got.Passed, "allocation")
	assert.NotContains(t, got.Passed, "heap")
}
