package otlp

import (
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/jvmtap/jvmtap/internal/model"
)

// besideAgentPrefix sets our copy of a metric apart from the Java agent's. The two have different instance ids,
// so under one name any sum over a service would count the JVM twice.
const besideAgentPrefix = "jvmtap."

// agentMetrics are our metrics that the Java agent has too, each with the least setting under which it exports them.
var agentMetrics = map[string]model.AgentMetrics{
	"jvm.class.count":               model.StableAgentMetrics,
	"jvm.class.loaded":              model.StableAgentMetrics,
	"jvm.class.unloaded":            model.StableAgentMetrics,
	"jvm.cpu.count":                 model.StableAgentMetrics,
	"jvm.cpu.recent_utilization":    model.StableAgentMetrics,
	"jvm.cpu.time":                  model.StableAgentMetrics,
	"jvm.gc.duration":               model.StableAgentMetrics,
	"jvm.memory.committed":          model.StableAgentMetrics,
	"jvm.memory.limit":              model.StableAgentMetrics,
	"jvm.memory.used":               model.StableAgentMetrics,
	"jvm.memory.used_after_last_gc": model.StableAgentMetrics,
	"jvm.thread.count":              model.StableAgentMetrics,

	"jvm.buffer.count":          model.ExperimentalAgentMetrics,
	"jvm.buffer.memory.limit":   model.ExperimentalAgentMetrics,
	"jvm.buffer.memory.used":    model.ExperimentalAgentMetrics,
	"jvm.file_descriptor.count": model.ExperimentalAgentMetrics,
	"jvm.file_descriptor.limit": model.ExperimentalAgentMetrics,
}

// renameAgentMetrics prefixes those of one JVM's metrics that its agent exports too.
func renameAgentMetrics(metrics pmetric.Metrics, exported model.AgentMetrics) {
	for metric := range eachMetric(metrics) {
		if least, shared := agentMetrics[metric.Name()]; shared && exported >= least {
			metric.SetName(besideAgentPrefix + metric.Name())
		}
	}
}
