package bench

import (
	"testing"
	"time"

	"github.com/jvmtap/jvmtap/testbed/collector"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

// BenchmarkBystander reports the CPU time that a process which is no JVM needs for some chores beside the shipped
// config, as a ratio to the turns before and after it without a collector.
func BenchmarkBystander(b *testing.B) {
	const turns, runs = 15, 5
	chores := map[jvmtest.Chore]int{jvmtest.StartThreads: 4000, jvmtest.SwitchContext: 40_000, jvmtest.CallKernel: 400_000}
	jvmtest.Start(b, jvmtest.Default(b), jvmtest.Obey())
	bystander := jvmtest.Bystander(b)
	// Whatever else runs on the machine only adds to a run.
	costs := func() map[jvmtest.Chore]float64 {
		each := map[jvmtest.Chore]float64{}
		for chore, times := range chores {
			least := time.Hour
			for range runs {
				least = min(least, bystander(chore, times))
			}
			each[chore] = float64(least) / float64(times)
		}
		return each
	}
	ratios, before := map[jvmtest.Chore][]float64{}, costs()
	for range turns {
		c := collector.Start(b, shippedConfig(b, "."))
		c.Await("Observing a JVM")
		beside := costs()
		c.Stop()
		after := costs()
		for chore := range chores {
			ratios[chore] = append(ratios[chore], 2*beside[chore]/(before[chore]+after[chore]))
		}
		before = after
	}
	b.ReportMetric(0, "ns/op")
	for chore := range chores {
		b.ReportMetric(before[chore], "ns/"+string(chore))
		report(b, "ratio-"+string(chore), ratios[chore])
	}
}
