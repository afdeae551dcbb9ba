package bench

import (
	"flag"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

var repeats = flag.Int("repeats", 3, "collection intervals in each measurement of cost")

// measureCost reports the steady state: the JIT and the collector's caches get two intervals to fill.
// A frequency other than 0 also gives the cost of one sample.
func measureCost(b *testing.B, config string, frequency int, jvm *jvmtest.JVM) {
	m := startMeter(b, config)
	m.Await("Observing a JVM")
	time.Sleep(2*interval + interval/2)
	figures := map[string][]float64{}
	for range *repeats {
		ours, theirs := m.over(interval, jvm.PID)
		require.NotZero(b, ours.bpf, "nothing was sampled")
		figures["%JVM"] = append(figures["%JVM"], percent(ours.total(), theirs))
		figures["MiB"] = append(figures["MiB"], m.memory())
		for unit, part := range map[string]time.Duration{"BPF": ours.bpf, "user": ours.process, "traps": ours.traps} {
			if frequency == 0 {
				figures["%JVM-"+unit] = append(figures["%JVM-"+unit], percent(part, theirs))
			} else if part > 0 {
				figures["µs/sample-"+unit] = append(figures["µs/sample-"+unit], float64(part.Microseconds())/(theirs.Seconds()*float64(frequency)))
			}
		}
	}

	for _, shed := range regexp.MustCompile(`The \S+ probe cost \S+`).FindAllString(m.Log(), -1) {
		b.Log(shed, "and was shed")
	}
	for unit, values := range figures {
		report(b, unit, values)
	}
}

func BenchmarkCost(b *testing.B) {
	jdk := jvmtest.Default(b)
	b.Run("Sql-99Hz", func(b *testing.B) { measureCost(b, cpuOnly(99, interval), 99, jvmtest.SQL(b, jdk)) })
	b.Run("deep100-99Hz", func(b *testing.B) {
		measureCost(b, cpuOnly(99, interval), 99, jvmtest.Start(b, jdk, jvmtest.Program{Main: "Known", Args: []string{"deep", "3600", "100"}}))
	})
	for name, keys := range map[string]string{"plain": "", "links-timed": "span_links: true, profile_layout: timed, "} {
		b.Run("Traced-99Hz-"+name, func(b *testing.B) {
			measureCost(b, strings.Replace(cpuOnly(99, interval), "hotspot: {", "hotspot: {"+keys, 1), 99, jvmtest.Traced(b, jdk, "pool"))
		})
	}
	b.Run("Tomcat-default", func(b *testing.B) { measureCost(b, everything(b, ""), 0, jvmtest.Tomcat(b, jdk)) })
	b.Run("Tomcat-without-budget", func(b *testing.B) { measureCost(b, everything(b, "probe_budget: 0"), 0, jvmtest.Tomcat(b, jdk)) })
	b.Run("Tomcat-without-locks", func(b *testing.B) {
		measureCost(b, everything(b, "probe_budget: 0, profiles: {lock: {enabled: false}}, events: {monitor: {enabled: false}}"), 0, jvmtest.Tomcat(b, jdk))
	})
}

// BenchmarkProbedProfiles measures the profiles that are off by default, each alone and without a budget.
func BenchmarkProbedProfiles(b *testing.B) {
	jdk := jvmtest.Default(b)
	for profile, mode := range map[string]string{"exceptions": "storm", "native": "malloc"} {
		config := strings.Replace(cpuOnly(99, interval), "profiles: {cpu: {frequency: 99}", "probe_budget: 0, profiles: {cpu: {enabled: false}, "+profile+": {enabled: true}", 1)
		b.Run(profile+"-"+mode, func(b *testing.B) {
			measureCost(b, config, 0, jvmtest.Start(b, jdk, jvmtest.Program{Main: "Cases", Args: []string{mode, "3600"}}))
		})
	}
}

// BenchmarkTenTimes raises one of threads, distinct stacks and classes tenfold at a time.
func BenchmarkTenTimes(b *testing.B) {
	for _, c := range [][2]string{{"usual", "100 200 1000"}, {"threads", "1000 200 1000"}, {"stacks", "100 2000 1000"}, {"classes", "100 200 10000"}} {
		b.Run(c[0], func(b *testing.B) {
			measureCost(b, cpuOnly(99, interval), 99, jvmtest.Start(b, jvmtest.Default(b), jvmtest.Program{Main: "Scale", Args: strings.Fields(c[1])}))
		})
	}
}

// BenchmarkIdleJVMs adds idle JVMs under the default config, up to 50.
func BenchmarkIdleJVMs(b *testing.B) {
	m := startMeter(b, everything(b, ""))
	memory, running := map[int]float64{}, 0
	for _, count := range []int{1, 5, 50} {
		for ; running < count; running++ {
			jvmtest.Start(b, jvmtest.Default(b), jvmtest.Program{Main: "Names", Flags: []string{"-Xmx32m"}})
		}
		m.Until("all JVMs to be attached", func() bool { return strings.Count(m.Log(), "Observing a JVM") == count })
		time.Sleep(interval + interval/2)
		var shares []float64
		for range *repeats {
			ours, _ := m.over(interval, m.PID)
			shares = append(shares, percent(ours.total(), interval))
		}
		report(b, fmt.Sprintf("%%core-with-%d", count), shares)
		memory[count] = m.memory()
	}
	b.ReportMetric(memory[1], "MiB-with-1")
	b.ReportMetric((memory[50]-memory[1])/49, "MiB/further-JVM")
}

// BenchmarkFirstSample times a JVM's "ready" to the first report with a sample, at the default frequency and
// with the default probes. Each JVM is the only one, so libjvm's tables are built anew.
func BenchmarkFirstSample(b *testing.B) {
	recording := record.Start(b, engine.Options{
		CPUFrequency: 19, Interval: 20 * time.Millisecond, Alloc: true, Lock: true, Spans: true,
		Events: map[model.EventName]model.EventOptions{model.GC: {}, model.Safepoint: {}, model.VMOperation: {}, model.ClassInit: {}, model.Compile: {}, model.Monitor: {}},
		Filter: discovery.Filter{Include: []discovery.Matcher{{Main: regexp.MustCompile("^Known$")}}},
	})
	var delays []float64
	for range 5 {
		jvm := jvmtest.Start(b, jvmtest.Default(b), jvmtest.Known("split"))
		ready := time.Now()
		recording.CPU(jvm.PID, "work", 1)
		delays = append(delays, time.Since(ready).Seconds())
		jvm.Kill()
		time.Sleep(time.Second)
	}
	b.ReportMetric(0, "ns/op")
	report(b, "s", delays)
}
