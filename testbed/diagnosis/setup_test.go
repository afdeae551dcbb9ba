package diagnosis

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/report"
)

func setups(mode string, flags ...string) jvmtest.Program {
	return program("Setups", []string{mode}, flags)
}

var setupIncidents = []incident{
	{name: "finalizers", program: setups("finalizers"), onlyFull: true, want: report.Want{
		Check: "finalizers", Alarm: true, Text: `Setups\$Connection\.finalize\(Setups.java:\d+\), on "Finalizer"`,
	}},
	{name: "debugger", program: troubles("idle", "-agentlib:jdwp=transport=dt_socket,server=y,suspend=n,address=127.0.0.1:0"), onlyFull: true, want: report.Want{
		Check: "flags", Text: "^the debug agent is loaded",
	}},
	{name: "throwing", program: setups("throw", "-XX:+UseSerialGC"), busy: true, onlyFull: true, want: report.Want{
		Check: "exceptions", Alarm: true, Text: `NumberFormatException at Setups\.parseBadInput`,
	}},
}

// These are never alarms, so they need not come first.
func TestNotesOnTheSetUp(t *testing.T) {
	if !*full {
		t.Skip("`make accuracy` runs this")
	}
	for _, c := range []incident{
		{name: "interpreter", program: setups("spin", "-Xint"), want: report.Want{Check: "flags", Text: "^all code is interpreted"}},
		{name: "locker", program: setups("locker", "-XX:+UseParallelGC", "-Xmn16m"), want: report.Want{Check: "gc_locker"}},
		{name: "full", program: setups("full", "-XX:+UseG1GC"), want: report.Want{Check: "full_gc", Text: "a full GC stopped the JVM"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			cpu := jvmtest.NewCgroup(t, "cpu")
			cpu.SetCPUWeight(weight)
			c.program.Wrapper = cpu.Wrapper()
			jvm := jvmtest.Start(t, jvmtest.Version(t, 21), c.program)
			var got report.Report
			for length := 2 * firstWatch; length < lastWatch && !got.Has(c.want); length *= 2 {
				got = report.Start(t, jvm, length).Wait()
			}
			t.Log(got)
			require.True(t, got.Has(c.want))
		})
	}
}
