package otlp

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jvmtap/jvmtap/internal/model"
)

func TestMetricsThatTheAgentExportsArePrefixed(t *testing.T) {
	names := func(config Config, exported model.AgentMetrics) (all []string) {
		report := model.Report{Resource: model.Resource{AgentMetrics: exported}, Metrics: &model.Metrics{
			CPU: model.CPUUsage{Count: new(int64(2))}, Files: &model.FileDescriptors{Count: 4}, Allocated: new(int64(1)),
		}}
		config.Metrics.JvmFileDescriptorLimit.Enabled = false
		for batch := range NewConverter(config, "").Metrics([]model.Report{report}) {
			for _, metric := range batch.ResourceMetrics().At(0).ScopeMetrics().At(0).Metrics().All() {
				all = append(all, metric.Name())
			}
		}
		return all
	}
	config := DefaultConfig()
	standard := []string{"jvm.cpu.count", "jvm.file_descriptor.count", "jvm.memory.allocated", "jvmtap.observed"}
	assert.Equal(t, standard, names(config, model.NoAgentMetrics))
	assert.Equal(t, append([]string{"jvmtap.jvm.cpu.count"}, standard[1:]...), names(config, model.StableAgentMetrics))
	assert.Equal(t, append([]string{"jvmtap.jvm.cpu.count", "jvmtap.jvm.file_descriptor.count"}, standard[2:]...), names(config, model.ExperimentalAgentMetrics))
	config.DeferToAgent = false
	assert.Equal(t, standard, names(config, model.ExperimentalAgentMetrics))
}
