package profiles

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

func inState(samples record.Samples, state string) record.Samples {
	return samples.Where(func(sample model.Sample) bool { return sample.State == state })
}

// Five JVMs with two busy threads each also make a loaded machine, on which those are mostly preempted.
func TestWallAddsUpToElapsedTime(t *testing.T) {
	t.Parallel()
	jvms := onEachJDK(t, jvmtest.Program{Main: "Walls", Args: []string{"0"}})
	recording := record.Start(t, engine.Options{WallFrequency: 199, Interval: time.Second}, jvms.ready()...)
	jvms.send("s")
	for _, jvm := range jvms {
		recording.Until("enough samples of the busy threads", func() bool {
			return recording.Samples(jvm.PID, model.Wall).OfThreads("half").Count() >= 1000
		})
	}
	jvms.send("e")
	jvms.await("done")
	finish(t, recording)
	jvms.each(t, func(t *testing.T, jvm subject) {
		all := recording.Samples(jvm.PID, model.Wall)
		for _, thread := range []struct{ name, function, state string }{
			{"once", "Walls.blockOnce", "blocked"},
			{"often", "Walls.parkOften", "timed_waiting"},
			{"spinner", "Walls.spin", "runnable"},
			{"early", "Walls.blockForEver", "blocked"},
		} {
			samples := all.OfThreads(thread.name)
			assert.Greater(t, samples.Percent(inState(samples.With(thread.function), thread.state)), 90.0, "%s\n%s", thread.name, samples)
			assert.Greater(t, samples.Whole(), 95.0, samples.Broken())
		}
		for _, thread := range []string{"once", "often", "spinner", "half"} {
			near(t, jvm.Truth(thread), all.OfThreads(thread).Value(), 5, thread, all.OfThreads(thread))
		}
		perSecond := func(thread string) float64 {
			return float64(all.OfThreads(thread).Value()) / float64(jvm.Truth(thread))
		}
		assert.InEpsilon(t, perSecond("once"), perSecond("often"), 0.05, "thousands of short waits against one long one")
		near(t, jvm.Truth("napping"), all.With("Walls.nap").Value(), 15, "napping", all.OfThreads("half"))

		// The first profile starts a while before its JVM is attached.
		var elapsed time.Duration
		var early record.Samples
		for _, profile := range profilesOf(recording, jvm, model.Wall)[1:] {
			elapsed, early = elapsed+profile.Duration, append(early, record.Samples(profile.Samples).OfThreads("early")...)
		}
		near(t, int64(elapsed), early.Value(), 5, "blocked before the engine started", early)
	})
}

func TestWallWalksAnIdleThreadOnceAndCountsBriefOnes(t *testing.T) {
	const idlers, passes = 500, 50
	jvm := launch(t, jvmtest.Default(t), jvmtest.Program{Main: "Walls", Args: []string{"500"}})
	recording := record.Start(t, engine.Options{WallFrequency: 199, Interval: time.Second}, subjects{jvm}.ready()...)
	started := time.Now()
	var idle record.Samples
	recording.Until("many samples of each idle thread, in several intervals", func() bool {
		idle = recording.Samples(jvm.PID, model.Wall).OfThreads("idle-")
		return idle.Count() >= idlers*passes && len(idle) >= 2*idlers
	})
	walks := recording.Engine.Stats().RemoteWalks
	t.Logf("%d walks for %d samples", walks, idle.Count())
	// The JVM's own threads wake some 30 times a second, and account for the rest.
	assert.GreaterOrEqual(t, walks, int64(idlers))
	assert.Less(t, walks, idlers+100+int64(50*time.Since(started).Seconds()))
	assert.EqualValues(t, 100, idle.Percent(inState(idle.With("Walls.rest"), "waiting")), "%s", idle)

	jvm.Send("b")
	truth := jvm.Truth("brief")
	finish(t, recording)
	brief := recording.Samples(jvm.PID, model.Wall).With("Walls.nap")
	near(t, truth, brief.Value(), 25, "brief threads", brief)
}

func TestWallSeesANotifyThatWakesNobody(t *testing.T) {
	t.Parallel()
	jvm := jvmtest.Start(t, jvmtest.Default(t), jvmtest.Program{Main: "Notified"})
	recording := record.Start(t, engine.Options{WallFrequency: 19}, jvm)
	waiter := func(state string) func() bool {
		return func() bool {
			return inState(recording.Samples(jvm.PID, model.Wall).OfThreads("waiter"), state).Count() > 3
		}
	}
	recording.Until("samples of the waiting thread", waiter("waiting"))
	jvm.Send("")
	require.Equal(t, "BLOCKED", jvm.Await("state"))
	recording.Until("the state that the JVM gives", waiter("blocked"))
}
