package reliability_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cilium/ebpf"
	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/receiver/receivertest"
	"go.opentelemetry.io/collector/receiver/xreceiver"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
	"golang.org/x/sys/unix"

	"github.com/jvmtap/jvmtap/receiver/hotspotreceiver"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

// collector is the receiver with everything on, in front of one consumer for all four signals.
type collector struct {
	t         *testing.T
	telemetry *componenttest.Telemetry
	log       *observer.ObservedLogs
}

func startCollector(t *testing.T, next consumertest.Consumer, interval time.Duration) collector {
	jvmtest.RequireRoot(t)
	events := map[string]any{}
	for _, event := range allEvents {
		events[string(event)] = map[string]any{"enabled": true}
	}
	factory, ctx := hotspotreceiver.NewFactory().(xreceiver.Factory), t.Context()
	config := factory.CreateDefaultConfig().(*hotspotreceiver.Config)
	require.NoError(t, confmap.NewFromStringMap(map[string]any{"events": events}).Unmarshal(config))
	config.Include, config.CollectionInterval = []hotspotreceiver.MatchConfig{{Main: "^(Obey|Turmoil)$"}}, interval
	// A probe that came and went would move the counts.
	config.ProbeBudget = 0
	config.Profiles.CPU.Frequency, config.Profiles.Wall.Enabled = 99, true
	config.Profiles.Heap = hotspotreceiver.HeapProfileConfig{Enabled: true, Interval: 10 * time.Second}

	core, log := observer.New(zap.InfoLevel)
	c := collector{t, componenttest.NewTelemetry(), log}
	settings := receivertest.NewNopSettings(factory.Type())
	settings.TelemetrySettings = c.telemetry.NewTelemetrySettings()
	settings.Logger = zap.New(core)
	profiles, profilesErr := factory.CreateProfiles(ctx, settings, config, next)
	metrics, metricsErr := factory.CreateMetrics(ctx, settings, config, next)
	traces, tracesErr := factory.CreateTraces(ctx, settings, config, next)
	logs, logsErr := factory.CreateLogs(ctx, settings, config, next)
	require.NoError(t, errors.Join(profilesErr, metricsErr, tracesErr, logsErr))
	for _, signal := range []component.Component{profiles, metrics, traces, logs} {
		require.NoError(t, signal.Start(ctx, componenttest.NewNopHost()))
		t.Cleanup(func() { assert.NoError(t, signal.Shutdown(context.Background())) })
	}
	return c
}

// figure adds up one of the receiver's own metrics, which must exist.
func (c collector) figure(name string) (total int64) {
	c.t.Helper()
	var points []metricdata.DataPoint[int64]
	m, err := c.telemetry.GetMetric("otelcol_hotspot_" + name)
	require.NoError(c.t, err)
	switch data := m.Data.(type) {
	case metricdata.Sum[int64]:
		points = data.DataPoints
	case metricdata.Gauge[int64]:
		points = data.DataPoints
	}
	require.NotEmpty(c.t, points, name)
	for _, point := range points {
		total += point.Value
	}
	return total
}

func (c collector) awaitJVMs(count int64) {
	c.t.Helper()
	jvmtest.Until(c.t, fmt.Sprint(count, " JVMs"), func() bool { return c.figure("jvms") == count })
	for _, entry := range c.log.TakeAll() {
		assert.True(c.t, entry.Level < zap.ErrorLevel && entry.Message != "A JVM cannot be observed", "%v", entry)
	}
}

// passThrough has some JVMs start, work and end, by exit and by kill -9 in turn.
func (c collector) passThrough(count int, staying int64) {
	c.t.Run("brief", func(t *testing.T) {
		var jvms []*jvmtest.JVM
		for range count {
			jvms = append(jvms, jvmtest.Launch(t, jvmtest.Default(t), jvmtest.Obey("-XX:TieredStopAtLevel=1")))
		}
		c.awaitJVMs(staying + int64(count))
		for i, jvm := range jvms {
			jvm.Do("alpha", 20)
			jvm.Do("collect", 1)
			if i%2 == 0 {
				jvm.Kill()
			} else {
				jvm.Send("last exit 0")
			}
		}
		c.awaitJVMs(staying)
	})
}

// holdings is what this process holds.
type holdings struct {
	heap, resident          int64
	descriptors, goroutines int
	mapEntries              map[string]int
}

