// Package otlp adds to the OTLP format what depends on the receiver's metadata.yaml: the metrics and the resource attributes.
package otlp

import (
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/receiver"

	format "github.com/jvmtap/jvmtap/internal/format/otlp"
	"github.com/jvmtap/jvmtap/receiver/hotspotreceiver/internal/metadata"
)

// Converter makes pdata. It is not safe for concurrent use.
type Converter struct {
	format.Encoder
	config  Config
	version string
	metrics *metadata.MetricsBuilder
}

// NewConverter returns a converter whose instrumentation scope has this version.
func NewConverter(config Config, version string) *Converter {
	generated := metadata.MetricsBuilderConfig{Metrics: config.Metrics.MetricsConfig, ResourceAttributes: config.ResourceAttributes}
	c := &Converter{config: config, version: version}
	c.Encoder = format.Encoder{Layout: config.ProfileLayout, ScopeName: metadata.ScopeName, ScopeVersion: version, Resource: c.resource}
	c.metrics = metadata.NewMetricsBuilder(generated, c.settings())
	return c
}

func (c *Converter) settings() receiver.Settings {
	return receiver.Settings{BuildInfo: component.BuildInfo{Version: c.version}}
}

func timestamp(t time.Time) pcommon.Timestamp {
	if t.IsZero() {
		return 0
	}
	return pcommon.NewTimestampFromTime(t)
}
