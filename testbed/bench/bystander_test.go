package bench

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/collector"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

// BenchmarkBystander reports the CPU time that a process which is no JVM needs to start a thread beside the shipped
// config, as a ratio to the turns before and after it without a collector.
func BenchmarkBystander(b *testing.B) {
	const turns, runs, threads = 15, 5, 4000
	config, err := os.ReadFile(filepath.Join(jvmtest.Root(b), "deploy/config.yaml"))
	require.NoError(b, err)
	jvmtest.Start(b, jvmtest.Default(b), jvmtest.Obey())
	startThreads := jvmtest.ThreadStarter(b)
	// Whatever else runs on the machine only adds to a run.
	cost := func() float64 {
		least := time.Hour
		for range runs {
			least = min(least, startThreads(threads))
		}
		return float64(least) / threads
	}
	var ratios []float64
	before := cost()
	for range turns {
		c := collector.Start(b, string(config))
		c.Await("Observing a JVM")
		beside := cost()
		c.Stop()
		after := cost()
		ratios, before = append(ratios, 2*beside/(before+after)), after
	}
	slices.Sort(ratios)
	b.ReportMetric(before, "ns/thread")
	b.ReportMetric(ratios[turns/4], "ratio-q1")
	b.ReportMetric(ratios[turns/2], "ratio")
	b.ReportMetric(ratios[turns-1-turns/4], "ratio-q3")
}
