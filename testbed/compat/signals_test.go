package compat

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap/confmaptest"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/pprofile"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/receiver/receivertest"
	"go.opentelemetry.io/collector/receiver/xreceiver"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/jvmtap/jvmtap/receiver/hotspotreceiver"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

func TestSignalNames(t *testing.T) {
	jvm := again(t, jvmtest.Version(t, 21))
	factory, ctx := hotspotreceiver.NewFactory().(xreceiver.Factory), t.Context()
	config := factory.CreateDefaultConfig().(*hotspotreceiver.Config)
	section, err := confmaptest.LoadConf("testdata/every-signal.yaml")
	require.NoError(t, err)
	require.NoError(t, section.Unmarshal(config))
	config.Include = []hotspotreceiver.MatchConfig{{PID: int64(jvm.PID)}}
	telemetry, settings := componenttest.NewTelemetry(), receivertest.NewNopSettings(factory.Type())
	settings.TelemetrySettings = telemetry.NewTelemetrySettings()

	profiles, traces, metrics, logs := new(consumertest.ProfilesSink), new(consumertest.TracesSink), new(consumertest.MetricsSink), new(consumertest.LogsSink)
	p, profilesErr := factory.CreateProfiles(ctx, settings, config, profiles)
	s, tracesErr := factory.CreateTraces(ctx, settings, config, traces)
	m, metricsErr := factory.CreateMetrics(ctx, settings, config, metrics)
	l, logsErr := factory.CreateLogs(ctx, settings, config, logs)
	require.NoError(t, errors.Join(profilesErr, tracesErr, metricsErr, logsErr))
	for _, c := range []component.Component{p, s, m, l} {
		require.NoError(t, c.Start(ctx, componenttest.NewNopHost()))
		defer func() { require.NoError(t, c.Shutdown(ctx)) }()
	}

	newProfiles, newTraces := unread(profiles.AllProfiles), unread(traces.AllTraces)
	newMetrics, newLogs := unread(metrics.AllMetrics), unread(logs.AllLogs)
	collect := func(seen names) {
		newProfiles(seen.addProfiles)
		newTraces(seen.addTraces)
		newMetrics(seen.addMetrics)
		newLogs(seen.addLogs)
		var own metricdata.ResourceMetrics
		require.NoError(t, telemetry.Reader.Collect(ctx, &own))
		seen.addTelemetry(own)
	}
	awaitReleased(t, "signals.txt", collect)
	jvm.Kill()
	awaitReleased(t, "signals-at-exit.txt", func(seen names) { newLogs(seen.addLogs) })
}

// unread returns a function that visits each batch of a growing list once.
func unread[T any](all func() []T) func(visit func(T)) {
	read := 0
	return func(visit func(T)) {
		for _, batch := range all()[read:] {
			visit(batch)
			read++
		}
	}
}

// enumerations are the attributes whose values are names of ours, which queries spell out.
var enumerations = []string{"jvm.event.name", "jvm.memory.type", "jvm.class.init.outcome", "profile.frame.type", "jvm.frame.kind", "thread.state"}

func (n names) addAttribute(owner, key string, value pcommon.Value) {
	if slices.Contains(enumerations, key) {
		n.add(owner, key, "=", value.AsString())
		return
	}
	n.add(owner, key, value.Type().String())
}

func (n names) addAttributes(owner string, attributes pcommon.Map) {
	n.add(owner)
	for key, value := range attributes.All() {
		n.addAttribute(owner+":", key, value)
	}
}

func (n names) addTraces(traces ptrace.Traces) {
	for _, resource := range traces.ResourceSpans().All() {
		n.addAttributes("traces resource", resource.Resource().Attributes())
		for _, scope := range resource.ScopeSpans().All() {
			n.add("traces scope", scope.Scope().Name())
			for _, span := range scope.Spans().All() {
				n.addAttributes("span "+span.Name(), span.Attributes())
			}
		}
	}
}

