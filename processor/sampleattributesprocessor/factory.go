package sampleattributesprocessor

import (
	"context"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer/xconsumer"
	"go.opentelemetry.io/collector/processor"
	"go.opentelemetry.io/collector/processor/processorhelper/xprocessorhelper"
	"go.opentelemetry.io/collector/processor/xprocessor"

	"github.com/jvmtap/jvmtap/processor/sampleattributesprocessor/internal/metadata"
)

// NewFactory returns the factory of the sample_attributes processor. It is an xprocessor.Factory.
func NewFactory() processor.Factory {
	return xprocessor.NewFactory(metadata.Type, createDefaultConfig, xprocessor.WithProfiles(createProfiles, metadata.ProfilesStability))
}

func createDefaultConfig() component.Config {
	return &Config{Keys: []string{
		"service.name", "service.version", "host.name", "k8s.node.name", "k8s.namespace.name", "k8s.pod.name",
		"k8s.deployment.name", "k8s.statefulset.name", "k8s.daemonset.name", "k8s.cronjob.name", "k8s.job.name",
	}}
}

func createProfiles(ctx context.Context, settings processor.Settings, config component.Config, next xconsumer.Profiles) (xprocessor.Profiles, error) {
	return xprocessorhelper.NewProfiles(ctx, settings, config, next, config.(*Config).repeat)
}
