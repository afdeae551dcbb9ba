package hotspotreceiver

import (
	"context"
	"reflect"
	"slices"
	"sync"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/xconsumer"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/pprofile"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/pipeline"
	"go.opentelemetry.io/collector/pipeline/xpipeline"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/receiver/receiverhelper"
	"go.opentelemetry.io/collector/receiver/xreceiver"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/receiver/hotspotreceiver/internal/metadata"
	"github.com/jvmtap/jvmtap/receiver/hotspotreceiver/internal/otlp"
)

func platformFactory() receiver.Factory {
	return newFactory(func(options engine.Options, sink func([]model.Report)) (runningEngine, error) {
		return engine.Start(options, sink)
	})
}

type runningEngine interface {
	Stats() engine.Stats
	Flush()
	Close() error
}

type startEngine func(engine.Options, func([]model.Report)) (runningEngine, error)

// factory gives all pipelines that name one component the same receiver.
type factory struct {
	start     startEngine
	mu        sync.Mutex
	receivers []*sharedReceiver
}

func newFactory(start startEngine) xreceiver.Factory {
	f := &factory{start: start}
	return xreceiver.NewFactory(metadata.Type, createDefaultConfig,
		xreceiver.WithProfiles(f.createProfiles, metadata.ProfilesStability),
		xreceiver.WithTraces(f.createTraces, metadata.TracesStability),
		xreceiver.WithMetrics(f.createMetrics, metadata.MetricsStability),
		xreceiver.WithLogs(f.createLogs, metadata.LogsStability))
}

func (f *factory) createProfiles(_ context.Context, settings receiver.Settings, config component.Config, next xconsumer.Profiles) (xreceiver.Profiles, error) {
	out := newOutlet(xpipeline.SignalProfiles, (*otlp.Converter).Profiles, pprofile.Profiles.SampleCount, next.ConsumeProfiles,
		operation{(*receiverhelper.ObsReport).StartProfilesOp, (*receiverhelper.ObsReport).EndProfilesOp})
	out.gap = config.(*Config).ProfileBatchGap
	return f.join(settings, config, out), nil
}

func (f *factory) createTraces(_ context.Context, settings receiver.Settings, config component.Config, next consumer.Traces) (receiver.Traces, error) {
	return f.join(settings, config, newOutlet(pipeline.SignalTraces, (*otlp.Converter).Traces, ptrace.Traces.SpanCount, next.ConsumeTraces,
		operation{(*receiverhelper.ObsReport).StartTracesOp, (*receiverhelper.ObsReport).EndTracesOp})), nil
}

func (f *factory) createMetrics(_ context.Context, settings receiver.Settings, config component.Config, next consumer.Metrics) (receiver.Metrics, error) {
	return f.join(settings, config, newOutlet(pipeline.SignalMetrics, (*otlp.Converter).Metrics, pmetric.Metrics.DataPointCount, next.ConsumeMetrics,
		operation{(*receiverhelper.ObsReport).StartMetricsOp, (*receiverhelper.ObsReport).EndMetricsOp})), nil
}

func (f *factory) createLogs(_ context.Context, settings receiver.Settings, config component.Config, next consumer.Logs) (receiver.Logs, error) {
	return f.join(settings, config, newOutlet(pipeline.SignalLogs, (*otlp.Converter).Logs, plog.Logs.LogRecordCount, next.ConsumeLogs,
		operation{(*receiverhelper.ObsReport).StartLogsOp, (*receiverhelper.ObsReport).EndLogsOp})), nil
}

func (f *factory) join(settings receiver.Settings, config component.Config, out *outlet) *signalReceiver {
	r := f.receiverFor(settings, config.(*Config))
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unstarted++
	return &signalReceiver{shared: r, outlet: out}
}

// receiverFor returns the receiver that the component's other signals already use, or a new one. Signals that are built
// together share one config. A partial reload passes an equal config, and so does a dry run, whose receiver never
// starts and must not be reused.
func (f *factory) receiverFor(settings receiver.Settings, config *Config) *sharedReceiver {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, r := range f.receivers {
		if r.settings.ID == settings.ID && (r.config == config || r.running() && reflect.DeepEqual(r.config, config)) {
			return r
		}
	}
	r := &sharedReceiver{config: config, settings: settings, startEngine: f.start}
	r.forget = func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.receivers = slices.DeleteFunc(f.receivers, func(other *sharedReceiver) bool { return other == r })
	}
	f.receivers = append(f.receivers, r)
	return r
}
