package diagnosis

import (
	"testing"
	"time"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/report"
)

var memoryIncidents = []incident{
	{name: "direct", program: cases("direct", "-XX:MaxDirectMemorySize=66m"), want: report.Want{Check: "direct_buffers", Alarm: true, Text: `64M of 66M.*64 buffers`}},
	{name: "leak", program: cases("leak", "-Xmx72m", "-XX:+UseSerialGC"), want: report.Want{Check: "heap", Alarm: true, Text: `Tenured Gen kept 4\dM of 48M`}},
	{name: "malloc", program: cases("malloc"), watch: 8 * time.Second, want: report.Want{Check: "native_growth", Alarm: true, Text: `it grew in malloc`}},
	{name: "oom", program: troubles("oom"), want: report.Want{Check: "out_of_memory", Alarm: true, Text: `on "work" at Troubles\.overreach.*Java heap space`}},
	{
		name: "container", program: troubles("idle", "-Xms256m", "-XX:+AlwaysPreTouch", "-XX:+UseSerialGC"), setUp: nearlyFullContainer,
		want: report.Want{Check: "container_memory", Alarm: true, Text: `without the page cache.*of which heap 25\dM`},
	},
}

func nearlyFullContainer(t *testing.T, _ *jvmtest.Cgroup, program *jvmtest.Program) func(*jvmtest.JVM) {
	group := jvmtest.NewCgroup(t, "memory")
	program.Wrapper = append(program.Wrapper, group.Wrapper()...)
	return func(*jvmtest.JVM) { group.LimitMemory(group.MemoryUsage() * 103 / 100) }
}
