package profiles

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

var full = flag.Bool("full", false, "run the long tests too")

// waiters starts a mode of Waiters with few threads under G1, and with too many to read in one sample under ZGC.
func waiters(t *testing.T, mode string, few, many int) (jvms subjects) {
	for _, jdk := range jvmtest.Since(t, 21) {
		for collector, threads := range map[string]int{"-XX:+UseG1GC": few, "-XX:+UseZGC": many} {
			jvms = append(jvms, launch(t, jdk, jvmtest.Program{Main: "Waiters", Args: []string{mode, fmt.Sprint(threads)}}, collector, fmt.Sprint("-Dthreads=", threads)))
		}
	}
	return jvms
}

func TestLockHasTheWaitsOfUnmountedThreads(t *testing.T) {
	t.Parallel()
	jvms := waiters(t, "locks", 8, 200)
	recording := record.Start(t, engine.Options{Lock: true}, jvms.ready()...)
	jvms.send("")
	// With many threads, a sample finds about 16 and is 25% off. A profile has one or more, so 40 are 4% off at most.
	const wantedProfiles = 40
	for _, jvm := range jvms {
		recording.Until("enough samples", func() bool {
			profiles := slices.DeleteFunc(profilesOf(recording, jvm, model.Lock), func(profile model.Profile) bool {
				return len(record.Samples(profile.Samples).OfThreads("lock")) == 0
			})
			return len(profiles) >= wantedProfiles
		})
	}
	jvms.send("")
	jvms.await("truth monitor")
	finish(t, recording)
	jvms.each(t, func(t *testing.T, jvm subject) {
		all := recording.Samples(jvm.PID, model.Lock)
		check := func(thread, class, method string) {
			samples := ofClass(all.OfThreads(thread), class)
			near(t, jvm.Truth(thread), samples.Value(), 20, thread, samples)
			assert.Greater(t, samples.Percent(samples.With(method).Where(record.IsWhole)), 80.0, samples.Broken())
			assert.Empty(t, samples.With("java.lang.Thread.sleep"))
		}
		check("lock", "java.util.concurrent.locks.ReentrantLock$FairSync", "Waiters.passTurnstile")
		if jvm.JDK.Version >= 24 {
			check("monitor", "Waiters$Ledger", "Waiters.writeLedger")
		}
		assert.Empty(t, all.OfThreads("idle").Where(func(sample model.Sample) bool { return sample.Count == 0 }))
	})
}

func TestMetricsOfVirtualThreads(t *testing.T) {
	t.Parallel()
	const few, many, pinned, queued = 10, 5000, 2, 7
	jvms := waiters(t, "census", few, many)
	plain := jvmtest.Start(t, jvmtest.Default(t), jvmtest.Program{Main: "Notified"})
	busy := jvmtest.Start(t, jvmtest.Default(t), jvmtest.Program{Main: "Virtual", Args: []string{"thawed"}})
	busy.Consume(100 * time.Millisecond)
	recording := record.Start(t, engine.Options{Metrics: true}, append(jvms.ready(), plain, busy)...)
	latest := func(jvm *jvmtest.JVM, enough func(*model.Metrics) bool) (m *model.Metrics) {
		recording.Until("metrics", func() bool {
			reports := recording.Reports(jvm.PID)
			if len(reports) > 0 {
				m = reports[len(reports)-1].Metrics
			}
			return m != nil && enough(m)
		})
		return m
	}
	jvms.each(t, func(t *testing.T, jvm subject) {
		// The total lags by the time since the last sample.
		m := latest(jvm.JVM, func(m *model.Metrics) bool {
			return m.Virtual != nil && m.Virtual.Count != nil && m.Virtual.Queued != nil && m.Virtual.Mounted != nil && m.Virtual.Pinned > pinned*m.Time.Sub(m.Virtual.Since)*8/10
		})
		assert.LessOrEqual(t, m.Virtual.Pinned, pinned*time.Since(m.Virtual.Since))
		assert.Contains(t, []int64{few, many}, *m.Virtual.Count-pinned-queued)
		assert.Equal(t, new(int64(pinned)), m.Virtual.Mounted)
		assert.Equal(t, new(int64(queued)), m.Virtual.Queued)
	})
	running := latest(busy, func(m *model.Metrics) bool {
		return m.Virtual != nil && m.Virtual.Count != nil && m.Virtual.Queued != nil && m.Virtual.Mounted != nil && m.Time.Sub(m.Virtual.Since) > time.Second
	}).Virtual
	require.Equal(t, &model.VirtualThreads{Count: new(int64(1)), Mounted: new(int64(1)), Queued: new(int64(0)), Since: running.Since}, running)
	assert.Nil(t, latest(plain, func(*model.Metrics) bool { return true }).Virtual)
}

func TestModernContend(t *testing.T) {
	if !*full {
		t.Skip("`make accuracy` runs this")
	}
	// The program counts from its start.
	name := fmt.Sprint("contend-", os.Getpid())
	recording := record.Start(t, engine.Options{Lock: true, Filter: discovery.Filter{Include: []discovery.Matcher{{ServiceName: regexp.MustCompile(name)}}}})
	var jvms subjects
	for _, jdk := range jvmtest.Since(t, 21) {
		jvms = append(jvms, launch(t, jdk, jvmtest.Modern(t, []string{"contend", "20"}, "-Dotel.service.name="+name)))
	}
	jvms.await("truth waited_ms")
	recording.Stop()
	jvms.each(t, func(t *testing.T, jvm subject) {
		samples := recording.Samples(jvm.PID, model.Lock).With("Modern.contend")
		near(t, jvm.Truth("waited_ms")*int64(time.Millisecond), samples.Value(), 20, "the wait", samples)
	})
}
