package diagnosis

import (
	"testing"
	"time"

	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/report"
)

var (
	thenPauses = []check.Name{check.Pauses}
	// These are the flags that Incidents.java gives.
	smallRegions   = []string{"-XX:+UseG1GC", "-XX:G1HeapRegionSize=1m"}
	earlyCutoff    = []string{"-XX:PerMethodRecompilationCutoff=4", "-XX:CompileCommand=dontinline,Incidents::classify"}
	smallCodeCache = []string{"-XX:ReservedCodeCacheSize=3m", "-XX:-UseCodeCacheFlushing", "-XX:TieredStopAtLevel=1"}
)

// troubleIncidents are the JVM's own troubles. A busy one whose evidence is a metric needs the end of an interval, as a trend does.
var troubleIncidents = []incident{
	{name: "ordinary", program: troubles("ordinary", smallRegions...), watch: 6 * time.Second, setUp: sendALine},
	{name: "pauses", program: troubles("pauses", "-XX:+UseSerialGC"), busy: true, want: report.Want{
		Check: "system_gc", Alarm: true, Symptoms: thenPauses,
		Text: `^System\.gc\(\) was called \d+ times\n100% by "work" at Troubles\.tidyUp.*paused for \d+% of the time.*caused by System\.gc\(\)`,
	}},
	{name: "straggler", program: troubles("straggler", jvmtest.StragglerFlags...), busy: true, watch: 3 * time.Second, want: report.Want{
		Check: "safepoint", Alarm: true, Symptoms: thenPauses, Text: `^safepoints waited .* for "work" at Troubles\.checksum`,
	}},
	{name: "zstall", program: incidents("zstall", "-XX:+UseZGC"), minJDK: 17, busy: true, want: report.Want{
		Check: "allocation_stall", Alarm: true, Text: `^allocation stalls took [\d.]+% of the time[^\n]*\n\d+% Incidents\.lambda\$allocationStall[^\n]*on "work"`,
	}},
	{name: "humongous", program: incidents("humongous", smallRegions...), want: report.Want{
		Check: "humongous", Alarm: true, Text: `^(4[789]|50)% of the heap is the unusable ends of humongous regions`,
	}},
	{name: "deopt", program: incidents("deopt", earlyCutoff...), busy: true, trend: true, want: report.Want{
		Check: "deoptimization", Alarm: true, Text: `^a deoptimisation storm.*in Incidents\.classify at bytecode \d+, for the reason unstable_if`,
	}},
	{name: "codecache", program: incidents("codecache", smallCodeCache...), busy: true, trend: true, want: report.Want{
		Check: "code_cache", Alarm: true, Text: `^the code cache is full and the compiler is off\n\d+% of the CPU time is interpreted, most of all Incidents\$Rule`,
	}},
	{name: "loaders", program: incidents("loaders", "-XX:MaxMetaspaceSize=64m"), want: report.Want{
		Check: "metaspace", Alarm: true,
		Text: `^Metaspace is (9[6-9]|100)% committed.*class loaders are leaking\n\d+ loaders of class Incidents\$Copier.*defined Incidents\$Rule`,
	}},
	{name: "threads", program: incidents("threads"), watch: 8 * time.Second, want: report.Want{
		Check: "thread_leak", Alarm: true, Text: `^a thread leak: \d+ threads are named "work-watchdog-\*".*started by "work" at Incidents\.runJob`,
	}},
}

func sendALine(*testing.T, *jvmtest.Cgroup, *jvmtest.Program) func(*jvmtest.JVM) {
	return func(jvm *jvmtest.JVM) { jvm.Send("go") }
}
