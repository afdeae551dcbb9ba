package bench

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/collector"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

var repeats = flag.Int("repeats", 3, "collection intervals in each measurement of cost")

// entrant is one collector of those that observe a JVM side by side.
type entrant struct{ name, binary, config string }

// current also turns off the profiles that the release lacks, where the config turns off lock.
func current(b *testing.B, config string) entrant {
	config = strings.Replace(config, "lock: {enabled: false}", "lock: {enabled: false}, off_cpu: {enabled: false}, lock_owner: {enabled: false}", 1)
	return entrant{"current", collector.Binary(b), config}
}

// released is the last release, which `make bench` builds from git's history.
func released(b *testing.B, config string) entrant {
	return entrant{"released", filepath.Join(jvmtest.Root(b), releasedFolder, "bin/otelcol-jvmtap"), config}
}

func (e entrant) called(name string) entrant { return entrant{name, e.binary, e.config} }

// startMeters waits until each collector observes so many JVMs.
func startMeters(b *testing.B, jvms int, entrants []entrant) (meters []meter) {
	for _, e := range entrants {
		m := startMeter(b, e.binary, e.config)
		m.Until("all JVMs to be attached", func() bool { return strings.Count(m.Log(), "Observing a JVM") == jvms })
		meters = append(meters, m)
	}
	return meters
}

// measureCost reports the steady state: the JIT and the collectors' caches get two intervals to fill. The collectors run at the same
// time on the same JVM, since a machine's speed drifts by more than they differ. Each ratio is to the first. Without a
// JVM, cost is a share of one core.
func measureCost(b *testing.B, jvm *jvmtest.JVM, jvms int, entrants ...entrant) []meter {
	meters := startMeters(b, jvms, entrants)
	time.Sleep(2*interval + interval/2)
	figures := map[string][]float64{}
	for range *repeats {
		pid, unit := os.Getpid(), "%core"
		if jvm != nil {
			pid, unit = jvm.PID, "%JVM"
		}
		used, whole := over(interval, meters, pid)
		if jvm == nil {
			whole = interval
		}
		for i, ours := range used {
			require.Positive(b, ours.total())
			if jvm != nil {
				require.NotZero(b, ours.bpf, "nothing was sampled")
			}
			for name, figure := range map[string]float64{
				unit: percent(ours.total(), whole), "BPF": percent(ours.bpf, whole), "Go": percent(ours.process, whole), "traps": percent(ours.traps, whole),
				"ratio": ours.total().Seconds() / used[0].total().Seconds(), "MiB": meters[i].memory(),
			} {
				figures[entrants[i].name+"-"+name] = append(figures[entrants[i].name+"-"+name], figure)
			}
		}
	}
	for i, m := range meters {
		for _, shed := range regexp.MustCompile(`The \S+ probe cost`).FindAllString(m.Log(), -1) {
			b.Log(entrants[i].name, shed, "more than the budget")
		}
	}
	for _, unit := range slices.Sorted(maps.Keys(figures)) {
		report(b, unit, figures[unit])
	}
	return meters
}

// idleThreads counts the idle threads of Walls that a collector's last wall profile shows in Walls.rest.
func idleThreads(b *testing.B, m meter) int {
	paths, err := filepath.Glob(filepath.Join(m.Dir, "profiles/*/wall-*.pb.gz"))
	require.NoError(b, err)
	require.NotEmpty(b, paths)
	isIdle := func(location *profile.Location) bool {
		return slices.ContainsFunc(location.Line, func(line profile.Line) bool { return line.Function.Name == "Walls.rest" })
	}
	seen := map[string]bool{}
	for _, sample := range collector.ReadProfile(b, slices.Max(paths)).Sample {
		if name := strings.Join(sample.Label["thread.name"], ""); strings.HasPrefix(name, "idle-") && slices.ContainsFunc(sample.Location, isIdle) {
			seen[name] = true
		}
	}
	return len(seen)
}

const idlePool = `import java.util.concurrent.*;
public class Pool {
    public static void main(String[] args) {
        ((ThreadPoolExecutor) Executors.newFixedThreadPool(2000)).prestartAllCoreThreads();
        System.out.println("ready");
    }
}`

