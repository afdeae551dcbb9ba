package hotspotreceiver

import (
	"context"
	"fmt"
	"runtime"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/xconsumer"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/receiver/xreceiver"

	"github.com/jvmtap/jvmtap/receiver/hotspotreceiver/internal/metadata"
)

// unsupportedFactory lets one collector be built for a mixed fleet. It has no build constraint, so that it is tested.
func unsupportedFactory() xreceiver.Factory {
	return xreceiver.NewFactory(metadata.Type, createDefaultConfig,
		xreceiver.WithProfiles(createUnsupported[xconsumer.Profiles, xreceiver.Profiles], metadata.ProfilesStability),
		xreceiver.WithTraces(createUnsupported[consumer.Traces, receiver.Traces], metadata.TracesStability),
		xreceiver.WithMetrics(createUnsupported[consumer.Metrics, receiver.Metrics], metadata.MetricsStability),
		xreceiver.WithLogs(createUnsupported[consumer.Logs, receiver.Logs], metadata.LogsStability))
}

func createUnsupported[Next any, Receiver component.Component](context.Context, receiver.Settings, component.Config, Next) (Receiver, error) {
	return component.Component(unsupported{}).(Receiver), nil
}

type unsupported struct{ component.ShutdownFunc }

func (unsupported) Start(context.Context, component.Host) error {
	return fmt.Errorf("the hotspot receiver needs Linux's eBPF and an x86-64 CPU, and this collector is built for %s/%s: "+
		"take the receiver out of this host's pipelines", runtime.GOOS, runtime.GOARCH)
}
