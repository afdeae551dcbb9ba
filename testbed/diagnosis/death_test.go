package diagnosis

import (
	"time"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/report"
)

var deathIncidents = []incident{
	{
		name: "leak-to-death", program: deaths("-Xmx96m", "-XX:+ExitOnOutOfMemoryError"), during: leakToDeath(),
		want: report.Want{
			Check: "heap", Alarm: true,
			Text: `Deaths\.SESSIONS \(> byte\[\]\) held.*1 OutOfMemoryError.*at Deaths\.(logIn|churn)\(Deaths.java:\d+\).*ExitOnOutOfMemoryError`,
		},
	},
	{
		name: "rising", program: deaths("-Xmx96m"), during: leakSteadily,
		want: report.Want{Check: "heap", Alarm: true, Text: `keeps rising.*it is full about`},
	},
	{
		name: "crash", program: deaths(), during: obey("crash"),
		want: report.Want{Check: "crash", Alarm: true, Text: `SIGSEGV.*libjvm.*on "work-crash", under Deaths\.writeToNull`},
	},
	{name: "exit-code", program: deaths(), during: obey("exit 2"), onlyFull: true, want: report.Want{Check: "exit", Alarm: true, Text: `exited with code 2`}},
	{name: "kill", program: deaths(), during: (*jvmtest.JVM).Kill, want: report.Want{Check: "exit", Alarm: true, Text: `killed by SIGKILL`}},
}

// deaths is Deaths.java without core dumps.
func deaths(flags ...string) jvmtest.Program {
	p := program("Deaths", nil, append(flags, "-XX:+UseG1GC"))
	p.Wrapper = []string{"prlimit", "--core=0"}
	return p
}

func obey(command string) func(*jvmtest.JVM) {
	return func(jvm *jvmtest.JVM) {
		jvm.Send(command)
		jvm.Wait()
	}
}

// leakToDeath is as quick as the shipped interval of 10 s allows: three readings see the heap rise, and the last starts a scan.
// A loaded machine makes that slow, so each further attempt gives it more time.
func leakToDeath() func(*jvmtest.JVM) {
	const intervalAndScan, longest = 14 * time.Second, time.Minute
	rest := intervalAndScan
	return func(jvm *jvmtest.JVM) {
		jvm.Send("leak 78 25")
		jvm.Await("filled")
		time.Sleep(rest)
		rest = min(2*rest, longest)
		obey("leak 40 1")(jvm)
	}
}

// leakSteadily passes the size of the first scan more than an interval before its end.
func leakSteadily(jvm *jvmtest.JVM) {
	jvm.Send("churn leak 82 45")
	jvm.Await("filled")
}
