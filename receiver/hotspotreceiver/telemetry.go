//go:build linux && amd64

package hotspotreceiver

import (
	"context"
	"errors"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/receiver/hotspotreceiver/internal/metadata"
)

// receiverLabel keeps the series of two hotspot receivers apart.
func receiverLabel(id component.ID) attribute.KeyValue {
	return attribute.String("receiver", id.String())
}

// observeStats publishes the engine's statistics in the collector's own telemetry.
func observeStats(telemetry *metadata.TelemetryBuilder, id component.ID, stats func() engine.Stats) error {
	label := receiverLabel(id)
	single := func(value func() int64) metric.Int64Callback {
		return func(_ context.Context, observer metric.Int64Observer) error {
			observer.Observe(value(), metric.WithAttributes(label))
			return nil
		}
	}
	return errors.Join(
		telemetry.RegisterHotspotJvmsCallback(single(func() int64 { return stats().JVMs })),
		telemetry.RegisterHotspotUnreadableJvmsCallback(single(func() int64 { return stats().Unreadable })),
		telemetry.RegisterHotspotSamplesCallback(keyed(label, "profile", func() map[model.ProfileType]int64 { return stats().Samples })),
		telemetry.RegisterHotspotUnwindFailuresCallback(keyed(label, "cause", func() map[string]int64 { return stats().UnwindFailures })),
		telemetry.RegisterHotspotDroppedCallback(keyed(label, "cause", func() map[string]int64 { return stats().Dropped })),
		telemetry.RegisterHotspotShedProbesCallback(keyed(label, "event", func() map[string]int64 { return stats().ShedProbes })),
	)
}

func keyed[K ~string](label attribute.KeyValue, key string, values func() map[K]int64) metric.Int64Callback {
	return func(_ context.Context, observer metric.Int64Observer) error {
		for name, value := range values() {
			observer.Observe(value, metric.WithAttributes(label, attribute.String(key, string(name))))
		}
		return nil
	}
}
