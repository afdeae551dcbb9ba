//go:build linux && amd64

package hotspotreceiver

import (
	"context"
	"errors"
	"io"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap/confmaptest"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/consumer/xconsumer"
	"go.opentelemetry.io/collector/pdata/pprofile"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/receiver/xreceiver"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/receiver/hotspotreceiver/internal/metadatatest"
)

var interval = []model.Report{{
	Resource: model.Resource{PID: 1, ServiceName: "shop"},
	Profiles: []model.Profile{{Type: model.CPU, Samples: []model.Sample{{Count: 1, Value: 1}}}},
	Spans:    []model.Span{{Name: "jvm.gc"}},
	Logs:     []model.Log{{Name: "jvm.start"}},
	Metrics:  &model.Metrics{},
}}

// fakeEngine reports only when told to, and when flushed or closed.
type fakeEngine struct {
	options engine.Options
	sink    func([]model.Report)
	closed  bool
}

func (e *fakeEngine) Flush() { e.sink(interval) }

func (e *fakeEngine) Close() error {
	e.closed = true
	e.sink(interval)
	return nil
}

func (*fakeEngine) Stats() engine.Stats {
	return engine.Stats{
		JVMs: 1, Unreadable: 2, Samples: map[model.ProfileType]int64{model.CPU: 3}, UnwindFailures: map[string]int64{"truncated": 4},
		Dropped: map[string]int64{"ring": 5}, ShedProbes: map[string]int64{"park": 6},
	}
}

type rig struct {
	factory   xreceiver.Factory
	config    component.Config
	settings  receiver.Settings
	telemetry *componenttest.Telemetry
	logs      *observer.ObservedLogs
	engines   []*fakeEngine
	// failure is read by the timer that tries an engine again.
	failure atomic.Pointer[error]
}

func newRig(t *testing.T) *rig {
	r := &rig{config: createDefaultConfig(), telemetry: componenttest.NewTelemetry()}
	t.Cleanup(func() { require.NoError(t, r.telemetry.Shutdown(context.Background())) })
	r.settings = metadatatest.NewSettings(r.telemetry)
	core, logs := observer.New(zap.WarnLevel)
	r.settings.Logger, r.logs = zap.New(core), logs
	r.factory = newFactory(func(options engine.Options, sink func([]model.Report)) (runningEngine, error) {
		r.engines = append(r.engines, &fakeEngine{options: options, sink: sink})
		if failure := r.failure.Load(); failure != nil {
			return r.engines[len(r.engines)-1], *failure
		}
		return r.engines[len(r.engines)-1], nil
	})
	return r
}

func (r *rig) traces(t *testing.T, next consumer.Traces) component.Component {
	c, err := r.factory.CreateTraces(t.Context(), r.settings, r.config, next)
	require.NoError(t, err)
	return c
}

func (r *rig) logsTo(t *testing.T, next consumer.Logs) component.Component {
	c, err := r.factory.CreateLogs(t.Context(), r.settings, r.config, next)
	require.NoError(t, err)
	return c
}

func start(t *testing.T, components ...component.Component) {
	for _, c := range components {
		require.NoError(t, c.Start(t.Context(), componenttest.NewNopHost()))
	}
}

func (r *rig) value(t *testing.T, name string) int64 { return r.metric(t, "otelcol_hotspot_"+name) }

func (r *rig) metric(t *testing.T, name string) int64 {
	m, err := r.telemetry.GetMetric(name)
	require.NoError(t, err)
	if gauge, ok := m.Data.(metricdata.Gauge[int64]); ok {
		return gauge.DataPoints[0].Value
	}
	return m.Data.(metricdata.Sum[int64]).DataPoints[0].Value
}

func TestOneEngineServesAllPipelines(t *testing.T) { synctest.Test(t, oneEngineServesAllPipelines) }

