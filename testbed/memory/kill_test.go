package memory

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

// limited makes a cgroup with a memory limit, and returns the wrapper that starts a program in it.
func limited(t *testing.T, bytes int) []string {
	group := jvmtest.NewCgroup(t, "memory")
	group.LimitMemory(int64(bytes))
	return group.Wrapper()
}

func logsNamed(r *record.Recording, jvm *jvmtest.JVM, name string) (logs []model.Log) {
	for _, report := range r.Reports(jvm.PID) {
		for _, log := range report.Logs {
			if log.Name == name {
				logs = append(logs, log)
			}
		}
	}
	return logs
}

func TestAKillForMemoryLeavesTheLastBreakdown(t *testing.T) {
	t.Parallel()
	const limit = 256 * mebibyte
	program := outside("-XX:+UseSerialGC", "-XX:+PerfDisableSharedMem")
	program.Wrapper = limited(t, limit)
	victim := jvmtest.Start(t, jvmtest.Default(t), program)
	program.Wrapper = limited(t, limit)
	bystander := jvmtest.Start(t, jvmtest.Default(t), program)
	r := record.Start(t, engine.Options{Resident: true, Metrics: true, Logs: true}, victim, bystander)

	victim.Do("direct", 64)
	r.Until("the buffers in the metrics", func() bool {
		return slices.ContainsFunc(r.Reports(victim.PID), func(report model.Report) bool {
			resident := report.Metrics.Resident
			return resident != nil && resident.Parts[model.DirectPart] >= 64*mebibyte
		})
	})
	victim.Send("0 large 512")
	assert.Equal(t, -1, victim.Wait(), "%q", victim.Lines())
	bystander.Kill()
	r.Until("both exits", func() bool {
		return len(logsNamed(r, victim, "jvm.exit"))+len(logsNamed(r, bystander, "jvm.exit")) == 2
	})
	r.Stop()

	assert.Empty(t, logsNamed(r, bystander, "jvm.oom_kill"), "any other SIGKILL is no kill for memory")
	reason := func(reason model.ExitReason) model.Attribute { return model.Text(model.ExitReasonKey, string(reason)) }
	assert.Contains(t, logsNamed(r, victim, "jvm.exit")[0].Attributes, reason(model.OOMKillExit))
	assert.Contains(t, logsNamed(r, bystander, "jvm.exit")[0].Attributes, reason(model.KilledExit))
	kills := logsNamed(r, victim, "jvm.oom_kill")
	require.Len(t, kills, 1)
	t.Log(kills[0].Message)
	assert.Regexp(t, `^The kernel killed the JVM for memory, under a limit of 256M\. \w+ earlier it had \d+M resident: heap .*direct_buffers 64M`, kills[0].Message)
	values, parts := map[string]int64{}, int64(0)
	for _, attribute := range kills[0].Attributes {
		values[attribute.Key] = attribute.Number
		if part, _ := strings.CutPrefix(attribute.Key, "jvm.memory.resident."); slices.Contains(model.MemoryParts, model.MemoryPart(part)) {
			parts += attribute.Number
		}
	}
	assert.Equal(t, values["jvm.memory.resident"], parts)
	assert.EqualValues(t, limit, values["jvm.container.memory.limit"])
	assert.Greater(t, values["jvm.container.memory.usage"], int64(64*mebibyte))
}
