package cli_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/diagnosis"
	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/report"
)

// What the report finds in each incident is tested in testbed/diagnosis.

func reportOn(t *testing.T, jvm *jvmtest.JVM, seconds int) report.Report {
	t.Helper()
	return decode[report.Report](t, jvmtap(t, "report", pidOf(jvm), "--json", "--duration", fmt.Sprint(seconds, "s")))
}

func trouble(mode string) jvmtest.Program {
	return jvmtest.Program{Main: "Troubles", Args: []string{mode}, Flags: []string{"-Xmx256m"}}
}

func launch(t *testing.T, program jvmtest.Program) *jvmtest.JVM {
	t.Helper()
	built(t)
	return jvmtest.Start(t, jvmtest.Default(t), program)
}

func TestAReportOnAnIdleJVMMakesEveryCheck(t *testing.T) {
	jvm := launch(t, trouble("idle"))
	for seconds := 1; ; seconds *= 2 {
		got := reportOn(t, jvm, seconds)
		require.Zero(t, got.Alarms(), "%s", got)
		if got.Verdict == diagnosis.Quiet {
			assert.Subset(t, got.Passed, []check.Name{"deadlock", "throttling", "lock", "exceptions", "heap", "native_growth"})
			assert.NotContains(t, strings.ToLower(got.String()), "healthy")
			return
		}
		require.Less(t, seconds, 16, "%s", got)
	}
}

func TestADeadlockIsReportedAfterTheExit(t *testing.T) {
	jvm := launch(t, jvmtest.Program{Main: "Cases", Args: []string{"clinit", "3600"}})
	jvmtest.Until(t, "the deadlock", func() bool { return strings.Contains(jvmtap(t, "stack", pidOf(jvm)), "Found 1 deadlock") })
	run := command(t, "report", pidOf(jvm), "--duration", "1h").start()
	run.await(&run.stderr, "watching")
	jvm.Kill()
	assert.Regexp(t, `(?s)until it exited\..*\d\. ALARM: a deadlock of 2 threads\n.*"work-prices" at Cases\$Prices\.<clinit>\(Cases.java:\d+\) `+
		`waits for the initialisation of Cases\$Taxes.*Next: sudo jvmtap stack `, run.exit(0))
}

func TestAReportSaysWhatAStrippedJVMHides(t *testing.T) {
	built(t)
	jvm := jvmtest.Strip(t, jvmtest.Default(t)).Start(t, trouble("lock"), "")
	want := report.Want{Check: "lock", Alarm: true, Text: `Troubles\$Till.*at Troubles\.checkOut`}
	got := reportOn(t, jvm, 1)
	for seconds := 2; !got.Has(want) && seconds <= 16; seconds *= 2 {
		got = reportOn(t, jvm, seconds)
	}
	got.RequireFirst(t, want)
	assert.NotEmpty(t, got.Unchecked)
	assert.NotContains(t, got.Passed, check.Name("allocation"))
	assert.NotContains(t, got.Passed, check.Name("heap"))
}

const outOfBuffers = `
public class OutOfBuffers {
    public static void main(String[] args) throws Exception {
        System.out.println("ready");
        for (;; Thread.sleep(50)) {
            try {
                java.nio.ByteBuffer.allocateDirect(2 << 20);
            } catch (OutOfMemoryError expected) {
            }
        }
    }
}`

func TestAReportFindsAnOutOfMemoryErrorForDirectBuffers(t *testing.T) {
	t.Parallel()
	jvm := launch(t, jvmtest.Program{Main: "OutOfBuffers", Source: outOfBuffers, Flags: []string{"-Xmx32m", "-XX:MaxDirectMemorySize=1m"}})
	want := report.Want{Check: "native_out_of_memory", Alarm: true, Text: `for direct buffers.*OutOfBuffers\.main`}
	got := reportOn(t, jvm, 1)
	for seconds := 2; !got.Has(want) && seconds <= 16; seconds *= 2 {
		got = reportOn(t, jvm, seconds)
	}
	assert.True(t, got.Has(want), "%s", got)
}

func TestAReportOnAFolderNeedsNeitherRootNorTheJVM(t *testing.T) {
	jvm, profiles := launch(t, trouble("lock")), filepath.Join(folder, "stored")
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(profiles)) })
	jvmtap(t, "record", pidOf(jvm), "--profile", "cpu,off_cpu,lock_owner", "--format", "pprof", "--duration", "1s", "--output", profiles)
	jvm.Kill()
	require.NoError(t, exec.Command("chown", "-R", fmt.Sprint(nobody), profiles).Run())

	stored := func(flags ...string) *invocation {
		return command(t, append([]string{"report", "--directory", profiles}, flags...)...).asNobody()
	}
	assert.Regexp(t, `(?s)^PID `+pidOf(jvm)+` \(Troubles\).*Where the time went.*\n   lock .*threads wait for a Troubles\$Till.*Next: jvmtap view `+profiles+
		`  # Troubles, from .*Not checked:.*the alloc profile was not recorded`, stored("--last", "1h").start().exit(0))
	stored("--to", "2020-01-01").refuses(exitUsage, "the range is empty; Troubles has data from ")
	stored("--pid", "4000000").refuses(exitUsage, "no such JVM")
	stored("checkout").refuses(exitUsage, "name one of the stored services: Troubles")
	stored("--duration", "5s").refuses(exitUsage, "for stored profiles give --last")
	stored("--last", "5s", "--to", "2020-01-01").refuses(exitUsage, "either --last")
}
