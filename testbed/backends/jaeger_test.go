//go:build backends

package backends_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/collector"
)

type span struct {
	SpanID, OperationName string
	// These are in microseconds.
	StartTime, Duration int64
	References          []struct{ SpanID string }
	Tags                []struct {
		Key   string
		Value json.RawMessage
	}
}

func (s span) tag(key string) string {
	for _, tag := range s.Tags {
		if tag.Key == key {
			return string(tag.Value)
		}
	}
	return ""
}

func TestJaegerShowsAPauseAsOneTrace(t *testing.T) {
	jaeger := startBackend(t, "jaeger", "--config", checkout(t, "testbed/backends/jaeger/config.yaml"))
	jaeger.Await(collector.Ready)
	c := startExample(t, "jaeger.yaml")
	collector.Busy(t, "busy")

	var spans map[string]span
	// The first pause may have begun before the probes were in place.
	c.Until("Jaeger has a whole trace of System.gc()", func() bool {
		traces, err := get[[]struct{ Spans []span }]("http://127.0.0.1:16686/api/traces?service=busy&operation=jvm.gc&limit=1000")
		require.NoError(t, err)
		for _, trace := range traces {
			spans = map[string]span{}
			for _, s := range trace.Spans {
				spans[s.OperationName] = s
			}
			if len(spans) == 4 && spans["jvm.gc"].tag("jvm.gc.cause") == `"System.gc()"` &&
				spans["jvm.vm_operation"].tag("code.stacktrace") != "" {
				return true
			}
		}
		return false
	})

	assert.Empty(t, spans["jvm.safepoint"].References)
	for name, parentName := range map[string]string{
		"jvm.safepoint.sync": "jvm.safepoint", "jvm.vm_operation": "jvm.safepoint", "jvm.gc": "jvm.vm_operation",
	} {
		child, parent := spans[name], spans[parentName]
		require.Len(t, child.References, 1, name)
		assert.Equal(t, parent.SpanID, child.References[0].SpanID, name)
		assert.GreaterOrEqual(t, child.StartTime, parent.StartTime, name)
		assert.LessOrEqual(t, child.Duration, parent.Duration, name)
	}
	assert.Positive(t, spans["jvm.gc"].Duration)
	assert.Equal(t, `"MarkSweepCompact"`, spans["jvm.gc"].tag("jvm.gc.name"))
	assert.Contains(t, spans["jvm.vm_operation"].tag("code.stacktrace"), "java.lang.System.gc")
	c.Stop()
}
