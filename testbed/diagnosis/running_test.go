package diagnosis

import (
	"strconv"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/report"
)

var runningIncidents = []incident{
	{name: "storm", program: cases("storm"), liveOnly: true, want: report.Want{
		Check: "exceptions", Alarm: true, Text: `NumberFormatException at Cases\.parse\(Cases.java:\d+\), on "work"`,
	}},
	{name: "copy", program: cases("copy", "-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints"), busy: true, onlyFull: true, want: report.Want{
		Check: "cpu", Text: `Cases\.copyOut\(Cases.java:\d+\).*on "work"`,
	}},
	{
		name: "alloc", program: troubles("alloc", "-XX:+UseSerialGC", "-Xms1g", "-Xmx1g", "-Xmn900m", "-XX:+AlwaysPreTouch"), busy: true,
		want: report.Want{Check: "allocation", Text: `long\[\] at Troubles\.render`},
	},
	{name: "crowd", program: troubles("crowd", "-XX:CompileCommand=dontinline,Troubles::compute"), busy: true, setUp: onOneCPU, want: report.Want{
		Check: "cpu", Text: `cores of 1, most of all in Troubles\.compute.*4 threads of "work-\*".*more threads wait for a CPU, behind its own`,
	}},
	{
		name: "quota", program: jvmtest.Known("split", "-Xmx64m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"), onlyFull: true,
		want: report.Want{Check: "throttling", Alarm: true, Text: `quota stopped it for \d+% of the time.*the quota is 0\.05 cores`},
		setUp: func(_ *testing.T, cpu *jvmtest.Cgroup, _ *jvmtest.Program) func(*jvmtest.JVM) {
			return func(*jvmtest.JVM) { cpu.LimitCPU(5 * time.Millisecond) }
		},
	},
	{
		name: "spike", program: cases("spike"), busy: true,
		want: report.Want{Check: "burst", Text: `^a burst of [2-5]\d\dms in Cases\.rebuildIndex.*Cases\.rebuildIndex\(Cases.java:\d+\), on "work"`},
		during: func(jvm *jvmtest.JVM) {
			jvm.Truth("spike_end_ms")
			jvm.Consume(200 * time.Millisecond)
		},
	},
}

func onOneCPU(t *testing.T, _ *jvmtest.Cgroup, program *jvmtest.Program) func(*jvmtest.JVM) {
	self, err := procfs.Self()
	require.NoError(t, err)
	status, err := self.NewStatus()
	require.NoError(t, err)
	program.Wrapper = append(program.Wrapper, "taskset", "-c", strconv.FormatUint(status.CpusAllowedList[0], 10))
	return nil
}
