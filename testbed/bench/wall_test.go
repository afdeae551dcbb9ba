package bench

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

// BenchmarkWallIdleThreads gives the engine's share of a core with the wall profile's defaults. The task
// iterator runs on the engine's own thread, so the kernel's work is included. Run it with -benchtime=1x.
func BenchmarkWallIdleThreads(b *testing.B) {
	const threads, frequency, interval = 2000, 5, 10 * time.Second
	jvmtest.RequireRoot(b)
	jvm := jvmtest.Start(b, jvmtest.Default(b), jvmtest.Program{Main: "Walls", Args: []string{strconv.Itoa(threads)}, Flags: []string{"-Xmx128m"}})
	recording := record.Start(b, engine.Options{WallFrequency: frequency, Interval: interval}, jvm)
	attached := observed.CPUTime(0)
	recording.Until("the first walk of each thread", func() bool { return recording.Engine.Stats().RestingWalks >= threads })
	time.Sleep(time.Second)

	started, cpu, walks := time.Now(), observed.CPUTime(0), recording.Engine.Stats().RestingWalks
	for b.Loop() {
		time.Sleep(interval)
	}
	elapsed := time.Since(started).Seconds()
	b.ReportMetric(100*(observed.CPUTime(0)-cpu).Seconds()/elapsed, "%core")
	b.ReportMetric(float64(recording.Engine.Stats().RestingWalks-walks)/elapsed, "walks/s")
	b.ReportMetric(1000*(cpu-attached).Seconds(), "first-pass-ms")
	b.ReportMetric(0, "ns/op")
	recording.Stop()
	seen := map[model.ThreadID]bool{}
	for _, sample := range recording.Samples(jvm.PID, model.Wall).OfThreads("idle-").With("Walls.rest") {
		seen[sample.Thread.ID] = true
	}
	require.Len(b, seen, threads)
}