func measure(t *testing.T) holdings {
	h := holdings{heap: liveHeap(), goroutines: runtime.NumGoroutine(), mapEntries: map[string]int{}}
	debug.FreeOSMemory()
	self, err := procfs.Self()
	require.NoError(t, err)
	stat, err := self.Stat()
	require.NoError(t, err)
	h.resident = int64(stat.ResidentMemory())
	entries, err := os.ReadDir("/proc/self/fd")
	require.NoError(t, err)
	h.descriptors = len(entries)
	for _, entry := range entries {
		if target, _ := os.Readlink("/proc/self/fd/" + entry.Name()); strings.Contains(target, "bpf-map") {
			fd, _ := strconv.Atoi(entry.Name())
			h.countEntries(fd)
		}
	}
	require.Contains(t, h.mapEntries, "sites")
	return h
}

// countEntries passes over a descriptor that was closed meanwhile, and a map whose size is fixed.
func (h holdings) countEntries(fd int) {
	duplicate, err := unix.Dup(fd)
	if err != nil {
		return
	}
	m, err := ebpf.NewMapFromFD(duplicate)
	if err != nil {
		return
	}
	defer m.Close()
	info, err := m.Info()
	if err != nil || m.Type() != ebpf.Hash && m.Type() != ebpf.LRUHash && m.Type() != ebpf.ArrayOfMaps {
		return
	}
	count := 0
	for key, _ := m.NextKeyBytes(nil); key != nil; key, _ = m.NextKeyBytes(key) {
		if value, _ := m.LookupBytes(key); value != nil {
			count++
		}
	}
	h.mapEntries[info.Name] = count
}

// exceeds says what has grown by more than a slack.
func (h holdings) exceeds(baseline holdings, bytes int64, entries int) (grown []string) {
	check := func(what string, now, before, slack int64) {
		if now > before+slack {
			grown = append(grown, fmt.Sprintf("%s from %d to %d", what, before, now))
		}
	}
	check("heap", h.heap, baseline.heap, bytes)
	check("resident memory", h.resident, baseline.resident, 2*bytes+16*mib)
	check("descriptors", int64(h.descriptors), int64(baseline.descriptors), 0)
	check("goroutines", int64(h.goroutines), int64(baseline.goroutines), 0)
	for name, count := range h.mapEntries {
		check("entries of "+name, int64(count), int64(baseline.mapEntries[name]), int64(entries))
	}
	return grown
}

// settle waits for what exited JVMs left to be freed.
func settle(t *testing.T, baseline holdings, bytes int64, entries int) (now holdings) {
	t.Helper()
	for deadline := time.Now().Add(jvmtest.Patience); ; time.Sleep(200 * time.Millisecond) {
		now = measure(t)
		grown := now.exceeds(baseline, bytes, entries)
		if len(grown) == 0 {
			return now
		}
		require.True(t, time.Now().Before(deadline), "grown: %q", grown)
	}
}

func TestBriefJVMsLeaveNothingWhileTheExporterRefuses(t *testing.T) {
	const together = 4
	c := startCollector(t, consumertest.NewErr(errors.New("the back end is down")), 200*time.Millisecond)
	// The first JVMs load what stays, such as the kernel's symbols.
	empty := measure(t)
	c.passThrough(together, 0)
	baseline := settle(t, empty, 32*mib, 0)
	refused := c.figure("refused")
	for range sized(16, 500) / together {
		c.passThrough(together, 0)
	}
	// A JVM that was kept would hold 400 KiB or more.
	end := settle(t, baseline, sized[int64](2, 4)*mib, 0)
	t.Logf("from %+v to %+v", baseline, end)
	assert.Positive(t, c.figure("samples"))
	assert.Greater(t, c.figure("refused"), refused)
	assert.Zero(t, c.figure("unreadable_jvms"))
}

func TestSoak(t *testing.T) {
	if !*full {
		t.Skip("it runs with -full")
	}
	jvms := []*jvmtest.JVM{jvmtest.Start(t, jvmtest.Default(t), turmoil()), jvmtest.Start(t, jvmtest.System(t), turmoil())}
	c := startCollector(t, consumertest.NewNop(), time.Second)
	c.awaitJVMs(2)
	run := func(length time.Duration) {
		samples := c.figure("samples")
		for end := time.Now().Add(length); time.Now().Before(end); {
			c.passThrough(1, 2)
			time.Sleep(3 * time.Second)
		}
		require.Greater(t, c.figure("samples"), samples)
	}
	run(*soak / 3)
	baseline := measure(t)
	t.Logf("after a third: %+v", baseline)
	for range 4 {
		run(*soak / 6)
		// The caches of names rise and fall over minutes, and the counts differ from one interval to the next.
		t.Logf("%+v", settle(t, baseline, 16*mib, 200))
	}
	for _, jvm := range jvms {
		assert.False(t, jvm.Exited(), "%s", jvm.JDK)
	}
}
