package otlp

import (
	"errors"
	"fmt"

	format "github.com/jvmtap/jvmtap/internal/format/otlp"
	"github.com/jvmtap/jvmtap/receiver/hotspotreceiver/internal/metadata"
)

const (
	gcNameKey   = "jvm.gc.name"
	gcActionKey = "jvm.gc.action"
	gcCauseKey  = "jvm.gc.cause"
)

// Config chooses the layout of profiles, metrics and resource attributes.
type Config struct {
	ProfileLayout      format.Layout                     `mapstructure:"profile_layout"`
	Metrics            MetricsConfig                     `mapstructure:"metrics"`
	ResourceAttributes metadata.ResourceAttributesConfig `mapstructure:"resource_attributes"`
	// DeferToKubernetes leaves out what k8s_attributes knows better of a JVM in a pod: a guessed service.name, and k8s.*.
	DeferToKubernetes bool `mapstructure:"defer_to_kubernetes"`
	// DeferToAgent leaves a metric's standard name to a JVM's OpenTelemetry Java agent, if that exports it too.
	DeferToAgent bool `mapstructure:"defer_to_agent"`
}

// MetricsConfig is the generated metrics, and the one that mdatagen cannot generate.
type MetricsConfig struct {
	metadata.MetricsConfig `mapstructure:",squash"`
	GCDuration             GCDurationConfig `mapstructure:"jvm.gc.duration"`
}

// GCDurationConfig is spelt like a generated metric's.
type GCDurationConfig struct {
	Enabled    bool     `mapstructure:"enabled"`
	Attributes []string `mapstructure:"attributes"`
}

// DefaultConfig returns the defaults of metadata.yaml.
func DefaultConfig() Config {
	return Config{
		ProfileLayout: format.Timed, DeferToAgent: true,
		Metrics: MetricsConfig{
			MetricsConfig: metadata.DefaultMetricsConfig(),
			GCDuration:    GCDurationConfig{Enabled: true, Attributes: []string{gcNameKey, gcActionKey}},
		},
		ResourceAttributes: metadata.DefaultResourceAttributesConfig(),
	}
}

// Validate refuses attributes that the metric does not have.
func (c GCDurationConfig) Validate() error {
	var errs []error
	for _, key := range c.Attributes {
		if key != gcNameKey && key != gcActionKey && key != gcCauseKey {
			errs = append(errs, fmt.Errorf("there is no attribute %q: choose from %s, %s and %s", key, gcNameKey, gcActionKey, gcCauseKey))
		}
	}
	return errors.Join(errs...)
}
