package cli_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

func TestPs(t *testing.T) {
	assert.Equal(t, "[]\n", jvmtap(t, "ps", "--json"))
	begun := time.Now()
	plain := stuck(t, jvmtest.Version(t, 8), "locks", "-XX:+UseParallelGC")
	jvmtest.Start(t, jvmtest.Version(t, 21), jvmtest.Program{
		Main: "Stuck", Args: []string{"crowd", "50"}, Flags: []string{"-Xmx96m", "-XX:+UseG1GC", "-XX:+StartAttachListener", "-XX:-UseDynamicNumberOfCompilerThreads"},
		Env: []string{"OTEL_SERVICE_NAME=checkout"}, Wrapper: []string{"unshare", "--pid", "--fork", "--mount-proc"},
	})
	listed := decode[[]struct {
		PID, Threads            int
		Service, JDK, Collector string
		Started                 time.Time
		Used                    int64 `json:"heap_used_bytes"`
		Max                     int64 `json:"heap_max_bytes"`
	}](t, jvmtap(t, "ps", "--json"))
	require.Len(t, listed, 2)
	assert.Equal(t, plain.PID, listed[0].PID)
	assert.Regexp(t, `^1\.8\.`, listed[0].JDK)
	contained := listed[1]
	assert.Equal(t, []string{"checkout", "G1"}, []string{contained.Service, contained.Collector})
	assert.EqualValues(t, 96<<20, contained.Max)
	assert.Less(t, contained.Used, contained.Max)
	// The flags keep the JVM's own threads from coming and going.
	assert.Regexp(t, fmt.Sprintf(`_java_thread_list=\w+, length=%d,`, contained.Threads), jvmtest.Other(t, jvmtest.Version(t, 21), contained.PID).Jcmd("Thread.print"))
	assert.WithinRange(t, contained.Started, begun.Add(-2*time.Second), time.Now().Add(2*time.Second))
	assert.Regexp(t, `^PID +SERVICE .*\n`+pidOf(plain)+` +Stuck +root +1\.8\S+ +Parallel +[\d.]+[KM]/64M +\d+ +\w+s .*\n\d+ +checkout `, jvmtap(t, "ps"))

	// A JVM in a PID namespace of its own, by its name.
	assert.Equal(t, 50*30, strings.Count(jvmtap(t, "stack", "checkout"), "at Stuck.descend("))
}

const growing = `
import java.util.*;
public class Growing {
    static final class Order { long id, amount; }
    public static void main(String[] args) throws Exception {
        List<Order> orders = new ArrayList<>();
        for (int count = 5000; ; count = 1234) {
            for (int i = 0; i < count; i++) orders.add(new Order());
            System.gc();
            System.out.println(count == 5000 ? "ready" : "grown");
            System.in.read();
        }
    }
}`

func TestHeap(t *testing.T) {
	jvmtest.RequireRoot(t)
	jvm := jvmtest.Start(t, jvmtest.Default(t), jvmtest.Program{Main: "Growing", Source: growing, Flags: []string{"-Xmx64m", "-XX:+UseG1GC"}})
	text := jvmtap(t, "heap")
	assert.Regexp(t, `^ num +#instances +#bytes  class name\n-+\n   1: `, text)
	assert.Regexp(t, `\n +\d+: +5000 +160000  Growing\$Order\n`, text)
	assert.Regexp(t, `\nTotal +\d+ +\d+\n$`, text)

	diff := command(t, "heap", pidOf(jvm), "--diff", "1h", "--limit", "1", "--json").start()
	diff.await(&diff.stderr, "scanning again")
	jvm.Send("")
	jvm.Await("grown")
	type row struct {
		Class            string
		Instances, Bytes int64
	}
	assert.Equal(t, []row{{"Growing$Order", 1234, 1234 * 32}}, decode[struct{ Classes []row }](t, diff.interrupt()).Classes)
}

func TestHolders(t *testing.T) {
	jvmtest.RequireRoot(t)
	jvm := jvmtest.Start(t, jvmtest.Default(t), jvmtest.Program{Main: "Leaks", Flags: []string{"-Xmx256m", "-Xmn128m", "-XX:+UseG1GC"}})
	plain := command(t, "heap", "--holders").start()
	plain.await(&plain.stderr, "an estimate of what is reachable")
	text := jvmtap(t, "heap", "--holders")
	assert.Regexp(t, `^ +#instances +#bytes  holder\n-+\n +\d+ +4\d{6}  thread worker\n +4000 +4064000    > java.lang.Thread.threadLocals > .* > Leaks\$Request.body > byte\[\]\n`, text)
	assert.NotContains(t, text, "hunter2")
	assert.Equal(t, "estimate", decode[struct{ Content string }](t, jvmtap(t, "heap", "--reachable", "--json")).Content)

	diff := command(t, "heap", pidOf(jvm), "--holders", "--diff", "1h", "--limit", "1", "--json").start()
	diff.await(&diff.stderr, "scanning again")
	jvm.Send("")
	jvm.Await("grown")
	type edge struct {
		From, To                     string
		References, Instances, Bytes int64
	}
	report := decode[struct {
		Roots []struct {
			Root  string
			Bytes int64
		}
		Graph []edge
	}](t, diff.interrupt())
	require.Len(t, report.Roots, 1)
	assert.Equal(t, "Leaks.BUS", report.Roots[0].Root)
	assert.InEpsilon(t, 1000*(1016+16+16+4), report.Roots[0].Bytes, 0.01)
	assert.Equal(t, edge{"Leaks$Window", "byte[]", 1000, 1000, 1016_000}, report.Graph[0])
}

func TestDoctor(t *testing.T) {
	jvm := stuck(t, jvmtest.Version(t, 21), "locks", "-XX:+UseZGC")
	text := jvmtap(t, "doctor")
	for _, want := range []string{`ok +BPF: `, `ok +BTF: `, `limited PID namespace: `, `JVM ` + pidOf(jvm) + ` \(Stuck\), JDK 21`, `ok +stack, deadlock, cpu, wall, alloc, exceptions\n +ok +native, heap, holders`} {
		assert.Regexp(t, regexp.MustCompile(want), text)
	}
	type check struct{ Name, Result string }
	diagnosis := decode[struct{ JVMs []struct{ Checks []check } }](t, jvmtap(t, "doctor", pidOf(jvm), "--json"))
	require.Len(t, diagnosis.JVMs, 1)
	assert.Subset(t, diagnosis.JVMs[0].Checks, []check{{"safepoint", "ok"}, {"heap", "ok"}, {"holders", "ok"}, {"off_cpu", "ok"}, {"lock", "ok"}, {"lock_owner", "ok"}})

	old := stuck(t, jvmtest.Version(t, 11), "locks", "-XX:+UnlockExperimentalVMOptions", "-XX:+UseZGC")
	command(t, "heap", pidOf(old)).refuses(exitFailed, "ZGC")
	assert.Regexp(t, `no +heap.*: .*ZGC`, jvmtap(t, "doctor", pidOf(old)))

	assert.Regexp(t, `no +capabilities: run it with sudo`, command(t, "doctor").asNobody().start().exit(exitFailed))
}
