package points

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/exporter/exportertest"

	"github.com/jvmtap/jvmtap/exporter/pprofexporter"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/query"
	"github.com/jvmtap/jvmtap/internal/store"
	"github.com/jvmtap/jvmtap/internal/store/index"
	"github.com/jvmtap/jvmtap/receiver/hotspotreceiver/internal/otlp"
)

var start = time.Date(2026, 1, 31, 14, 59, 45, 0, time.UTC)

func interval(n int64) model.Report {
	end, trace := start.Add(time.Duration(n)*10*time.Second), model.TraceID{byte(n)}
	return model.Report{
		End: end,
		Resource: model.Resource{
			ServiceName: "shop", PID: 7, InstanceID: "a", StartTime: start.Add(-time.Hour), RuntimeVersion: "21", AgentMetrics: model.StableAgentMetrics,
			Declared: []model.Attribute{model.Text("team", "a")},
		},
		Metrics: &model.Metrics{
			Time: end, Pools: []model.MemoryPool{{Name: "Old", Heap: true, Used: new(n << 20)}}, CPU: model.CPUUsage{Time: new(time.Duration(n) * time.Second)},
			Settings: &model.Settings{Collector: "G1", Debugger: true, Flags: map[string]int64{"MaxHeapSize": 1 << 30, "UseTLAB": 1}},
			Events: &model.EventTotals{
				Since: start, GC: []model.GCDurations{{Name: "G1", Buckets: [5]int64{0, 0, n}, Sum: time.Duration(n) * time.Second}},
				Counts: []model.EventCount{{Event: model.Safepoint, Count: n, Duration: time.Duration(n) * time.Second, Estimated: n > 2}},
			},
		},
		Logs: []model.Log{{Name: "jvm.out_of_memory", Time: end, Severity: model.Error, Message: "heap", Attributes: []model.Attribute{model.Int("thread.id", n)}}},
		Spans: []model.Span{
			{Name: model.SafepointSpan, Trace: trace, ID: model.SpanID{1}, Start: end.Add(-time.Second), End: end},
			{Name: model.GCSpan, Trace: trace, ID: model.SpanID{2}, Parent: model.SpanID{1}, Start: end.Add(-time.Second), End: end, Attributes: []model.Attribute{model.Int("bytes", n)}},
		},
	}
}

// export sends reports through the receiver's conversion to a pprof exporter.
func export(t *testing.T, reports []model.Report) *store.Catalog {
	factory, ctx := pprofexporter.NewFactory(), t.Context()
	config, settings := factory.CreateDefaultConfig().(*pprofexporter.Config), exportertest.NewNopSettings(factory.Type())
	config.Directory = t.TempDir()
	metrics, err := factory.CreateMetrics(ctx, settings, config)
	require.NoError(t, err)
	logs, err := factory.CreateLogs(ctx, settings, config)
	require.NoError(t, err)
	traces, err := factory.CreateTraces(ctx, settings, config)
	require.NoError(t, err)
	for _, signal := range []component.Component{metrics, logs, traces} {
		require.NoError(t, signal.Start(ctx, componenttest.NewNopHost()))
		defer func() { assert.NoError(t, signal.Shutdown(ctx)) }()
	}
	converter := otlp.NewConverter(otlp.DefaultConfig(), "")
	for batch := range converter.Metrics(reports) {
		require.NoError(t, metrics.ConsumeMetrics(ctx, batch))
	}
	for batch := range converter.Logs(reports) {
		require.NoError(t, logs.ConsumeLogs(ctx, batch))
	}
	for batch := range converter.Traces(reports) {
		require.NoError(t, traces.ConsumeTraces(ctx, batch))
	}
	catalog, err := store.NewCatalog(config.Directory)
	require.NoError(t, err)
	return catalog
}

type answers struct {
	series    map[string][]query.Series
	processes []query.Process
	logs      query.Logs
	pauses    []query.Pauses
}

func ask(t *testing.T, catalog *store.Catalog) answers {
	q := query.Query{Range: index.Range{From: index.At(start), To: index.At(start.Add(time.Minute))}}
	reader, err := query.Open(catalog, "shop", query.Checks, q.Range)
	require.NoError(t, err)
	a := answers{series: map[string][]query.Series{}}
	for _, name := range []string{"jvm.memory.used", "jvm.cpu.time", "jvm.safepoint.time", "jvm.gc.duration.count", "jvm.gc.duration.sum"} {
		a.series[name], err = reader.Series(t.Context(), q, name, "jvm.memory.pool.name", "jvm.gc.name")
		require.NoError(t, err)
		require.Len(t, a.series[name], 1, name)
	}
	a.processes, err = reader.Processes(t.Context(), q)
	require.NoError(t, err)
	a.logs, err = reader.Logs(t.Context(), q)
	require.NoError(t, err)
	a.pauses, err = reader.Pauses(t.Context(), q)
	require.NoError(t, err)
	return a
}

func TestTheCommandAndTheCollectorStoreTheSame(t *testing.T) {
	reports := []model.Report{interval(1), interval(2), interval(3)}
	var namer Namer
	var memory store.Memory
	for _, report := range reports {
		report.Readings = namer.Readings(report)
		require.NoError(t, memory.Add(report))
	}
	got := ask(t, memory.Catalog())
	assert.Equal(t, ask(t, export(t, reports)), got)
	assert.EqualValues(t, 3<<20, got.series["jvm.memory.used"][0].Last.Value)
	assert.EqualValues(t, 3, got.series["jvm.gc.duration.count"][0].Increase)
	assert.InDelta(t, 0.1, got.series["jvm.cpu.time"][0].Rate(), 1e-9)
	assert.Equal(t, *reports[0].Metrics.Settings, got.processes[0].Settings)
	assert.Equal(t, reports[2].Logs[0], got.logs.Records[2].Log)
	assert.Equal(t, 3*time.Second, got.pauses[0].Total)
}
