package reliability_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
	"github.com/jvmtap/jvmtap/unwinder"
)

func endless(t *testing.T, threads string) *jvmtest.JVM {
	return jvmtest.Start(t, jvmtest.Default(t), jvmtest.Program{Main: "Endless", Args: []string{threads}})
}

// Nothing is collected here, and for the ring nothing is drained, as if the collector were starved.
func TestANoisyJVMCostsItsNeighbourNoSample(t *testing.T) {
	// The ring grows with the frequency.
	for limit, frequency := range map[string]int{"ring_full": 2000, "counts_full": 10_000} {
		t.Run(limit, func(t *testing.T) {
			noisy, quiet := endless(t, "2"), jvmtest.Start(t, jvmtest.Default(t), jvmtest.Obey())
			quiet.Do("alpha", 200)
			u, watched := record.Kernel(t, unwinder.Options{CPUFrequency: frequency}, noisy, quiet)
			dropped := func() int64 {
				if limit == "counts_full" {
					assert.NoError(t, u.Drain(func(unwinder.Record) {}))
				}
				drops, err := u.Drops()
				assert.NoError(t, err)
				return drops[limit]
			}
			require.Eventually(t, func() bool { return dropped() > 0 }, jvmtest.Patience, 10*time.Millisecond)
			assert.True(t, limit == "ring_full" || u.Filling())
			quiet.Do("alpha", 20)
			require.NoError(t, u.Stop())

			counts, err := u.Collect()
			require.NoError(t, err)
			kept, lost := map[unwinder.TargetID]int64{}, map[unwinder.TargetID]int64{}
			for _, count := range counts {
				require.EqualValues(t, count.Count*int64(unwinder.Period(frequency)), count.Value, "a timer that fired late weighs the same")
				if count.Key.Stack == 0 {
					lost[count.Key.Target] += count.Count
				} else {
					kept[count.Key.Target] += count.Count
				}
			}
			drops, err := u.Drops()
			require.NoError(t, err)
			assert.Equal(t, map[unwinder.TargetID]int64{watched[0].Target.ID(): drops["ring_full"] + drops["counts_full"]}, lost)
			assert.Positive(t, kept[watched[1].Target.ID()])
			assert.False(t, u.Filling())
		})
	}
}

// Two cores at 2,432 Hz make the samples of 256 at the default frequency.
func TestTheSamplesOfALargeHost(t *testing.T) {
	if !*full {
		t.Skip("it needs -full, and two idle cores")
	}
	for _, frequency := range []int{2432, 10_000} {
		jvm := endless(t, "2")
		r := record.Start(t, engine.Options{CPUFrequency: frequency, Interval: 10 * time.Second}, jvm)
		before := jvm.CPUTime()
		r.Until("three intervals", func() bool { return len(r.Reports(jvm.PID)) >= 3 })
		used := jvm.CPUTime() - before
		r.Stop()
		jvm.Kill()
		samples := r.Samples(jvm.PID, model.CPU)
		t.Logf("%d Hz: %d samples, %.2f%% lost their stack, for %.1f%% of the CPU time; dropped %v",
			frequency, samples.Count(), samples.Percent(samples.With("[lost stack]")), 100*float64(samples.Value())/float64(used), r.Engine.Stats().Dropped)
		assert.InEpsilon(t, used, time.Duration(samples.Value()), 0.1)
		if frequency == 2432 {
			assert.Empty(t, samples.With("[lost stack]"))
		}
	}
}
