package bench

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/collector"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

var rounds = flag.Int("rounds", 12, "turns that each profiler gets in the benchmarks that compare them")

func withJFR(b *testing.B, jvm *jvmtest.JVM, settings string, measure func()) {
	require.Contains(b, jvm.Jcmd("JFR.start name=bench "+settings), "Started recording")
	measure()
	jvm.Jcmd("JFR.stop name=bench")
}

func withAsyncProfiler(b *testing.B, jvm *jvmtest.JVM, events string, measure func()) {
	output := filepath.Join(jvm.Dir, "async.jfr")
	jvm.AsyncProfiler("start,jfr,file=" + output + "," + events)
	measure()
	jvm.AsyncProfiler("stop")
	require.FileExists(b, output)
}

// tickingSQL is Sql, changed to print the time after every hundred transactions.
func tickingSQL(b *testing.B) *jvmtest.JVM {
	source, err := os.ReadFile(filepath.Join(jvmtest.Root(b), "testbed/java/Sql.java"))
	require.NoError(b, err)
	const loop = "for (; running; transactions++) {"
	require.Contains(b, string(source), loop)
	return jvmtest.Start(b, jvmtest.Default(b), jvmtest.Program{
		Main: "Sql", Args: []string{"3600"}, Classpath: []string{jvmtest.H2}, Flags: []string{"-Xlog:jfr*=off"},
		Source: strings.Replace(string(source), loop, loop+`if (transactions % 100 == 0) System.out.println(System.nanoTime());`, 1),
	})
}

// pace returns the seconds that a tick takes, over a period.
func pace(b *testing.B, jvm *jvmtest.JVM, period time.Duration) float64 {
	from := len(jvm.Lines())
	time.Sleep(period)
	var ticks []float64
	for _, line := range jvm.Lines()[from:] {
		if nanoseconds, err := strconv.ParseFloat(line, 64); err == nil {
			ticks = append(ticks, nanoseconds/1e9)
		}
	}
	require.Greater(b, len(ticks), 10)
	return (ticks[len(ticks)-1] - ticks[0]) / float64(len(ticks)-1)
}

// BenchmarkLostThroughput switches each profiler on and off in one JVM, in turns, and compares Sql's pace with
// that just before and after. This takes in what run-time counters miss: the timer's interrupt, and the caches.
// Our collector runs on another core, so its own CPU time is added.
func BenchmarkLostThroughput(b *testing.B) {
	const frequency, window, settle = 4000, time.Second, 500 * time.Millisecond
	jvm := tickingSQL(b)
	figures := map[string][]float64{}
	type rival struct {
		name string
		// JFR cannot sample faster than once a millisecond.
		frequency float64
		during    func(measure func())
	}
	rivals := []rival{
		{"jvmtap", frequency, func(measure func()) {
			m := startMeter(b, collector.Binary(b), cpuOnly(frequency, window))
			m.Await("Observing a JVM")
			time.Sleep(window)
			before, started := cpuTime(m.PID), time.Now()
			measure()
			figures["µs/sample-jvmtap-collector"] = append(figures["µs/sample-jvmtap-collector"], 1e6*(cpuTime(m.PID)-before).Seconds()/time.Since(started).Seconds()/frequency)
			m.Stop()
		}},
		{"JFR", 1000, func(measure func()) {
			withJFR(b, jvm, "settings=none +jdk.ExecutionSample#enabled=true +jdk.ExecutionSample#period=1ms", measure)
		}},
		{"async-profiler", frequency, func(measure func()) {
			withAsyncProfiler(b, jvm, fmt.Sprint("event=cpu,interval=", int(1e9/frequency)), measure)
		}},
	}
	// Attaching a profiler deoptimises some code, so all of them attach once before the JIT settles.
	for _, r := range rivals[1:] {
		r.during(func() {})
	}
	time.Sleep(15 * time.Second)
	before := pace(b, jvm, window)
	for range *rounds {
		for _, r := range rivals {
			var profiled float64
			r.during(func() {
				time.Sleep(settle)
				profiled = pace(b, jvm, window)
			})
			time.Sleep(settle)
			after := pace(b, jvm, window)
			lost := 1 - (before+after)/2/profiled
			figures["µs/sample-"+r.name], before = append(figures["µs/sample-"+r.name], 1e6*lost/r.frequency), after
		}
	}
	for unit, values := range figures {
		report(b, unit, values)
	}
}
