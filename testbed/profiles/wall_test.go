package profiles

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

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
	walks := recording.Engine.Stats().RestingWalks
	t.Logf("%d walks for %d samples", walks, idle.Count())
	// The JVM's own threads wake some 30 times a second, and account for the rest.
	assert.GreaterOrEqual(t, walks, int64(idlers))
	assert.Less(t, walks, idlers+100+int64(50*time.Since(started).Seconds()))
	assert.EqualValues(t, 100, idle.Percent(inState(idle.With("Walls.rest"), "waiting")), "%s", idle)

	jvm.Send("b")
	truth := jvm.Truth("brief")
	finish(t, recording)
	brief := recording.Samples(jvm.PID, model.Wall).With("Walls.nap")
	// Paying each from its start to its last sample would give a third of the truth. What is still missing
	// is the walks that a thread's waking spoilt.
	near(t, truth, brief.Value(), 40, "brief threads", brief)
}

// Passes skip a thread that has not run, and count it later. They never skip the finalizer, which is in Object.wait.
func TestWallCountsSkippedThreadsUpToTheirEnd(t *testing.T) {
	const idlers, passes = 20, 300
	jvm := launch(t, jvmtest.Default(t), jvmtest.Program{Main: "Walls", Args: []string{fmt.Sprint(idlers)}})
	recording := record.Start(t, engine.Options{WallFrequency: 199, Interval: time.Hour}, subjects{jvm}.ready()...)
	var before record.Samples
	var took time.Duration
	recording.Until("many passes", func() bool {
		// Each try is longer, so that one interval has them all.
		took += time.Second
		time.Sleep(took)
		earlier := len(before)
		recording.Engine.Flush()
		before = recording.Samples(jvm.PID, model.Wall)
		return before[earlier:].OfThreads("Finalizer").Count() >= passes
	})
	time.Sleep(took)
	jvm.Kill()
	finish(t, recording)
	for what, samples := range map[string]record.Samples{"flushed": before, "killed": recording.Samples(jvm.PID, model.Wall)[len(before):]} {
		visited, skipped := samples.OfThreads("Finalizer"), samples.OfThreads("idle-")
		near(t, idlers*visited.Count(), skipped.Count(), 10, what+", samples", skipped)
		near(t, idlers*visited.Value(), skipped.Value(), 10, what+", time", skipped)
	}
}
