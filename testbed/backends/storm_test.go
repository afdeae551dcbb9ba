//go:build backends

package backends_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

// The JVM is paused for over half of the time, by hundreds of short collections a second.
func TestJVMPausedOftenFiresInAStormOfPauses(t *testing.T) {
	// The rules are as shipped, except for how long each must hold.
	folder := t.TempDir()
	rules := strings.NewReplacer("[5m]", "[10s]", "for: 10m", "for: 5s").Replace(string(read(t, "deploy/prometheus/alerts.yaml")))
	require.NoError(t, os.WriteFile(folder+"/alerts.yaml", []byte(rules), 0o644))
	require.NoError(t, os.WriteFile(folder+"/config.yaml", []byte("{global: {evaluation_interval: 1s}, rule_files: [alerts.yaml]}"), 0o644))
	startPrometheus(t, folder+"/config.yaml")
	c := startExample(t, "prometheus.yaml")
	jvm := jvmtest.Start(t, jvmtest.Default(t), jvmtest.Program{
		Main: "Storms", Flags: []string{"-XX:+UseG1GC", "-Xms32m", "-Xmx32m", "-Xmn2m", "-Dotel.service.name=shop"},
	})
	c.Await("Observing a JVM")
	jvm.Send("classes lines odd crumbs")

	// The alert must also hold once the budget has had time to act on the probes.
	c.Until("the storm has gone on", func() bool { return len(query(t, "jvm_gc_duration_seconds_count offset 15s")) > 0 })
	c.Until("the alert fires", func() bool {
		return len(query(t, `ALERTS{alertname="JVMPausedOften", alertstate="firing", job="shop"}`)) == 1
	})
	c.Stop()
}
