package events

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal/events"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

func available(t *testing.T, jvm *jvmtest.JVM) events.Availability {
	t.Helper()
	process, err := discovery.Open(model.PID(jvm.PID))
	require.NoError(t, err)
	defer func() { require.NoError(t, process.Close()) }()
	opened, err := observed.Open(t.Context(), observed.NewHost(observed.HostOptions{}), process)
	require.NoError(t, err)
	defer func() { require.NoError(t, opened.Close()) }()
	return events.Available(opened)
}

func TestAvailableNamesSourcesAndReasons(t *testing.T) {
	jvmtest.RequireRoot(t)
	program := jvmtest.Program{Main: "Collect", Flags: []string{"-Xmx64m", "-XX:+UseG1GC", "-XX:-UsePerfData"}}
	event := func(all events.Availability, name model.EventName) events.Event {
		return all.Events[slices.IndexFunc(all.Events, func(e events.Event) bool { return e.Name == name })]
	}

	whole := available(t, jvmtest.Start(t, jvmtest.System(t), program))
	const fromTheScheduler = 5
	assert.Len(t, whole.Events, len(everyEvent())-fromTheScheduler)
	assert.Contains(t, whole.USDT, "hotspot:class__loaded")
	assert.Equal(t, "symbols", event(whole, model.Yield).Source)
	assert.Contains(t, event(whole, model.GC).Hooks, "GCMemoryManager::gc_begin")
	assert.Empty(t, event(whole, model.ClassInit).Lacks)

	stripped := available(t, startStripped(t, strippedJDK(t), program))
	assert.Equal(t, whole.USDT, stripped.USDT)
	assert.Equal(t, "USDT", event(stripped, model.GC).Source)
	assert.Equal(t, []string{"the cause: the JVM runs with -XX:-UsePerfData"}, event(stripped, model.GC).Lacks)
	assert.Empty(t, event(stripped, model.Notify).Source)
	assert.Contains(t, event(stripped, model.Notify).Missing, "debug package")
}
