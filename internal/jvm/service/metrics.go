package service

import (
	"cmp"
	"strings"

	"github.com/jvmtap/jvmtap/internal/model"
)

// agentMetrics returns which of the JVM's runtime metrics its OpenTelemetry agent is set to export.
func (s *settings) agentMetrics() model.AgentMetrics {
	is := func(value string, names ...string) bool {
		var first string
		for _, name := range names {
			first = cmp.Or(first, s.agentSetting(name))
		}
		return strings.EqualFold(first, value)
	}
	const runtime = "otel.instrumentation.runtime.telemetry."
	switch {
	case !s.hasAgent(), is("false", "otel.javaagent.enabled"), is("true", "otel.sdk.disabled"), is("none", "otel.metrics.exporter"),
		is("false", runtime+"enabled", "otel.instrumentation.common.default.enabled"):
		return model.NoAgentMetrics
	case is("true", runtime+"emit.experimental.metrics", runtime+"emit.experimental.telemetry"):
		return model.ExperimentalAgentMetrics
	default:
		return model.StableAgentMetrics
	}
}
