package receiver

import (
	"errors"
	"testing"
	"time"

	"github.com/open-telemetry/sig-profiling/profcheck"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/pprofile"
	"go.opentelemetry.io/collector/receiver/receivertest"
	"go.opentelemetry.io/collector/receiver/xreceiver"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	wire "go.opentelemetry.io/proto/otlp/profiles/v1development"
	"go.uber.org/goleak"
	"google.golang.org/protobuf/proto"

	"github.com/jvmtap/jvmtap/receiver/hotspotreceiver"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

func samplesTaken(telemetry *componenttest.Telemetry) (total int64) {
	if m, err := telemetry.GetMetric("otelcol_hotspot_samples"); err == nil {
		for _, point := range m.Data.(metricdata.Sum[int64]).DataPoints {
			total += point.Value
		}
	}
	return total
}

// TestLifecycle is the generated lifecycle test, which cannot start the receiver without root.
func TestLifecycle(t *testing.T) {
	jvmtest.RequireRoot(t)
	jvm := jvmtest.Start(t, jvmtest.Default(t), jvmtest.Known("split", "-Xmx64m"))
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	factory, ctx := hotspotreceiver.NewFactory().(xreceiver.Factory), t.Context()
	config := factory.CreateDefaultConfig().(*hotspotreceiver.Config)
	config.Include = []hotspotreceiver.MatchConfig{{PID: int64(jvm.PID)}}
	config.CollectionInterval, config.Profiles.CPU.Frequency = 200*time.Millisecond, 499

	// The second round is a reload.
	for range 2 {
		telemetry, profiles, metrics := componenttest.NewTelemetry(), new(consumertest.ProfilesSink), new(consumertest.MetricsSink)
		settings := receivertest.NewNopSettings(factory.Type())
		settings.TelemetrySettings = telemetry.NewTelemetrySettings()
		p, profilesErr := factory.CreateProfiles(ctx, settings, config, profiles)
		m, metricsErr := factory.CreateMetrics(ctx, settings, config, metrics)
		s, tracesErr := factory.CreateTraces(ctx, settings, config, consumertest.NewNop())
		l, logsErr := factory.CreateLogs(ctx, settings, config, consumertest.NewNop())
		require.NoError(t, errors.Join(profilesErr, metricsErr, tracesErr, logsErr))
		components := []component.Component{p, m, s, l}
		for _, c := range components {
			require.NoError(t, c.Start(ctx, componenttest.NewNopHost()))
		}
		assert.Eventually(t, func() bool { return samplesTaken(telemetry) >= 100 }, jvmtest.Patience, 20*time.Millisecond)
		for _, c := range components {
			require.NoError(t, c.Shutdown(ctx))
		}
		require.NoError(t, telemetry.Shutdown(ctx))

		var names []string
		for _, batch := range profiles.AllProfiles() {
			bytes, err := (&pprofile.ProtoMarshaler{}).MarshalProfiles(batch)
			require.NoError(t, err)
			data := &wire.ProfilesData{}
			require.NoError(t, proto.Unmarshal(bytes, data))
			require.NoError(t, profcheck.ConformanceChecker{CheckDictionaryDuplicates: true, CheckSampleTimestampShape: true}.Check(data))
			names = append(names, data.Dictionary.StringTable...)
		}
		assert.Contains(t, names, "java.lang.Thread.run")
	}
}
