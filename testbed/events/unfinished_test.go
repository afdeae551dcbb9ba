package events

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

func unfinished(t *testing.T, version int, mode string) *jvmtest.JVM {
	jvmtest.RequireRoot(t)
	return jvmtest.Start(t, jvmtest.Version(t, version), jvmtest.Program{Main: "Unfinished", Args: []string{mode}})
}

func TestASpanThatWaitsForItsParentIsNeverLost(t *testing.T) {
	for name, end := range map[string]func(*record.Recording, *jvmtest.JVM){
		"shutdown": func(r *record.Recording, _ *jvmtest.JVM) { r.Stop() },
		"exit": func(r *record.Recording, jvm *jvmtest.JVM) {
			jvm.Kill()
			r.Until("the last report", func() bool { return len(observe(r, jvm).logsOf("jvm.exit")) > 0 })
		},
	} {
		t.Run(name, func(t *testing.T) {
			jvm := unfinished(t, 21, "nested")
			recording := record.Start(t, engine.Options{Events: settings{model.ClassInit: {}}, Spans: true, Logs: true, Metrics: true}, jvm)
			inner := func() []model.Span {
				return observe(recording, jvm).spansOf("jvm.class.init", "jvm.class.name", "Unfinished$Inner", "jvm.class.init.outcome", "end")
			}
			jvm.Send("")
			jvm.Await("done")
			awaitNames(recording, jvm)
			require.Empty(t, inner(), "it is held back")
			end(recording, jvm)
			assert.Len(t, inner(), 1)
		})
	}
}

func TestAPinnedParkNamesItsLockInEverySignal(t *testing.T) {
	const lock = "java.util.concurrent.locks.ReentrantLock$FairSync"
	jvms := []*jvmtest.JVM{unfinished(t, 21, "pinned"), unfinished(t, 25, "pinned")}
	recording := record.Start(t, engine.Options{Events: settings{model.Park: {}, model.Pinned: {Stack: true}}, Spans: true, Lock: true}, jvms...)
	for _, jvm := range jvms {
		jvm.Send("")
		jvm.Await("done")
	}
	recording.Stop()
	for _, jvm := range jvms {
		for _, name := range []string{"jvm.thread.park", "jvm.thread.pinned"} {
			assert.NotEmpty(t, observe(recording, jvm).spansOf(name, "thread.virtual", "true", "jvm.class.name", lock), "%s on %s", name, jvm.JDK)
		}
		for _, span := range observe(recording, jvm).spansOf("jvm.thread.pinned", "jvm.class.name", lock) {
			assert.Equal(t, 300, strings.Count(value(span.Attributes, "code.stacktrace"), "Unfinished.thaw("), "frozen frames on %s", jvm.JDK)
		}
		assert.Positive(t, recording.Samples(jvm.PID, model.Lock).With("Unfinished$Pinning.<clinit>").With(lock).Value(), "lock on %s", jvm.JDK)
	}
}

func TestSignalsOnOneHookShareItsBreakpoints(t *testing.T) {
	jvm := unfinished(t, 21, "nested")
	breakpoints := func(options engine.Options) int {
		recording := record.Start(t, options, jvm)
		defer recording.Stop()
		return jvm.ChangedCode()
	}
	alone := breakpoints(engine.Options{Exceptions: true})
	require.Positive(t, alone)
	assert.Equal(t, alone, breakpoints(engine.Options{Exceptions: true, ExceptionCount: true, Metrics: true}))

	waits := settings{model.Monitor: {}, model.Wait: {}, model.Park: {}, model.Sleep: {}, model.Pinned: {}}
	assert.Zero(t, breakpoints(engine.Options{OffCPU: true, Lock: true, LockOwner: true, Events: waits, Spans: true}), "waits need none")
}
