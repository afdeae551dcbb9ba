package profiles

import (
	"cmp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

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
	recording := record.Start(t, engine.Options{
		HeapInterval: 500 * time.Millisecond, HoldersInterval: time.Hour, Interval: 50 * time.Millisecond, Metrics: true,
	}, jvms.ready()...)
	recording.Until("two scans", func() bool {
		return len(profilesOf(recording, g1, model.Heap)) >= 2 && len(profilesOf(recording, zgc, model.Heap)) > 0 &&
			len(profilesOf(recording, g1, model.Holders)) > 0
	})
	recording.Stop()

	profiles := profilesOf(recording, g1, model.Heap)
	assert.NotEqual(t, profiles[0].Start, profiles[1].Start, "a scan is reported once")
	sampled := ofClass(profiles[0].Samples, "Known$Order")
	assert.EqualValues(t, orders, sampled.Count())
	reports := recording.Reports(g1.PID)
	largest := reports[len(reports)-1].Metrics.Heap
	assert.Len(t, largest, 20)
	assert.True(t, slices.Contains(largest, model.ClassUsage{Class: "Known$Order", Objects: orders, Bytes: sampled.Value()}), "%v", largest)

	estimate, holders := profilesOf(recording, zgc, model.Heap)[0], profilesOf(recording, g1, model.Holders)[0]
	for _, traced := range []model.Profile{estimate, holders} {
		assert.Contains(t, traced.Attributes, model.Text("jvm.heap.content", "estimate"))
		assert.InDelta(t, orders, ofClass(traced.Samples, "Known$Order").Count(), 10, "a dead word on a stack may add a few")
	}
	stack := slices.MaxFunc(ofClass(holders.Samples, "Known$Order"), func(a, b model.Sample) int { return cmp.Compare(a.Count, b.Count) }).Stack
	assert.Equal(t, "thread work", stack[len(stack)-1].Lines[0].Function.Name, "the root is the outermost frame")
}
