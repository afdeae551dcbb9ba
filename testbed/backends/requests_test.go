//go:build backends

package backends_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/collector"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

// showsLedger reports whether Jaeger has the wait for Traced's lock as a child of one of the application's spans.
func showsLedger(trace string) bool {
	traces, _ := get[[]struct{ Spans []span }]("http://127.0.0.1:16686/api/traces/" + trace) // It is unknown until a span has come.
	return len(traces) == 1 && slices.ContainsFunc(traces[0].Spans, func(wait span) bool {
		return wait.OperationName == "jvm.monitor.enter" && wait.tag("jvm.class.name") == `"Traced$Ledger"` && len(wait.References) == 1 &&
			slices.ContainsFunc(traces[0].Spans, func(own span) bool {
				return own.SpanID == wait.References[0].SpanID && !strings.HasPrefix(own.OperationName, "jvm.") && own.Duration >= wait.Duration
			})
	})
}

func TestJaegerShowsAWaitInTheRequestsOwnTrace(t *testing.T) {
	const jaegerEndpoint = "http://127.0.0.1:4317"
	jaeger := startBackend(t, "jaeger", "--config", checkout(t, "testbed/backends/jaeger/config.yaml"))
	jaeger.Await(collector.Ready)
	c := startExample(t, "jaeger.yaml")
	jdk := jvmtest.Default(t)

	// The collector may still be looking for a JVM's tracer when the first requests come.
	repeat := func(t *testing.T, request func() string) {
		var traces []string
		jvmtest.Until(t, "a trace with the wait", func() bool {
			traces = append(traces, request())
			return slices.ContainsFunc(traces, showsLedger)
		})
	}
	t.Run("applications", func(t *testing.T) {
		for _, agent := range []jvmtest.Agent{jvmtest.NewestAgent, jvmtest.OldAgent} {
			t.Run("Spring Boot with "+string(agent), func(t *testing.T) {
				t.Parallel()
				_, url := jvmtest.TracedService(t, jdk, agent, "-Dotel.traces.exporter=otlp", "-Dotel.exporter.otlp.protocol=grpc",
					"-Dotel.exporter.otlp.endpoint="+jaegerEndpoint, "-Dotel.bsp.schedule.delay=100")
				repeat(t, func() string {
					trace, err := jvmtest.GetInTrace(url+"/ledger", 0)
					require.NoError(t, err)
					return trace
				})
			})
		}
		t.Run("the bare SDK", func(t *testing.T) {
			t.Parallel()
			jvm, requests := jvmtest.Traced(t, jdk, "quiet", "-Dendpoint="+jaegerEndpoint), 0
			repeat(t, func() string {
				requests++
				name := "waits" + strings.Repeat("+", requests) + "."
				jvm.Send(name)
				jvm.Await("done " + name)
				return strings.Fields(jvm.Await(name))[0]
			})
		})
	})
	c.Stop()
}
