package profiles

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

func TestHeapProfilesAndMetricsReachTheReports(t *testing.T) {
	const orders = 100_000
	program := jvmtest.Program{Main: "Known", Args: []string{"heap", "3600", "100000"}}
	g1, zgc := launch(t, jvmtest.Default(t), program, "-XX:+UseG1GC"), launch(t, jvmtest.Default(t), program, "-XX:+UseZGC")
	jvms := subjects{g1, zgc}
	jvms.await("filled")
	recording := record.Start(t, engine.Options{HeapInterval: 500 * time.Millisecond, Interval: 50 * time.Millisecond, Metrics: true}, jvms.ready()...)
	recording.Until("two scans", func() bool { return len(profilesOf(recording, g1, model.Heap)) >= 2 })
	recording.Stop()

	profiles := profilesOf(recording, g1, model.Heap)
	assert.NotEqual(t, profiles[0].Start, profiles[1].Start, "a scan is reported once")
	sampled := ofClass(profiles[0].Samples, "Known$Order")
	assert.EqualValues(t, orders, sampled.Count())
	reports := recording.Reports(g1.PID)
	largest := reports[len(reports)-1].Metrics.Heap
	assert.Len(t, largest, 20)
	assert.True(t, slices.Contains(largest, model.ClassUsage{Class: "Known$Order", Objects: orders, Bytes: sampled.Value()}), "%v", largest)

	assert.Empty(t, profilesOf(recording, zgc, model.Heap))
	refusals := recording.Log.FilterMessage("A profile is not available").All()
	require.Len(t, refusals, 1)
	assert.EqualValues(t, zgc.PID, refusals[0].ContextMap()["pid"])
	assert.Contains(t, refusals[0].ContextMap()["error"], "not supported with ZGC")
}
