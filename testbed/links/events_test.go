package links

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/jvm/dumper"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

// linkOf returns the ids that a request has printed.
func linkOf(t *testing.T, jvm *jvmtest.JVM, request string) model.Link {
	var trace, span []byte
	_, err := fmt.Sscanf(jvm.Await(request+" "), "%x %x", &trace, &span)
	require.NoError(t, err)
	return model.Link{Trace: model.TraceID(trace), Span: model.SpanID(span)}
}

func run(t *testing.T, jvm *jvmtest.JVM, request string) model.Link {
	jvm.Send(request)
	jvm.Await("done " + request)
	return linkOf(t, jvm, request)
}

func text(span model.Span, key string) string {
	for _, attribute := range span.Attributes {
		if attribute.Key == key {
			return attribute.Text
		}
	}
	return ""
}

func TestWaitsAndPausesJoinTheirRequest(t *testing.T) {
	for _, jdk := range []jvmtest.JDK{jvmtest.Version(t, 8), jvmtest.Newest(t)} {
		t.Run(jdk.String(), func(t *testing.T) {
			t.Parallel()
			jvm := jvmtest.Traced(t, jdk, "quiet", "-Xms256m", "-Xmx256m", "-XX:+UseSerialGC")
			recording := record.Start(t, engine.Options{
				SpanLinks: true, RequestSpans: true, Spans: true, Logs: true, Lock: true,
				Events: map[model.EventName]model.EventOptions{model.Safepoint: {}, model.VMOperation: {}, model.GC: {}, model.OutOfMemory: {}},
			}, jvm)
			waits, unsampled, exhaust, pause := run(t, jvm, "waits"), run(t, jvm, "unsampled"), run(t, jvm, "exhaust"), run(t, jvm, "pause")
			asleep := linkOf(t, jvm, "asleep")
			recording.Stop()
			var spans []model.Span
			var logs []model.Log
			for _, report := range recording.Reports(jvm.PID) {
				spans, logs = append(spans, report.Spans...), append(logs, report.Logs...)
			}
			childrenOf := func(request model.Link) []model.Span {
				return slices.DeleteFunc(slices.Clone(spans), func(s model.Span) bool { return s.Trace != request.Trace || s.Parent != request.Span })
			}
			has := func(request model.Link, name string, least time.Duration, key, value string) {
				assert.True(t, slices.ContainsFunc(childrenOf(request), func(s model.Span) bool {
					return s.Name == name && s.End.Sub(s.Start) >= least && text(s, key) == value
				}), "no %s in %+v", name, childrenOf(request))
			}
			has(waits, "lock Traced.waitForLedger", 10*time.Millisecond, "jvm.class.name", "Traced$Ledger")
			for _, method := range []string{"LockSupport.parkNanos(", "Thread.sleep"} {
				assert.True(t, slices.ContainsFunc(childrenOf(waits), func(s model.Span) bool {
					// Of its 50 ms, a thread that is preempted after it has set its deadline spends a part in the run queue.
					return s.Name == "sleep Traced.special" && s.End.Sub(s.Start) >= 25*time.Millisecond && text(s, "thread.name") == "main" &&
						strings.Contains(text(s, "code.stacktrace"), method)
				}), "no span of %s in %+v", method, childrenOf(waits))
			}
			has(waits, "jvm.class.init", 50*time.Millisecond, "jvm.class.name", "Traced$Slow")
			has(pause, "jvm.pause", 10*time.Millisecond, "jvm.pause.cause", "System.gc()")
			assert.Empty(t, childrenOf(unsampled), "no back end has this trace")
			// On its way to sleep it may wait for a CPU.
			for _, span := range childrenOf(asleep) {
				assert.NotRegexp(t, `^(jvm\.)?pause`, span.Name, "a pause does not hold up a thread that sleeps through it")
			}
			for _, span := range spans {
				assert.NotEqual(t, "holder", text(span, "thread.name"), "a wait outside any request is not asked for")
				if span.Name == "jvm.pause" {
					require.Len(t, span.Links, 1)
					assert.True(t, slices.ContainsFunc(spans, func(own model.Span) bool {
						return own.Name == "jvm.safepoint" && span.Links[0] == model.Link{Trace: own.Trace, Span: own.ID} && !own.End.Before(span.End)
					}), "it links to the pause's own trace")
				}
			}
			assert.True(t, slices.ContainsFunc(logs, func(log model.Log) bool { return log.Name == "jvm.out_of_memory" && log.Link == exhaust }), "%+v", logs)
			assert.True(t, slices.ContainsFunc(recording.Samples(jvm.PID, model.Lock), func(s model.Sample) bool { return s.Link == waits }))

			process, err := discovery.Open(model.PID(jvm.PID))
			require.NoError(t, err)
			defer process.Close()
			taken, err := dumper.Take(t.Context(), process, dumper.Options{MaxDepth: 64, StartPatience: jvmtest.Patience})
			require.NoError(t, err)
			linked := map[string]model.Link{}
			for _, thread := range taken.Threads {
				if thread.Link != (model.Link{}) {
					linked[thread.Name] = thread.Link
				}
			}
			assert.Equal(t, asleep, linked["sleeper"])
		})
	}
}