func oneEngineServesAllPipelines(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	profiles, traces, metrics, logs := new(consumertest.ProfilesSink), new(consumertest.TracesSink), new(consumertest.MetricsSink), new(consumertest.LogsSink)
	p, profilesErr := r.factory.CreateProfiles(ctx, r.settings, r.config, profiles)
	m, metricsErr := r.factory.CreateMetrics(ctx, r.settings, r.config, metrics)
	l, logsErr := r.factory.CreateLogs(ctx, r.settings, r.config, logs)
	require.NoError(t, errors.Join(profilesErr, metricsErr, logsErr))
	components := []component.Component{p, m, l, r.traces(t, traces)}
	for _, c := range components {
		require.Empty(t, r.engines, "not every pipeline runs yet")
		require.NoError(t, c.Start(ctx, componenttest.NewNopHost()))
	}
	require.Len(t, r.engines, 1)
	for i, name := range []string{"jvms", "unreadable_jvms", "samples", "unwind_failures", "dropped", "shed_probes"} {
		assert.EqualValues(t, i+1, r.value(t, name), name)
	}
	r.engines[0].sink(interval)
	// Each has its last interval when its Shutdown returns.
	counts := []func() int{profiles.SampleCount, metrics.DataPointCount, logs.LogRecordCount, traces.SpanCount}
	for i, items := range []string{"profile_samples", "metric_points", "log_records", "spans"} {
		require.NoError(t, components[i].Shutdown(ctx))
		assert.Equal(t, 2, counts[i](), items)
		assert.EqualValues(t, 2, r.metric(t, "otelcol_receiver_accepted_"+items))
	}

	again := r.traces(t, traces)
	require.NoError(t, again.Start(ctx, componenttest.NewNopHost()))
	require.NoError(t, again.Shutdown(ctx))
	require.Len(t, r.engines, 2)
	assert.Zero(t, r.engines[1].options.CPUFrequency)
}

// The file exporter stops for all of its signals with the first.
func TestStopLosesNothingToASharedExporter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, taken := newRig(t), new(consumertest.TracesSink)
		var stopped atomic.Bool
		shared, err := consumer.NewTraces(func(ctx context.Context, traces ptrace.Traces) error {
			if stopped.Load() {
				return io.ErrClosedPipe
			}
			return taken.ConsumeTraces(ctx, traces)
		})
		require.NoError(t, err)
		logs, traces := r.logsTo(t, consumertest.NewNop()), r.traces(t, shared)
		start(t, logs, traces)
		require.NoError(t, logs.Shutdown(t.Context()))
		stopped.Store(true)
		require.NoError(t, traces.Shutdown(t.Context()))
		assert.Equal(t, 1, taken.SpanCount())
		assert.Empty(t, r.logs.All())
		assert.True(t, r.engines[0].closed)
	})
}

// Pyroscope's limit is a token bucket, and it drops what does not fit.
func TestGrafanaExampleKeepsToPyroscopesRate(t *testing.T) {
	example, err := confmaptest.LoadConf("../../examples/grafana.yaml")
	require.NoError(t, err)
	section, err := example.Sub("receivers::hotspot")
	require.NoError(t, err)
	assert.Equal(t, false, example.Get("exporters::otlp_grpc/pyroscope::sending_queue::enabled"), "a queue would close the gaps")
	synctest.Test(t, func(t *testing.T) {
		const burst, bytesPerSecond, largestBatch = 2 << 20, 4_000_000, 1_900_000
		r := newRig(t)
		require.NoError(t, section.Unmarshal(r.config))
		tokens, last, batches := float64(burst), time.Now(), 0
		pyroscope, err := xconsumer.NewProfiles(func(context.Context, pprofile.Profiles) error {
			tokens, last = min(burst, tokens+bytesPerSecond*time.Since(last).Seconds())-largestBatch, time.Now()
			batches++
			assert.Positive(t, tokens)
			return nil
		})
		require.NoError(t, err)
		c, err := r.factory.CreateProfiles(t.Context(), r.settings, r.config, pyroscope)
		require.NoError(t, err)
		start(t, c)
		large := model.Report{Resource: interval[0].Resource, Profiles: []model.Profile{{Type: model.CPU, Samples: []model.Sample{{Count: 700_000}}}}}
		r.engines[0].sink([]model.Report{large})
		require.NoError(t, c.Shutdown(t.Context()))
		assert.Greater(t, batches, 5)
		assert.Empty(t, r.logs.All())
	})
}

