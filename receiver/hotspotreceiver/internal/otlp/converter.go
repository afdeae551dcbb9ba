// Package otlp turns the engine's reports into pdata, in batches that fit a gRPC message of the default size.
package otlp

import (
	"strings"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/receiver"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/receiver/hotspotreceiver/internal/metadata"
)

const (
	// maxBatchBytes is gRPC's default limit, less room for what processors add.
	maxBatchBytes = 4<<20 - 256<<10
	// fieldBytes is more than the tags, lengths and numbers around one string or small message.
	fieldBytes = 32
	// maxTextBytes is where an attribute is cut. Only a stack trace gets near it.
	maxTextBytes = 1 << 20
	truncated    = "[truncated]"
)

// Converter makes pdata. It is not safe for concurrent use.
type Converter struct {
	config  Config
	version string
	metrics *metadata.MetricsBuilder
}

// NewConverter returns a converter whose instrumentation scope has this version.
func NewConverter(config Config, version string) *Converter {
	generated := metadata.MetricsBuilderConfig{Metrics: config.Metrics.MetricsConfig, ResourceAttributes: config.ResourceAttributes}
	c := &Converter{config: config, version: version}
	c.metrics = metadata.NewMetricsBuilder(generated, c.settings())
	return c
}

func (c *Converter) settings() receiver.Settings {
	return receiver.Settings{BuildInfo: component.BuildInfo{Version: c.version}}
}

func (c *Converter) setScope(scope pcommon.InstrumentationScope) {
	scope.SetName(metadata.ScopeName)
	scope.SetVersion(c.version)
}

// resourceBytes bounds the wire size of a resource and its scope.
func (c *Converter) resourceBytes(resource pcommon.Resource) int {
	size := 2*fieldBytes + len(metadata.ScopeName) + len(c.version)
	for key, value := range resource.Attributes().All() {
		size += fieldBytes + len(key) + len(value.Str())
	}
	return size
}

func timestamp(t time.Time) pcommon.Timestamp {
	if t.IsZero() {
		return 0
	}
	return pcommon.NewTimestampFromTime(t)
}

func setValue(value pcommon.Value, attribute model.Attribute) {
	switch {
	case attribute.Type == model.IntAttribute:
		value.SetInt(attribute.Number)
	case attribute.Type == model.BoolAttribute:
		value.SetBool(attribute.Number != 0)
	case attribute.Type == model.DoubleAttribute:
		value.SetDouble(attribute.Double)
	case len(attribute.Text) > maxTextBytes:
		value.SetStr(strings.ToValidUTF8(attribute.Text[:maxTextBytes], "") + truncated)
	default:
		value.SetStr(attribute.Text)
	}
}

func putAttributes(into pcommon.Map, attributes []model.Attribute) {
	into.EnsureCapacity(len(attributes))
	for _, attribute := range attributes {
		setValue(into.PutEmpty(attribute.Key), attribute)
	}
}

func attributeBytes(attributes ...model.Attribute) int {
	size := 0
	for _, attribute := range attributes {
		size += fieldBytes + len(attribute.Key) + min(len(attribute.Text), maxTextBytes+len(truncated))
	}
	return size
}
