package bench

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/collector"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

// fixedRate is the requests a second of each server.
const fixedRate = 1000

// profiler observes a JVM while it calls measure, to which it passes a process of its own, or 0.
type profiler struct {
	name   string
	during func(jvm *jvmtest.JVM, measure func(pid int))
}

func profilers(b *testing.B) []profiler {
	nothing := func(_ *jvmtest.JVM, measure func(int)) { measure(0) }
	jfr := func(settings string) func(*jvmtest.JVM, func(int)) {
		return func(jvm *jvmtest.JVM, measure func(int)) {
			withJFR(b, jvm, "settings="+settings, func() { measure(0) })
		}
	}
	return []profiler{
		{"nothing", nothing},
		{"nothing-again", nothing},
		{"JFR-default", jfr("default")},
		{"JFR-profile", jfr("profile")},
		{"async-profiler", func(jvm *jvmtest.JVM, measure func(int)) {
			withAsyncProfiler(b, jvm, "event=cpu,alloc,lock,wall", func() { measure(0) })
		}},
		{"jvmtap", func(jvm *jvmtest.JVM, measure func(int)) {
			c := collector.Start(b, onlyFor(b, shippedConfig(b, "."), jvm))
			c.Await("Observing a JVM")
			measure(c.PID)
			c.Stop()
		}},
	}
}

// turn is one profiler's time on one server.
type turn struct {
	profiler
	jvm     *jvmtest.JVM
	answers *atomic.Int64
	pid     int
}

// compilersTime returns the CPU time of a JVM's JIT. Switching profilers makes work for it that leaving one on does not.
func compilersTime(b *testing.B, pid int) (total time.Duration) {
	threads, err := procfs.AllThreads(pid)
	require.NoError(b, err)
	for _, thread := range threads {
		if name, _ := thread.Comm(); strings.Contains(name, "CompilerThre") { // Any other thread may have ended.
			stat, err := thread.Schedstat()
			require.NoError(b, err)
			total += time.Duration(stat.RunningNanoseconds)
		}
	}
	require.Positive(b, total)
	return total
}

func (t *turn) read(b *testing.B) (cpu time.Duration, answers int64) {
	cpu = cpuTime(t.jvm.PID) - compilersTime(b, t.jvm.PID)
	if t.pid != 0 {
		cpu += cpuTime(t.pid)
	}
	return cpu, t.answers.Load()
}

// whileAll starts every turn's profiler, and then calls measure.
func whileAll(turns []turn, measure func()) {
	if len(turns) == 0 {
		measure()
		return
	}
	turns[0].during(turns[0].jvm, func(pid int) {
		turns[0].pid = pid
		whileAll(turns[1:], measure)
	})
}

// BenchmarkCPUPerRequest compares the CPU time that a JVM and its profiler take for each request, at a fixed rate. There are as
// many Tomcats as profilers, and in each round each has another one. So neither the machine's drift nor a JIT's luck favours any.
// The second turn of nothing checks the method.
func BenchmarkCPUPerRequest(b *testing.B) {
	const warmUp, settle = 10 * time.Second, 4 * time.Second
	all := profilers(b)
	turns, addresses := make([]turn, len(all)), make([]string, len(all))
	for i := range turns {
		turns[i].jvm, addresses[i] = jvmtest.QuietTomcat(b, jvmtest.Default(b), []string{"-Xlog:jfr*=off", "-Xmn100m", "-XX:-UseDynamicNumberOfCompilerThreads"})
		// Attaching a profiler deoptimises some code, so they attach once before the JIT settles.
		withJFR(b, turns[i].jvm, "settings=profile", func() {})
		withAsyncProfiler(b, turns[i].jvm, "event=cpu", func() {})
		fullLoad(b, addresses[i], warmUp)
	}
	for i := range turns {
		turns[i].answers = steadyLoad(b, addresses[i], fixedRate)
	}
	// costs has the logarithm of the time for a request, by round and server, and order the profiler that it had.
	var costs [][]float64
	var orders [][]int
	var square []int
	// With these shifts each profiler follows most others, so what one leaves behind is not charged to a single one.
	williams := []int{0, 1, 5, 2, 4, 3}
	require.Len(b, williams, len(all))
	for round := range (*rounds + len(all) - 1) / len(all) * len(all) {
		if round%len(all) == 0 {
			square = rand.Perm(len(all))
		}
		order := make([]int, len(all))
		for i := range turns {
			order[i] = square[(i+williams[round%len(all)])%len(all)]
			turns[i].profiler = all[order[i]]
		}
		whileAll(turns, func() {
			// JFR instruments some classes as it starts and stops. At the fixed rate, compiling them again would take all the round.
			for _, address := range addresses {
				fullLoad(b, address, settle)
			}
			costs, orders = append(costs, measureRound(b, turns)), append(orders, order)
		})
	}
	b.ReportMetric(0, "ns/op")
	means, margin := latinSquare(costs, orders)
	fmt.Printf("nothing: %.1f µs for each request; %d rounds\n", math.Exp(means[0])/1e3, len(costs))
	for i := 1; i < len(all); i++ {
		added := 100 * (math.Exp(means[i]-means[0]) - 1)
		fmt.Printf("%-14s %+.1f%% ± %.1f\n", all[i].name, added, 100*margin)
		b.ReportMetric(added, "%"+all[i].name)
	}
}

// measureRound takes as long as one of the collector's intervals.
func measureRound(b *testing.B, turns []turn) []float64 {
	time.Sleep(3 * time.Second)
	costs, cpus, answers := make([]float64, len(turns)), make([]time.Duration, len(turns)), make([]int64, len(turns))
	for i := range turns {
		cpus[i], answers[i] = turns[i].read(b)
	}
	time.Sleep(interval)
	for i := range turns {
		cpu, answered := turns[i].read(b)
		require.InEpsilon(b, fixedRate*interval.Seconds(), answered-answers[i], 0.05, "the machine cannot keep up the rate")
		costs[i] = math.Log(float64(cpu-cpus[i]) / float64(answered-answers[i]))
	}
	return costs
}

// latinSquare returns each profiler's mean, and half the 95% interval of confidence of a difference between two. That comes
// from what the round, the server and the profiler leave unexplained.
func latinSquare(costs [][]float64, orders [][]int) (means []float64, margin float64) {
	rounds, size := float64(len(costs)), float64(len(costs[0]))
	ofRound, ofServer, means := make([]float64, len(costs)), make([]float64, len(costs[0])), make([]float64, len(costs[0]))
	var ofAll, squares float64
	for round := range costs {
		for server, cost := range costs[round] {
			ofRound[round] += cost / size
			ofServer[server] += cost / rounds
			means[orders[round][server]] += cost / rounds
			ofAll += cost / size / rounds
		}
	}
	for round := range costs {
		for server, cost := range costs[round] {
			rest := cost - ofRound[round] - ofServer[server] - means[orders[round][server]] + 2*ofAll
			squares += rest * rest
		}
	}
	const student = 2.09 // This is for the 20 degrees of freedom of the fewest rounds.
	return means, student * math.Sqrt(2*squares/((rounds-2)*(size-1))/rounds)
}