func (n names) addLogs(logs plog.Logs) {
	for _, resource := range logs.ResourceLogs().All() {
		n.addAttributes("logs resource", resource.Resource().Attributes())
		for _, scope := range resource.ScopeLogs().All() {
			n.add("logs scope", scope.Scope().Name())
			for _, log := range scope.LogRecords().All() {
				n.addAttributes("log "+log.EventName(), log.Attributes())
			}
		}
	}
}

func (n names) addMetrics(metrics pmetric.Metrics) {
	for _, resource := range metrics.ResourceMetrics().All() {
		n.addAttributes("metrics resource", resource.Resource().Attributes())
		for _, scope := range resource.ScopeMetrics().All() {
			n.add("metrics scope", scope.Scope().Name())
			for _, metric := range scope.Metrics().All() {
				n.addMetric(metric)
			}
		}
	}
}

// addMetric includes what Prometheus makes part of a name: the unit, and whether it is a counter.
func (n names) addMetric(metric pmetric.Metric) {
	owner, kind := "metric "+metric.Name(), metric.Type().String()
	points := pmetric.NewNumberDataPointSlice()
	switch metric.Type() {
	case pmetric.MetricTypeGauge:
		points = metric.Gauge().DataPoints()
	case pmetric.MetricTypeSum:
		points = metric.Sum().DataPoints()
		kind += fmt.Sprint(" ", metric.Sum().AggregationTemporality(), " monotonic=", metric.Sum().IsMonotonic())
	case pmetric.MetricTypeHistogram:
		for _, point := range metric.Histogram().DataPoints().All() {
			n.addAttributes(owner, point.Attributes())
		}
	}
	n.add(owner, "is", kind, "in", metric.Unit())
	for _, point := range points.All() {
		n.addAttributes(owner, point.Attributes())
	}
}

func (n names) addProfiles(profiles pprofile.Profiles) {
	dictionary := profiles.Dictionary()
	text := func(index int32) string { return dictionary.StringTable().At(int(index)) }
	addIndexed := func(owner string, indices pcommon.Int32Slice) {
		for _, index := range indices.All() {
			attribute := dictionary.AttributeTable().At(int(index))
			n.addAttribute(owner+":", text(attribute.KeyStrindex()), attribute.Value())
		}
	}
	for _, location := range dictionary.LocationTable().All() {
		addIndexed("location", location.AttributeIndices())
	}
	for _, mapping := range dictionary.MappingTable().All() {
		addIndexed("mapping", mapping.AttributeIndices())
	}
	for _, resource := range profiles.ResourceProfiles().All() {
		n.addAttributes("profiles resource", resource.Resource().Attributes())
		for _, scope := range resource.ScopeProfiles().All() {
			n.add("profiles scope", scope.Scope().Name())
			for _, profile := range scope.Profiles().All() {
				owner := "profile " + text(profile.SampleType().TypeStrindex())
				n.add(owner, "in", text(profile.SampleType().UnitStrindex()), "with period type", text(profile.PeriodType().TypeStrindex()))
				addIndexed(owner, profile.AttributeIndices())
				for _, sample := range profile.Samples().All() {
					addIndexed(owner+" sample", sample.AttributeIndices())
				}
			}
		}
	}
}

func (n names) addTelemetry(own metricdata.ResourceMetrics) {
	for _, scope := range own.ScopeMetrics {
		for _, metric := range scope.Metrics {
			var points []metricdata.DataPoint[int64]
			switch data := metric.Data.(type) {
			case metricdata.Sum[int64]:
				points = data.DataPoints
			case metricdata.Gauge[int64]:
				points = data.DataPoints
			}
			for _, point := range points {
				for _, label := range point.Attributes.ToSlice() {
					n.add("telemetry", metric.Name, "in", metric.Unit, "by", string(label.Key))
				}
			}
		}
	}
}
