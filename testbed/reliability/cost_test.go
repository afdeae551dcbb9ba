package reliability_test

import (
	"slices"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal/lock"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
	"github.com/jvmtap/jvmtap/unwinder"
)

// work is what the collector did, counted so that the machine's load does not change it.
type work struct{ reads, bytes int64 }

// steadyWork takes the least of several stretches, which leaves out the naming of frames seen for the first time.
func steadyWork(t *testing.T, jvm *jvmtest.JVM) (least work) {
	r := record.Start(t, engine.Options{
		CPUFrequency: 99, Alloc: true, Lock: true, Spans: true, Logs: true, Interval: 100 * time.Millisecond,
		Events: map[model.EventName]model.EventOptions{model.GC: {}, model.Safepoint: {}, model.VMOperation: {}},
	}, jvm)
	defer r.Stop()
	awaitWholeStacks(r, jvm)
	self, err := procfs.Self()
	require.NoError(t, err)
	for stretch := range sized(3, 20) {
		before, err := self.IO()
		require.NoError(t, err)
		reports := len(r.Reports(jvm.PID))
		jvm.Do("alpha", 100)
		r.Until("three intervals", func() bool { return len(r.Reports(jvm.PID)) >= reports+3 })
		after, err := self.IO()
		require.NoError(t, err)
		intervals := int64(len(r.Reports(jvm.PID)) - reports)
		if w := (work{reads: int64(after.SyscR-before.SyscR) / intervals, bytes: int64(after.RChar-before.RChar) / intervals}); stretch == 0 || w.reads < least.reads {
			least = w
		}
	}
	return least
}

func TestHugeJVMCostsLittleMore(t *testing.T) {
	threads, mappings := sized(2000, 5000), sized(20_000, 40_000)
	small, huge := jvmtest.Start(t, jvmtest.Default(t), jvmtest.Obey()), jvmtest.Start(t, jvmtest.Default(t), jvmtest.Obey())
	huge.Do("threads", threads)
	huge.Do("map", mappings)
	ofSmall, ofHuge := steadyWork(t, small), steadyWork(t, huge)
	t.Logf("for each interval: %+v of the small JVM, %+v of the huge one", ofSmall, ofHuge)
	// One look at each thread would take 2,000 reads, and one at the mappings 2 MB.
	assert.Less(t, ofHuge.reads, 2*ofSmall.reads+200)
	assert.Less(t, ofHuge.bytes, 2*ofSmall.bytes+100_000)
}

func TestHotProbeIsShedAndReported(t *testing.T) {
	jvm := jvmtest.Start(t, jvmtest.Default(t), jvmtest.Obey())
	r := record.Start(t, engine.Options{
		CPUFrequency: 499, Lock: true, Spans: true, Logs: true, ProbeBudget: 0.01,
		Events: map[model.EventName]model.EventOptions{model.GC: {}, model.Park: {Threshold: 10 * time.Millisecond}},
	}, jvm)
	attached := jvm.ChangedCode()
	jvm.Do("handoff", 0)
	probesOf := func(name string) (probes []string) {
		for _, report := range r.Reports(jvm.PID) {
			for _, log := range report.Logs {
				if log.Name == name {
					probes = append(probes, log.Attributes[0].Text)
				}
			}
		}
		return probes
	}
	r.Until("two probes to be shed", func() bool { return len(probesOf("jvmtap.probe.shed")) >= 2 })
	assert.ElementsMatch(t, []string{"park", "lock.park"}, probesOf("jvmtap.probe.shed"))
	assert.Equal(t, map[string]int64{"park": 1, "lock.park": 1}, r.Engine.Stats().ShedProbes)
	assert.Equal(t, 2, r.Log.FilterMessageSnippet("raise probe_budget").Len())
	assert.Less(t, jvm.ChangedCode(), attached)

	// The other probes and the timer stay.
	jvm.Do("collect", 1)
	r.Until("a collection", func() bool { return tally(r.Reports(jvm.PID))["jvm.gc"] > 0 })
	awaitWholeStacks(r, jvm)
	if *full {
		r.Until("the retry and its end", func() bool { return len(probesOf("jvmtap.probe.shed")) >= 4 })
		assert.Len(t, probesOf("jvmtap.probe.restored"), 2)
	}
	jvm.Kill()
	r.Until("the JVM to be gone", func() bool { return r.Engine.Stats().JVMs == 0 })
	assert.Equal(t, map[string]int64{"park": 0, "lock.park": 0}, r.Engine.Stats().ShedProbes)
}

// This test plays the engine's part, so that it can skip the minutes between two tries.
func TestShedProbeIsTriedAgainLessAndLessOften(t *testing.T) {
	jvmtest.RequireRoot(t)
	jvm := jvmtest.Start(t, jvmtest.Default(t), jvmtest.Obey())
	u, err := unwinder.Load(unwinder.Options{MaxDepth: 64, Probes: true})
	require.NoError(t, err)
	defer u.Close()
	process, err := discovery.Open(model.PID(jvm.PID))
	require.NoError(t, err)
	defer process.Close()
	j, err := observed.Open(t.Context(), observed.NewHost(observed.HostOptions{Unwinder: u, MaxDepth: 64, ProbeBudget: 0.01}), process)
	require.NoError(t, err)
	defer j.Close()
	require.NoError(t, j.Watch())
	require.NoError(t, j.Refresh(false))
	require.NoError(t, lock.Parks(j, 50))

	now := time.Now()
	after := func(pause time.Duration) (names []string) {
		now = now.Add(pause)
		for _, log := range j.EnforceBudget(now) {
			names = append(names, log.Name)
		}
		return names
	}
	busy := func() {
		start := observed.CPUTime(j.Resource.PID)
		require.Eventually(t, func() bool { return observed.CPUTime(j.Resource.PID)-start > 200*time.Millisecond }, jvmtest.Patience, 10*time.Millisecond)
	}
	require.Empty(t, after(0))
	require.Empty(t, after(time.Second), "an idle JVM keeps its probe")
	jvm.Do("handoff", 0)
	for _, wait := range []time.Duration{time.Minute, 2 * time.Minute} {
		busy()
		require.Empty(t, after(time.Millisecond), "a moment is too short to judge by")
		for looks := 1; !slices.Equal(after(time.Second), []string{"jvmtap.probe.shed"}); looks++ {
			require.Less(t, looks, 2, "the probe outlasted its second look")
			busy()
		}
		assert.Equal(t, []string{"lock.park"}, j.ShedProbes())
		assert.Zero(t, jvm.ChangedCode())
		assert.Empty(t, after(wait-time.Second))
		assert.Equal(t, []string{"jvmtap.probe.restored"}, after(2*time.Second))
		assert.Empty(t, j.ShedProbes())
		assert.Positive(t, jvm.ChangedCode())
	}
}
