package service

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/model"
)

func TestAgentMetrics(t *testing.T) {
	const agent = "java -javaagent:/opt/opentelemetry-javaagent.jar "
	for _, c := range []struct {
		line, variable string
		want           model.AgentMetrics
	}{
		{"java M", "OTEL_METRICS_EXPORTER=otlp", model.NoAgentMetrics},
		{agent + "M", "", model.StableAgentMetrics},
		{agent + "M", "OTEL_METRICS_EXPORTER=none", model.NoAgentMetrics},
		{agent + "-Dotel.metrics.exporter=prometheus M", "OTEL_METRICS_EXPORTER=none", model.StableAgentMetrics},
		{agent + "-Dotel.javaagent.enabled=FALSE M", "", model.NoAgentMetrics},
		{agent + "M", "OTEL_SDK_DISABLED=true", model.NoAgentMetrics},
		{agent + "-Dotel.instrumentation.runtime-telemetry.enabled=false M", "", model.NoAgentMetrics},
		{agent + "M", "OTEL_INSTRUMENTATION_COMMON_DEFAULT_ENABLED=false", model.NoAgentMetrics},
		{agent + "-Dotel.instrumentation.runtime-telemetry.enabled=true M", "OTEL_INSTRUMENTATION_COMMON_DEFAULT_ENABLED=false", model.StableAgentMetrics},
		{agent + "M", "OTEL_INSTRUMENTATION_RUNTIME_TELEMETRY_EMIT_EXPERIMENTAL_TELEMETRY=true", model.ExperimentalAgentMetrics},
	} {
		id, err := AsAgent(commandOf(c.line, c.variable), nil)
		require.NoError(t, err)
		assert.Equal(t, c.want, id.AgentMetrics, "%s %s", c.variable, c.line)
	}
}
