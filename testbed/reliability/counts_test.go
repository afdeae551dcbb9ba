package reliability_test

import (
	"math"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/cilium/ebpf"
	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

// These tests keep cost from creeping back. Each limit is a little above today's count, so raise it only for a signal that is worth it.

// shippedOptions are those of deploy/config.yaml, but for a shorter interval and no budget.
func shippedOptions() engine.Options {
	options := record.Shipped()
	options.Interval, options.ProbeBudget = 100*time.Millisecond, 0
	return options
}

var mapID = regexp.MustCompile(`map_id:\s+(\d+)`)

// probeHits adds up the kernel's counters of this process's probes.
func probeHits(t *testing.T) (total float64) {
	paths, err := filepath.Glob("/proc/self/fdinfo/*")
	require.NoError(t, err)
	seen := map[string]bool{}
	for _, path := range paths {
		text, _ := os.ReadFile(path) // It may have been closed since.
		if match := mapID.FindStringSubmatch(string(text)); match != nil && !seen[match[1]] {
			id, err := strconv.Atoi(match[1])
			require.NoError(t, err)
			total, seen[match[1]] = total+hitsIn(t, ebpf.MapID(id)), true
		}
	}
	return total
}

func hitsIn(t *testing.T, id ebpf.MapID) (total float64) {
	counters, err := ebpf.NewMapFromID(id)
	if err != nil {
		return 0 // It has been closed since.
	}
	defer counters.Close()
	info, err := counters.Info()
	require.NoError(t, err)
	if info.Name != "probe_hits" {
		return 0
	}
	for probe := range counters.MaxEntries() {
		var hits uint64
		require.NoError(t, counters.Lookup(probe, &hits))
		total += float64(hits)
	}
	return total
}

func TestTheDefaultsHaveFewProbeHits(t *testing.T) {
	// Without a JIT, and with fixed TLABs, the same work always has the same hits.
	jvm := jvmtest.Start(t, jvmtest.Default(t), jvmtest.Obey("-Xint", "-XX:+UseSerialGC", "-Xms256m", "-Xmx256m", "-Xmn128m", "-XX:-ResizeTLAB", "-XX:TLABSize=256k"))
	record.Start(t, shippedOptions(), jvm)
	// The first time loads classes, and the JVM has safepoints of its own now and then.
	hitsOf := func(command string, n int) float64 {
		least := math.Inf(1)
		for range 4 {
			before := probeHits(t)
			jvm.Do(command, n)
			least = min(least, probeHits(t)-before)
		}
		t.Log(command, n, "has", least, "hits")
		return least
	}
	const megabytes, tlabs = 16, 64
	assert.InDelta(t, tlabs, hitsOf("allocate", megabytes), 4, "one for each TLAB")
	assert.InDelta(t, 13, hitsOf("collect", 1), 4, "for a pause, its operation and its collection")
	jvm.Do("handoff", 0)
	assert.Zero(t, hitsOf("alpha", 50), "for thousands of parks")
}

func TestMostSwitchesTakeTheShortWay(t *testing.T) {
	jvm := jvmtest.Start(t, jvmtest.Default(t), jvmtest.Obey())
	r := record.Start(t, shippedOptions(), jvm)
	jvm.Do("handoff", 0)
	read := func() (all, measured int64) {
		threads, err := procfs.AllThreads(jvm.PID)
		require.NoError(t, err)
		for _, thread := range threads {
			status, _ := thread.NewStatus() // A compiler's thread may have ended.
			all += int64(status.TotalCtxtSwitches())
		}
		return all, r.Engine.Stats().MeasuredSwitches
	}
	all, measured := read()
	// Each 5 ms of waiting take the long way, so a stretch in which the threads are starved has more.
	r.Until("10,000 switches of which under a tenth are measured", func() bool {
		allNow, measuredNow := read()
		if allNow-all < 10_000 {
			return false
		}
		share := float64(measuredNow-measured) / float64(allNow-all)
		all, measured = allNow, measuredNow
		t.Logf("%.1f%% were measured", 100*share)
		return share > 0 && share < 0.1
	})
}

func TestPausesDoNotWakeTheCollector(t *testing.T) {
	const rounds = 6
	jvm := jvmtest.Start(t, jvmtest.Default(t), jvmtest.Obey("-Xint", "-XX:+UseSerialGC", "-Xmn8m"))
	r := record.Start(t, engine.Options{
		Spans: true, Events: map[model.EventName]model.EventOptions{model.GC: {}, model.Safepoint: {}, model.VMOperation: {}},
	}, jvm)
	before := r.Engine.Stats().Wakeups
	for range rounds {
		collections := tally(r.Reports(jvm.PID))["jvm.gc"]
		jvm.Do("allocate", 8)
		r.Until("the collection's span", func() bool { return tally(r.Reports(jvm.PID))["jvm.gc"] > collections })
	}
	assert.Less(t, r.Engine.Stats().Wakeups-before, int64(rounds/2))
}

// counted is what the collector did in some intervals.
type counted struct{ intervals, samples, reads, allocations float64 }

func countOver(t *testing.T, r *record.Recording, jvm *jvmtest.JVM, work func()) counted {
	self, err := procfs.Self()
	require.NoError(t, err)
	read := func() counted {
		reports := len(r.Reports(jvm.PID))
		r.Until("an interval's end", func() bool { return len(r.Reports(jvm.PID)) > reports })
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		io, err := self.IO()
		require.NoError(t, err)
		return counted{float64(len(r.Reports(jvm.PID))), float64(r.Engine.Stats().Samples[model.CPU]), float64(io.SyscR), float64(memory.Mallocs)}
	}
	before := read()
	work()
	after := read()
	return counted{after.intervals - before.intervals, after.samples - before.samples, after.reads - before.reads, after.allocations - before.allocations}
}

func TestTheDefaultsReadAndAllocateLittle(t *testing.T) {
	const readsPerSample, allocationsPerSample = 0.1, 3
	options := shippedOptions()
	options.CPUFrequency = 999
	jvm := jvmtest.Start(t, jvmtest.Default(t), jvmtest.Obey("-Xint", "-XX:+UseSerialGC"))
	r := record.Start(t, options, jvm)
	for _, c := range []struct {
		name                                                   string
		work                                                   func()
		leastSamples, readsPerInterval, allocationsPerInterval float64
	}{
		{"idle", func() {}, 0, 95, 550},
		{"busy", func() { jvm.Do("alpha", 200) }, 50, 170, 800},
	} {
		// The first stretches name new frames, and any may have work that is done only now and then. So one must keep to the limits.
		within := false
		for try := 0; try < 50 && !within; try++ {
			n := countOver(t, r, jvm, c.work)
			t.Logf("%s: %+v", c.name, n)
			within = n.samples >= c.leastSamples && n.reads > 0 && n.reads <= c.readsPerInterval*n.intervals+readsPerSample*n.samples &&
				n.allocations <= c.allocationsPerInterval*n.intervals+allocationsPerSample*n.samples
		}
		assert.True(t, within, c.name)
	}
}
