package links

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

func TestSamplesOfAStallLieWithinIt(t *testing.T) {
	t.Parallel()
	const slack = 10 * time.Millisecond
	jvm := jvmtest.Start(t, jvmtest.Default(t), jvmtest.Program{Main: "Cases", Args: []string{"spike", "3600"}})
	// The stall must not come before the engine is there.
	jvm.Suspend()
	recording := record.Start(t, engine.Options{CPUFrequency: 999, Timestamps: true}, jvm)
	jvm.Resume()
	begin, end := time.UnixMilli(jvm.Truth("spike_begin_ms")), time.UnixMilli(jvm.Truth("spike_end_ms"))
	recording.Stop()

	var stalled int
	for _, report := range recording.Reports(jvm.PID) {
		for _, profile := range report.Profiles {
			for _, sample := range profile.Samples {
				require.Len(t, sample.Times, int(sample.Count))
				assert.Equal(t, sample.Count*int64(profile.Period), sample.Value)
				inStall := len(record.Samples{sample}.With("Cases.rebuildIndex")) > 0
				for _, at := range sample.Times {
					assert.WithinRange(t, at, profile.Start, profile.Start.Add(profile.Duration-1))
					if inStall {
						stalled++
						assert.WithinRange(t, at, begin.Add(-slack), end.Add(slack))
					}
				}
			}
		}
	}
	assert.NotZero(t, stalled)
}
