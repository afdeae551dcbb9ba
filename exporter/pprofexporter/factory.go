package pprofexporter

import (
	"context"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/exporter/exporterhelper"
	"go.opentelemetry.io/collector/exporter/exporterhelper/xexporterhelper"
	"go.opentelemetry.io/collector/exporter/xexporter"

	"github.com/jvmtap/jvmtap/exporter/pprofexporter/internal/metadata"
)

// NewFactory returns the factory of the pprof exporter. It is an xexporter.Factory.
func NewFactory() exporter.Factory {
	return xexporter.NewFactory(metadata.Type, createDefaultConfig,
		xexporter.WithProfiles(createProfiles, metadata.ProfilesStability))
}

func createDefaultConfig() component.Config {
	return &Config{Directory: "./profiles", Retention: 24 * time.Hour}
}

func createProfiles(ctx context.Context, settings exporter.Settings, config component.Config) (xexporter.Profiles, error) {
	e := &fileExporter{config: config.(*Config), logger: settings.Logger}
	return xexporterhelper.NewProfiles(ctx, settings, config, e.export,
		exporterhelper.WithStart(e.start),
		exporterhelper.WithShutdown(e.shutdown),
		exporterhelper.WithCapabilities(consumer.Capabilities{MutatesData: false}))
}
