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
	"github.com/jvmtap/jvmtap/internal/jvm/hooks"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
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
	// Reading each thread once would take 2,000 reads, and reading the mappings once 2 MB.
	assert.Less(t, ofHuge.reads, 2*ofSmall.reads+200)
	assert.Less(t, ofHuge.bytes, 2*ofSmall.bytes+100_000)
}

func TestAHotProbeIsSampledAndReported(t *testing.T) {
	jvm := jvmtest.Start(t, jvmtest.Default(t), jvmtest.Obey())
	r := record.Start(t, engine.Options{
		CPUFrequency: 499, Spans: true, Logs: true, Metrics: true, ProbeBudget: 0.01,
		Events: map[model.EventName]model.EventOptions{model.GC: {}, model.Unpark: {}},
	}, jvm)
	jvm.Do("handoff", 0)
	r.Until("the probe to be sampled", func() bool { return tally(r.Reports(jvm.PID))["jvmtap.probe.shed"] > 0 })
	assert.Equal(t, map[string]int64{"unpark": 1}, r.Engine.Stats().ShedProbes)
	assert.Equal(t, 1, r.Log.FilterMessageSnippet("raise probe_budget").Len())

	unparks := func() model.EventCount {
		reports := r.Reports(jvm.PID)
		counts := reports[len(reports)-1].Metrics.Events.Counts
		return counts[slices.IndexFunc(counts, func(c model.EventCount) bool { return c.Event == model.Unpark })]
	}
	before := unparks()
	r.Until("its total to go on", func() bool { return unparks().Count > 2*before.Count })
	assert.True(t, unparks().Estimated)

	// The other probes and the timer stay.
	jvm.Do("collect", 1)
	r.Until("a collection", func() bool { return tally(r.Reports(jvm.PID))["jvm.gc"] > 0 })
	awaitWholeStacks(r, jvm)
	jvm.Kill()
	r.Until("the JVM to be gone", func() bool { return r.Engine.Stats().JVMs == 0 })
	assert.Equal(t, map[string]int64{"unpark": 0}, r.Engine.Stats().ShedProbes)
}

// This test plays the engine's part, so that it can count the hits.
func TestASampledProbeKeepsToTheBudget(t *testing.T) {
	const budget, hitCost = 0.01, 2 * time.Microsecond
	jvmtest.RequireRoot(t)
	jvm := jvmtest.Start(t, jvmtest.Default(t), jvmtest.Program{Main: "Storms"})
	u, err := unwinder.Load(unwinder.Options{MaxDepth: 64, Probes: true})
	require.NoError(t, err)
	defer u.Close()
	process, err := discovery.Open(model.PID(jvm.PID))
	require.NoError(t, err)
	defer process.Close()
	j, err := observed.Open(t.Context(), observed.NewHost(observed.HostOptions{Unwinder: u, MaxDepth: 64, ProbeBudget: budget}), process)
	require.NoError(t, err)
	defer j.Close()
	require.NoError(t, j.Watch())
	require.NoError(t, j.Refresh(false))
	entry, err := hooks.In(j.LibJVM.ELF).Entry(hooks.FillInStackTrace)
	require.NoError(t, err)
	probe, err := j.Attach("exceptions", []observed.Site{{At: entry.Sites[0]}})
	require.NoError(t, err)
	require.Empty(t, j.EnforceBudget(time.Now()))

	jvm.Send("throw")
	require.Eventually(t, func() bool { return len(j.EnforceBudget(time.Now())) > 0 }, jvmtest.Patience, 10*time.Millisecond)
	// The hits of a window are paid for in the gap after it, so both readings are taken as one ends.
	afterWindow := func(number int) (int64, time.Duration) {
		require.Eventually(t, func() bool { return probe.Totals().Windows >= number }, jvmtest.Patience, time.Millisecond)
		return probe.Totals().Hits, observed.CPUTime(j.Resource.PID)
	}
	hitsBefore, cpuBefore := afterWindow(1)
	began := time.Now()
	hits, cpu := afterWindow(7)
	cost := time.Duration(hits-hitsBefore) * hitCost
	t.Logf("%d hits cost %.2f%% of %s", hits-hitsBefore, 100*cost.Seconds()/(cpu-cpuBefore).Seconds(), cpu-cpuBefore)
	assert.Positive(t, cost)
	assert.Less(t, cost.Seconds(), max(budget*(cpu-cpuBefore).Seconds(), 0.002*time.Since(began).Seconds()))

	jvm.Send("")
	require.Eventually(t, func() bool { return len(j.EnforceBudget(time.Now())) > 0 }, jvmtest.Patience, 100*time.Millisecond)
	assert.Empty(t, j.ShedProbes())
	assert.Positive(t, jvm.ChangedCode())
}
