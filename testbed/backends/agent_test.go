//go:build backends

package backends_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

// Three JVMs of one service, with 64 MiB of heap each: one alone, one whose agent sends to the same Prometheus,
// and one whose agent sends elsewhere.
func TestAJVMWithTheAgentCountsOnce(t *testing.T) {
	for name, agent := range map[string]struct {
		jvmtest.Agent
		setting string
	}{
		"newest":              {jvmtest.NewestAgent, "-Dunused"},
		"newest experimental": {jvmtest.NewestAgent, "-Dotel.instrumentation.runtime-telemetry.emit-experimental-metrics=true"},
		"old experimental":    {jvmtest.OldAgent, "-Dotel.instrumentation.runtime-telemetry.emit-experimental-telemetry=true"},
	} {
		t.Run(name, func(t *testing.T) {
			startPrometheus(t, checkout(t, "testbed/backends/prometheus/config.yaml"))
			c := startExample(t, "prometheus.yaml")
			start := func(flags ...string) {
				jvmtest.Start(t, jvmtest.Version(t, 25), jvmtest.Obey(slices.Concat(
					[]string{"-Xmx64m", "-XX:-UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:ActiveProcessorCount=3", "-Dotel.service.name=shop"}, flags)...))
			}
			is := func(expression, value string) bool { return len(query(t, "("+expression+") == "+value)) == 1 }
			start("-XX:+UseZGC")
			start(append(agent.Flags(t), agent.setting, "-XX:+UseG1GC", "-Dotel.metrics.exporter=otlp", "-Dotel.metric.export.interval=500",
				"-Dotel.exporter.otlp.metrics.endpoint="+prometheusAPI+"otlp/v1/metrics")...)
			const ours = ` on (job, instance) jvmtap_observed`
			c.Until("both JVMs and the agent report", func() bool {
				return is(`count(jvmtap_observed)`, "2") && is(`count(jvm_cpu_count unless`+ours+`)`, "1")
			})
			assert.True(t, is(`sum by (job) (jvm_cpu_count)`, "6"))

			// The real agent says which names must be set apart.
			var agents []series
			experimental := strings.Contains(name, "experimental")
			c.Until("the agent has registered its metrics", func() bool {
				agents = query(t, `count by (__name__) ({__name__=~"jvm_.+"} unless`+ours+`)`)
				return len(agents) > 10 && experimental == (len(query(t, `jvm_buffer_count unless`+ours)) > 0)
			})
			for _, s := range agents {
				metric := s.Metric["__name__"]
				assert.Empty(t, query(t, metric+` and on (instance) jvmtap_jvm_cpu_count`), metric)
			}

			jvms := "2"
			if name == "newest" {
				start(append(agent.Flags(t), "-XX:+UseShenandoahGC", "-XX:ShenandoahGCMode=generational", "-Dotel.metrics.exporter=console")...)
				jvms = "3"
				c.Until("the third JVM reports", func() bool { return is(`count(jvmtap_observed)`, jvms) })
			}
			limits := 0
			for expression := range dashboardQueries(t) {
				if strings.Contains(expression, "jvm_memory_limit_bytes") {
					limits++
					c.Until("the dashboard has the heaps' limit", func() bool { return is(expression, jvms+" * 64 * 2^20") })
				}
			}
			assert.Equal(t, 1, limits)
			c.Stop()
		})
	}
}
