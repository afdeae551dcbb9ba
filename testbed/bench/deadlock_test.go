package bench

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal"
	"github.com/jvmtap/jvmtap/internal/signal/deadlock"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

// BenchmarkCheckForHangs reports the CPU time of one check of a healthy JVM, by its number of parked threads.
func BenchmarkCheckForHangs(b *testing.B) {
	const checks = 50
	jvmtest.RequireRoot(b)
	options := &signal.Options{ReportContext: b.Context(), Metrics: true, Events: map[model.EventName]model.EventOptions{model.Deadlock: {}}}
	for _, threads := range []int{20, 2000} {
		b.Run(strconv.Itoa(threads), func(b *testing.B) {
			jvm := jvmtest.Start(b, jvmtest.Default(b), jvmtest.Program{Main: "Stuck", Args: []string{"crowd", strconv.Itoa(threads)}})
			process, err := discovery.Open(model.PID(jvm.PID))
			require.NoError(b, err)
			defer process.Close()
			opened, err := observed.Open(b.Context(), observed.NewHost(observed.HostOptions{}), process)
			require.NoError(b, err)
			defer func() { require.NoError(b, opened.Close()) }()
			require.NoError(b, opened.ReadLayout())
			for b.Loop() {
				began := observed.CPUTime(0)
				for range checks {
					// A new source is due for a check at once.
					report := model.Report{Metrics: &model.Metrics{}}
					deadlock.Signal.Start(options, opened).Report(&report, false)
					require.Zero(b, *report.Metrics.Deadlocked)
				}
				b.ReportMetric(float64(observed.CPUTime(0)-began)/checks/float64(time.Millisecond), "cpu-ms/check")
			}
		})
	}
}