func BenchmarkCost(b *testing.B) {
	jdk, cpu := jvmtest.Default(b), cpuOnly(99, interval)
	b.Run("Sql-99Hz", func(b *testing.B) {
		measureCost(b, jvmtest.SQL(b, jdk), 1, released(b, cpu), released(b, cpu).called("copy"), current(b, cpu))
	})
	b.Run("deep100-99Hz", func(b *testing.B) {
		measureCost(b, jvmtest.Start(b, jdk, jvmtest.Program{Main: "Known", Args: []string{"deep", "3600", "100"}}), 1, released(b, cpu), current(b, cpu))
	})
	b.Run("Traced-99Hz", func(b *testing.B) {
		linked := strings.Replace(cpu, "hotspot: {", "hotspot: {span_links: true, ", 1)
		measureCost(b, jvmtest.Traced(b, jdk, "pool"), 1, released(b, cpu), current(b, cpu), current(b, linked).called("linked"))
	})
	b.Run("wall-2000-idle-threads", func(b *testing.B) {
		jvmtest.Start(b, jdk, jvmtest.Program{Main: "Walls", Args: []string{"2000"}, Flags: []string{"-Xmx128m"}})
		wall := strings.Replace(cpu, "cpu: {frequency: 99}", "cpu: {enabled: false}, wall: {enabled: true}", 1)
		meters := measureCost(b, nil, 1, released(b, wall), current(b, wall))
		require.Equal(b, 2000, idleThreads(b, meters[1]))
	})
	b.Run("2000-idle-threads", func(b *testing.B) {
		jvmtest.Start(b, jdk, jvmtest.Program{Main: "Pool", Source: idlePool, Flags: []string{"-Xmx128m"}})
		measureCost(b, nil, 1, bothShipped(b)...)
	})
	for _, jvms := range []int{1, 50} {
		b.Run(fmt.Sprint(jvms, "-idle-JVMs"), func(b *testing.B) {
			for range jvms {
				jvmtest.Start(b, jdk, jvmtest.Program{Main: "Names", Flags: []string{"-Xmx32m"}})
			}
			measureCost(b, nil, jvms, bothShipped(b)...)
		})
	}
}

// BenchmarkLarge measures the default config on idle JVMs that are many or large, each at two sizes.
func BenchmarkLarge(b *testing.B) {
	start := func(b *testing.B, main, argument string, flags ...string) {
		jvmtest.Start(b, jvmtest.Default(b), jvmtest.Program{Main: main, Args: []string{argument}, Flags: flags})
	}
	for _, scale := range []int{1, 10} {
		b.Run(fmt.Sprint(30*scale, "-JVMs"), func(b *testing.B) {
			for range 30 * scale {
				start(b, "Names", "", "-Xmx32m")
			}
			measureCost(b, nil, 30*scale, current(b, everything(b, "")))
		})
		b.Run(fmt.Sprint(1000*scale, "-threads"), func(b *testing.B) {
			start(b, "Walls", fmt.Sprint(1000*scale), "-Xmx128m")
			measureCost(b, nil, 1, current(b, everything(b, "")))
		})
		b.Run(fmt.Sprint(scale, "-GB"), func(b *testing.B) {
			start(b, "Names", "", fmt.Sprintf("-Xms%dg", scale), fmt.Sprintf("-Xmx%dg", scale), "-XX:+AlwaysPreTouch")
			measureCost(b, nil, 1, current(b, everything(b, "")))
		})
	}
}

// BenchmarkProbedProfiles measures the profiles that are off by default, each alone and without a budget.
func BenchmarkProbedProfiles(b *testing.B) {
	jdk := jvmtest.Default(b)
	for profile, mode := range map[string]string{"exceptions": "storm", "native": "malloc"} {
		config := strings.Replace(cpuOnly(99, interval), "profiles: {cpu: {frequency: 99}", "probe_budget: 0, profiles: {cpu: {enabled: false}, "+profile+": {enabled: true}", 1)
		b.Run(profile+"-"+mode, func(b *testing.B) {
			measureCost(b, jvmtest.Start(b, jdk, jvmtest.Program{Main: "Cases", Args: []string{mode, "3600"}}), 1, current(b, config))
		})
	}
}

// BenchmarkTenTimes raises one of threads, distinct stacks and classes tenfold at a time.
func BenchmarkTenTimes(b *testing.B) {
	for _, c := range [][2]string{{"usual", "100 200 1000"}, {"threads", "1000 200 1000"}, {"stacks", "100 2000 1000"}, {"classes", "100 200 10000"}} {
		b.Run(c[0], func(b *testing.B) {
			measureCost(b, jvmtest.Start(b, jvmtest.Default(b), jvmtest.Program{Main: "Scale", Args: strings.Fields(c[1])}), 1, current(b, cpuOnly(99, interval)))
		})
	}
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
