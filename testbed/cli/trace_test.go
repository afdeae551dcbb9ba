package cli_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

const prompted = `
public class Prompted {
    static final class Late {}
    static void act() throws Exception {
        Thread.currentThread().setName("evil\u001b[2J");
        Thread.sleep(200);
        new Late();
        System.gc();
    }
    public static void main(String[] args) throws Exception {
        System.out.println("ready");
        System.in.read();
        act();
        System.in.read();
    }
}`

func TestTrace(t *testing.T) {
	jvmtest.RequireRoot(t)
	jvm := jvmtest.Start(t, jvmtest.System(t), jvmtest.Program{Main: "Prompted", Source: prompted, Flags: []string{"-Xmx64m", "-XX:+UseSerialGC"}})
	assert.Regexp(t, `(?s)\ngc +symbols\n.*\nhotspot:class__loaded +USDT\n.*\nhotspot:monitor__wait +none: [^\n]*DTraceMonitorProbes`, jvmtap(t, "trace", "--list"))
	command(t, "trace", "hotspot:nothing").refuses(exitFailed, "no USDT probe hotspot:nothing; `jvmtap trace "+pidOf(jvm)+" --list`")

	text := command(t, "trace", pidOf(jvm), "sleep", "gc", "hotspot:class__loaded", "--stack").start()
	encoded := command(t, "trace", "sleep", "gc", "--json").start()
	slow := command(t, "trace", "Prompted", "sleep", "--threshold", "1h").start()
	for _, run := range []*invocation{text, encoded, slow} {
		run.await(&run.stderr, "tracing")
	}
	delaysBefore := jvm.RunDelays()
	jvm.Send("")
	text.await(&text.stdout, "jvm.gc")
	delays := jvm.RunDelays()
	output := text.interrupt()
	assert.Regexp(t, `\d\.\d{3}ms  jvm.thread.sleep .*\n(\tat java.*\n)+\tat Prompted.act\(Prompted.java:6\)\n\tat Prompted.main`, output)
	assert.Regexp(t, `hotspot:class__loaded  Prompted\$Late .*\n(\tat j.*\n)+\tat Prompted.act\(Prompted.java:7\)`, output)
	assert.Contains(t, output, "gc.cause=System.gc()")
	assert.NotContains(t, output, "\x1b")

	// The JVM's exit ends a trace too.
	jvm.Send("")
	assert.NotContains(t, slow.exit(0), "jvm.thread.sleep")
	first, _, _ := strings.Cut(encoded.exit(0), "\n")
	sleep := decode[struct {
		Name       string
		Duration   time.Duration `json:"duration_ns"`
		Attributes struct {
			Thread int `json:"thread.os.id"`
		}
	}](t, first)
	require.Equal(t, "jvm.thread.sleep", sleep.Name)
	// A thread that is preempted after it has set its deadline spends a part of its sleep in the run queue.
	thread := sleep.Attributes.Thread
	require.Contains(t, delays, thread)
	assert.GreaterOrEqual(t, sleep.Duration+delays[thread]-delaysBefore[thread], 199*time.Millisecond)
}