func TestEngineThatCannotStart(t *testing.T) {
	r := newRig(t)
	r.failure.Store(new(errors.New("run as root")))
	c := r.traces(t, consumertest.NewNop())
	require.ErrorIs(t, c.Start(t.Context(), componenttest.NewNopHost()), *r.failure.Load())
	require.NoError(t, c.Shutdown(t.Context()))
}

func TestRefusalsAreCountedAndLoggedOnce(t *testing.T) {
	r := newRig(t)
	c := r.traces(t, consumertest.NewErr(errors.New("queue is full")))
	require.NoError(t, c.Start(t.Context(), componenttest.NewNopHost()))
	r.engines[0].sink(interval)
	r.engines[0].sink(interval)
	require.NoError(t, c.Shutdown(t.Context()))
	assert.EqualValues(t, 3, r.value(t, "refused"))
	assert.EqualValues(t, 3, r.metric(t, "otelcol_receiver_refused_spans"))
	assert.Equal(t, 1, r.logs.Len())
}

func TestALastingLossIsLoggedAgainWithItsTotal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		c := r.traces(t, consumertest.NewErr(errors.New("queue is full")))
		start(t, c)
		for range 3 {
			r.engines[0].sink(interval)
			time.Sleep(lossReminder * 2 / 3)
		}
		entries := r.logs.TakeAll()
		require.NoError(t, c.Shutdown(t.Context()))
		require.Len(t, entries, 2)
		assert.EqualValues(t, 3, entries[1].ContextMap()["items_lost_so_far"])
	})
}

func TestWhatMemoryLimiterRefusesIsOfferedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, taken := newRig(t), new(consumertest.TracesSink)
		var short atomic.Bool
		limiter, err := consumer.NewTraces(func(ctx context.Context, traces ptrace.Traces) error {
			if short.Load() {
				return errors.New("data refused due to high memory usage")
			}
			return taken.ConsumeTraces(ctx, traces)
		})
		require.NoError(t, err)
		c := r.traces(t, limiter)
		start(t, c)
		shortOfMemoryFor := func(intervals int) {
			short.Store(true)
			for range intervals {
				r.engines[0].sink(interval)
				time.Sleep(10 * time.Second)
			}
			short.Store(false)
			time.Sleep(time.Second)
		}
		shortOfMemoryFor(maxQueuedIntervals)
		assert.Equal(t, maxQueuedIntervals, taken.SpanCount())
		assert.Zero(t, r.logs.Len())
		shortOfMemoryFor(maxQueuedIntervals + 3)
		assert.Equal(t, 2*maxQueuedIntervals, taken.SpanCount())
		assert.EqualValues(t, 3, r.value(t, "refused"))

		short.Store(true)
		stopping := time.Now()
		require.NoError(t, c.Shutdown(t.Context()))
		assert.Less(t, time.Since(stopping), time.Second, "a shutdown does not wait for memory")
	})
}

func TestStuckPipelineHoldsUpNothing(t *testing.T) {
	r, entered, release := newRig(t), make(chan struct{}), make(chan struct{})
	defer close(release)
	stuck, err := consumer.NewTraces(func(context.Context, ptrace.Traces) error {
		close(entered)
		<-release
		return nil
	})
	require.NoError(t, err)
	logs := new(consumertest.LogsSink)
	l, traces := r.logsTo(t, logs), r.traces(t, stuck)
	start(t, traces, l)
	for i := range 1 + maxQueuedIntervals + 3 {
		r.engines[0].sink(interval)
		<-entered
		require.Eventually(t, func() bool { return logs.LogRecordCount() == i+1 }, time.Minute, time.Millisecond)
	}
	assert.EqualValues(t, 3, r.value(t, "refused"))
	assert.EqualValues(t, 3, r.metric(t, "otelcol_receiver_refused_spans"))
	assert.Equal(t, 1, r.logs.Len())
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	require.NoError(t, traces.Shutdown(ctx))
	require.NoError(t, l.Shutdown(t.Context()))
}
