package profiles

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

// shippedBudget is the default of probe_budget.
const shippedBudget = 0.01

var storms = jvmtest.Program{Main: "Storms"}

// consume waits until each JVM has used so much more CPU time, which a busy machine does not shorten.
func (s subjects) consume(recording *record.Recording, each time.Duration) {
	for _, jvm := range s {
		for used := time.Duration(0); used < each; {
			step := min(used+10*time.Second, each)
			recording.Until("CPU time", func() bool { return observed.CPUTime(model.PID(jvm.PID)) >= step })
			used = step
		}
	}
}

func isScaled(profile model.Profile) bool {
	return slices.ContainsFunc(profile.Attributes, func(a model.Attribute) bool {
		return a.Key == model.SampledShareKey && a.Double > 0 && a.Double < 1
	})
}

// assertNoHole checks that each profile begins where the one before it ends.
func assertNoHole(t *testing.T, profiles []model.Profile) {
	t.Helper()
	require.NotEmpty(t, profiles)
	for i, profile := range profiles[1:] {
		assert.True(t, profile.Start.Equal(profiles[i].Start.Add(profiles[i].Duration)))
	}
	assert.True(t, slices.ContainsFunc(profiles, isScaled), "the budget never sampled the probe")
}

func TestAStormOfRefillsAndPausesKeepsItsTotals(t *testing.T) {
	log := t.TempDir() + "/safepoints.log"
	jvm := launch(t, jvmtest.Default(t), storms, "-XX:+UseG1GC", "-Xms32m", "-Xmx32m", "-Xmn2m", "-XX:TLABSize=8k", "-XX:-ResizeTLAB", "-Xlog:safepoint,gc:file="+log+"::filecount=0")
	events := map[model.EventName]model.EventOptions{model.GC: {}, model.Safepoint: {}, model.VMOperation: {}}
	recording := record.Start(t, engine.Options{
		Alloc: true, Metrics: true, Spans: true, Events: events, ProbeBudget: shippedBudget / 4, Interval: time.Second,
	}, subjects{jvm}.ready()...)
	jvm.Send("lines")
	subjects{jvm}.consume(recording, 10*time.Second)
	assert.EqualValues(t, 1, recording.Engine.Stats().ShedProbes["safepoint"], "the pauses are sampled")
	jvm.Send("")
	total := jvm.Truth("lines")
	recording.Stop()

	samples := recording.Samples(jvm.PID, model.Alloc)
	near(t, total, samples.Value(), 5, "bytes", samples)
	assertNoHole(t, profilesOf(recording, jvm, model.Alloc))

	logged := jvmtest.ReadPauseLog(t, log)
	reports := recording.Reports(jvm.PID)
	totals := map[model.EventName]model.EventCount{}
	for _, report := range reports {
		require.Len(t, report.Metrics.Events.Counts, len(events), "every report has every total")
		for _, count := range report.Metrics.Events.Counts {
			totals[count.Event] = count
		}
	}
	t.Logf("%+v, and in the log %+v", totals, logged)
	assert.InEpsilon(t, logged.Safepoints, totals[model.Safepoint].Count, 0.02)
	assert.InEpsilon(t, logged.Paused, totals[model.Safepoint].Duration, 0.05)
	assert.False(t, totals[model.Safepoint].Estimated, "they are the JVM's own")
	assert.InEpsilon(t, logged.Collections, totals[model.GC].Count, 0.02)
	assert.True(t, totals[model.GC].Estimated && totals[model.VMOperation].Estimated)
}

func TestAStormOfExceptionsKeepsItsTotal(t *testing.T) {
	// The second thread allocates, and the probe does not slow it down.
	for _, modes := range []string{"throw", "throw odd"} {
		t.Run(modes, func(t *testing.T) {
			jvm := launch(t, jvmtest.Default(t), storms)
			recording := record.Start(t, engine.Options{
				Exceptions: true, ExceptionCount: true, Metrics: true, ProbeBudget: shippedBudget, Interval: 2 * time.Second,
			}, subjects{jvm}.ready()...)
			jvm.Send(modes)
			subjects{jvm}.consume(recording, 15*time.Second)
			jvm.Send("")
			thrown := jvm.Truth("thrown")
			recording.Stop()
			samples := recording.Samples(jvm.PID, model.Exceptions)
			near(t, thrown, samples.With("Storms.fail").Value(), 15, "the profile's total", samples)
			near(t, thrown, exceptionCount(recording, jvm.PID), 15, "the metric", samples)
			assertNoHole(t, profilesOf(recording, jvm, model.Exceptions))
		})
	}
}
