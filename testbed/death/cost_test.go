package death

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/cputime"
	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

// BenchmarkReadPools reports the CPU time of one reading of all pools.
func BenchmarkReadPools(b *testing.B) {
	jvmtest.RequireRoot(b)
	jvm := jvmtest.Start(b, jvmtest.Default(b), jvmtest.Program{Main: "Pools"})
	process, err := discovery.Open(model.PID(jvm.PID))
	require.NoError(b, err)
	defer process.Close()
	opened, err := observed.Open(b.Context(), observed.NewHost(observed.HostOptions{}), process)
	require.NoError(b, err)
	defer func() { require.NoError(b, opened.Close()) }()
	threads, err := opened.VM.JavaThreads.List()
	require.NoError(b, err)
	reader := opened.VM.NewExecutors()
	var used time.Duration
	for b.Loop() {
		used += cputime.Of(func() {
			pools, err := reader.Pools(1)
			require.NoError(b, err)
			require.NotEmpty(b, pools)
		})
	}
	b.ReportMetric(float64(len(threads)), "threads")
	b.ReportMetric(float64(used.Microseconds())/float64(b.N), "cpu-µs/reading")
}
