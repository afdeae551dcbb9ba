package hotspotreceiver

import (
	"context"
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
	"go.opentelemetry.io/collector/receiver/xreceiver"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/receiver/hotspotreceiver/internal/metadata"
	"github.com/jvmtap/jvmtap/receiver/hotspotreceiver/internal/otlp"
)

// NewFactory returns the factory of the hotspot receiver. It is an xreceiver.Factory.
func NewFactory() receiver.Factory {
	return newFactory(func(options engine.Options, sink func([]model.Report)) (runningEngine, error) {
		return engine.Start(options, sink)
	})
}

type runningEngine interface {
	Stats() engine.Stats
	Close() error
}

type startEngine func(engine.Options, func([]model.Report)) (runningEngine, error)

// factory gives all pipelines that name one component the same receiver.
type factory struct {
	start     startEngine
	mu        sync.Mutex
	receivers map[receiverKey]*sharedReceiver
}

// receiverKey includes the config, because a reload or a dry run builds the same id again.
type receiverKey struct {
	id     component.ID
	config *Config
}

func newFactory(start startEngine) xreceiver.Factory {
	f := &factory{start: start, receivers: map[receiverKey]*sharedReceiver{}}
	return xreceiver.NewFactory(metadata.Type, createDefaultConfig,
		xreceiver.WithProfiles(f.createProfiles, metadata.ProfilesStability),
		xreceiver.WithTraces(f.createTraces, metadata.TracesStability),
		xreceiver.WithMetrics(f.createMetrics, metadata.MetricsStability),
		xreceiver.WithLogs(f.createLogs, metadata.LogsStability))
}

func (f *factory) createProfiles(_ context.Context, settings receiver.Settings, config component.Config, next xconsumer.Profiles) (xreceiver.Profiles, error) {
	return f.join(settings, config, newOutlet(xpipeline.SignalProfiles, (*otlp.Converter).Profiles, pprofile.Profiles.SampleCount, next.ConsumeProfiles)), nil
}

func (f *factory) createTraces(_ context.Context, settings receiver.Settings, config component.Config, next consumer.Traces) (receiver.Traces, error) {
	return f.join(settings, config, newOutlet(pipeline.SignalTraces, (*otlp.Converter).Traces, ptrace.Traces.SpanCount, next.ConsumeTraces)), nil
}

func (f *factory) createMetrics(_ context.Context, settings receiver.Settings, config component.Config, next consumer.Metrics) (receiver.Metrics, error) {
	return f.join(settings, config, newOutlet(pipeline.SignalMetrics, (*otlp.Converter).Metrics, pmetric.Metrics.DataPointCount, next.ConsumeMetrics)), nil
}

func (f *factory) createLogs(_ context.Context, settings receiver.Settings, config component.Config, next consumer.Logs) (receiver.Logs, error) {
	return f.join(settings, config, newOutlet(pipeline.SignalLogs, (*otlp.Converter).Logs, plog.Logs.LogRecordCount, next.ConsumeLogs)), nil
}

func (f *factory) join(settings receiver.Settings, config component.Config, out *outlet) *sharedReceiver {
	f.mu.Lock()
	defer f.mu.Unlock()
	key := receiverKey{settings.ID, config.(*Config)}
	r, ok := f.receivers[key]
	if !ok {
		r = &sharedReceiver{config: key.config, settings: settings, startEngine: f.start, forget: func() {
			f.mu.Lock()
			defer f.mu.Unlock()
			delete(f.receivers, key)
		}}
		f.receivers[key] = r
	}
	r.outlets = append(r.outlets, out)
	return r
}
