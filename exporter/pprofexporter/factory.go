package pprofexporter

import (
	"context"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/exporter/exporterhelper"
	"go.opentelemetry.io/collector/exporter/exporterhelper/xexporterhelper"
	"go.opentelemetry.io/collector/exporter/xexporter"
	"go.uber.org/zap"

	"github.com/jvmtap/jvmtap/exporter/pprofexporter/internal/metadata"
	"github.com/jvmtap/jvmtap/internal/format/otlp/decode"
)

// NewFactory returns the factory of the pprof exporter. It is an xexporter.Factory.
func NewFactory() exporter.Factory {
	f := &factory{folders: map[*Config]*folder{}}
	return xexporter.NewFactory(metadata.Type, createDefaultConfig,
		xexporter.WithProfiles(f.createProfiles, metadata.ProfilesStability),
		xexporter.WithTraces(f.createTraces, metadata.TracesStability),
		xexporter.WithMetrics(f.createMetrics, metadata.MetricsStability),
		xexporter.WithLogs(f.createLogs, metadata.LogsStability))
}

const (
	defaultRetention = 24 * time.Hour
	defaultMaxSize   = 5 << 30
)

func createDefaultConfig() component.Config {
	return &Config{Directory: "./profiles", Retention: defaultRetention, MaxSize: defaultMaxSize}
}

// factory lets the signals of one exporter share one folder and one viewer.
type factory struct {
	mu      sync.Mutex
	folders map[*Config]*folder
}

// fileExporter is one signal's use of a folder, which it has from its start to its shutdown.
type fileExporter struct {
	factory *factory
	config  *Config
	logger  *zap.Logger
	folder  *folder
	stopped bool
}

func (f *factory) newExporter(settings exporter.Settings, config component.Config) (*fileExporter, []exporterhelper.Option) {
	e := &fileExporter{factory: f, config: config.(*Config), logger: settings.Logger}
	return e, []exporterhelper.Option{
		exporterhelper.WithStart(e.start), exporterhelper.WithShutdown(e.shutdown),
		exporterhelper.WithCapabilities(consumer.Capabilities{MutatesData: false}),
	}
}

func (e *fileExporter) start(context.Context, component.Host) (err error) {
	e.factory.mu.Lock()
	defer e.factory.mu.Unlock()
	e.folder = e.factory.folders[e.config]
	if e.folder == nil {
		e.folder, err = openFolder(e.config, e.logger)
		if err != nil {
			return err
		}
		e.factory.folders[e.config] = e.folder
	}
	e.folder.users++
	return nil
}

func (e *fileExporter) shutdown(context.Context) error {
	e.factory.mu.Lock()
	defer e.factory.mu.Unlock()
	if e.folder == nil || e.stopped {
		return nil
	}
	e.stopped, e.folder.users = true, e.folder.users-1
	if e.folder.users > 0 {
		return nil
	}
	delete(e.factory.folders, e.config)
	return e.folder.close()
}

func (f *factory) createProfiles(ctx context.Context, settings exporter.Settings, config component.Config) (xexporter.Profiles, error) {
	e, options := f.newExporter(settings, config)
	return xexporterhelper.NewProfiles(ctx, settings, config, e.exportProfiles, options...)
}

func (f *factory) createTraces(ctx context.Context, settings exporter.Settings, config component.Config) (exporter.Traces, error) {
	e, options := f.newExporter(settings, config)
	return exporterhelper.NewTraces(ctx, settings, config, e.exportTraces, options...)
}

func (f *factory) createMetrics(ctx context.Context, settings exporter.Settings, config component.Config) (exporter.Metrics, error) {
	e, options := f.newExporter(settings, config)
	return exporterhelper.NewMetrics(ctx, settings, config, exportEvents(e, decode.Metrics), options...)
}

func (f *factory) createLogs(ctx context.Context, settings exporter.Settings, config component.Config) (exporter.Logs, error) {
	e, options := f.newExporter(settings, config)
	return exporterhelper.NewLogs(ctx, settings, config, exportEvents(e, decode.Logs), options...)
}
