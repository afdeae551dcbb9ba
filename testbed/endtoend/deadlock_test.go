package endtoend

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jvmtap/jvmtap/testbed/collector"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

func TestADeadlockIsReportedWithNobodyThere(t *testing.T) {
	t.Parallel()
	jvmtest.RequireRoot(t)
	hung := jvmtest.Start(t, jvmtest.Default(t), jvmtest.Program{Main: "Stuck", Args: []string{"locks"}, Flags: []string{"-Xmx64m"}})
	healthy := jvmtest.Start(t, jvmtest.Default(t), jvmtest.Program{Main: "Names"})
	c := collector.Start(t, fmt.Sprintf(`
receivers: {hotspot: {include: [{pid: %d}, {pid: %d}], collection_interval: 200ms}}
exporters: {debug: {verbosity: detailed}}
service:
  pipelines: {logs: {receivers: [hotspot], exporters: [debug]}, metrics: {receivers: [hotspot], exporters: [debug]}}
  telemetry: {metrics: {level: none}, logs: {sampling: {enabled: false}}}
`, hung.PID, healthy.PID))
	point := regexp.MustCompile(`(?s)Name: jvm.thread.deadlocked\n.*?Value: (\d+)`)
	points := map[string]int{}
	c.Until("several points of both JVMs, and the record", func() bool {
		clear(points)
		for _, match := range point.FindAllStringSubmatch(c.Log(), -1) {
			points[match[1]]++
		}
		return points["4"] >= 5 && points["0"] >= 5 && strings.Contains(c.Log(), "EventName: jvm.deadlock")
	})
	c.Stop()
	log := c.Log()
	assert.Len(t, points, 2)
	assert.Equal(t, 1, strings.Count(log, "EventName: jvm.deadlock"))
	assert.Contains(t, log, `Body: Str(The JVM hangs: deadlock of "monitor-a", "monitor-b"; deadlock of "lock-a", "lock-b")`)
	assert.Regexp(t, `"monitor-a":\n\tat Stuck.transfer\(.*\n\t- waiting to lock .*\n\t- locked <0x\w+> \(a Stuck\$Account\)`, log)
}
