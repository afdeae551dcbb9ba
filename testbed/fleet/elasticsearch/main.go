// Command elasticsearch sends the OTLP JSON lines of its input through the components of examples/contrib/elasticsearch.yaml.
// It prints their warnings and errors, and nothing if there are none.
//
// Usage: elasticsearch ENDPOINT
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"os"

	"github.com/open-telemetry/opentelemetry-collector-contrib/exporter/elasticsearchexporter"
	"github.com/open-telemetry/opentelemetry-collector-contrib/processor/cumulativetodeltaprocessor"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/config/configoptional"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/exporter/exporterhelper"
	"go.opentelemetry.io/collector/exporter/xexporter"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/pprofile"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/processor"
	"go.uber.org/zap"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func main() {
	ctx, factory := context.Background(), elasticsearchexporter.NewFactory().(xexporter.Factory)
	config := factory.CreateDefaultConfig().(*elasticsearchexporter.Config)
	config.Endpoint = os.Args[1]
	// This release's pdata damages profiles as it merges them, wherever two samples share a location.
	config.QueueBatchConfig.Get().Batch = configoptional.None[exporterhelper.BatchConfig]()
	settings := exporter.Settings{ID: component.NewID(factory.Type()), TelemetrySettings: componenttest.NewNopTelemetrySettings()}
	settings.Logger = zap.NewExample(zap.IncreaseLevel(zap.WarnLevel))
	profiles, traces := must(factory.CreateProfiles(ctx, settings, config)), must(factory.CreateTraces(ctx, settings, config))
	deltas, logs := must(factory.CreateMetrics(ctx, settings, config)), must(factory.CreateLogs(ctx, settings, config))
	metrics := toDeltas(ctx, settings.TelemetrySettings, deltas)
	for _, c := range []component.Component{profiles, traces, deltas, metrics, logs} {
		check(c.Start(ctx, componenttest.NewNopHost()))
		defer func() { check(c.Shutdown(ctx)) }()
	}
	for line := range bytes.Lines(must(io.ReadAll(os.Stdin))) {
		switch {
		case bytes.HasPrefix(line, []byte(`{"resourceSpans"`)):
			check(traces.ConsumeTraces(ctx, must(new(ptrace.JSONUnmarshaler).UnmarshalTraces(line))))
		case bytes.HasPrefix(line, []byte(`{"resourceMetrics"`)):
			check(metrics.ConsumeMetrics(ctx, must(new(pmetric.JSONUnmarshaler).UnmarshalMetrics(line))))
		case bytes.HasPrefix(line, []byte(`{"resourceLogs"`)):
			check(logs.ConsumeLogs(ctx, must(new(plog.JSONUnmarshaler).UnmarshalLogs(line))))
		default:
			check(profiles.ConsumeProfiles(ctx, must(readProfiles(line))))
		}
	}
}

func toDeltas(ctx context.Context, telemetry component.TelemetrySettings, next exporter.Metrics) processor.Metrics {
	factory := cumulativetodeltaprocessor.NewFactory()
	config := factory.CreateDefaultConfig().(*cumulativetodeltaprocessor.Config)
	config.Include.MetricTypes = []string{"histogram"}
	// By default a first point is kept only if its series began after the processor, as none in a file has.
	check(config.InitialValue.UnmarshalText([]byte("keep")))
	return must(factory.CreateMetrics(ctx, processor.Settings{ID: component.NewID(factory.Type()), TelemetrySettings: telemetry}, config, next))
}

// readProfiles also resolves the resources' references to the string table. Collectors have written
// those since v0.161.0, and the pdata of this exporter's release does not know them.
func readProfiles(line []byte) (pprofile.Profiles, error) {
	var references struct {
		ResourceProfiles []struct {
			Resource struct {
				Attributes []struct {
					KeyStrindex int
					Value       struct{ StringValueStrindex int }
				}
			}
		}
	}
	profiles, err := new(pprofile.JSONUnmarshaler).UnmarshalProfiles(line)
	if err = errors.Join(err, json.Unmarshal(line, &references)); err != nil {
		return profiles, err
	}
	text := profiles.Dictionary().StringTable()
	for i, entry := range references.ResourceProfiles {
		attributes := profiles.ResourceProfiles().At(i).Resource().Attributes()
		attributes.Clear()
		for _, attribute := range entry.Resource.Attributes {
			attributes.PutStr(text.At(attribute.KeyStrindex), text.At(attribute.Value.StringValueStrindex))
		}
	}
	return profiles, nil
}
