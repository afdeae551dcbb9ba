package profiles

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
	"github.com/jvmtap/jvmtap/unwinder"
)

func TestWallSeesANotifyThatWakesNobody(t *testing.T) {
	t.Parallel()
	jvm := jvmtest.Start(t, jvmtest.Default(t), jvmtest.Program{Main: "Notified"})
	recording := record.Start(t, engine.Options{WallFrequency: 19}, jvm)
	waiter := func(state string) func() bool {
		return func() bool {
			return inState(recording.Samples(jvm.PID, model.Wall).OfThreads("waiter"), state).Count() > 3
		}
	}
	recording.Until("samples of the waiting thread", waiter("waiting"))
	jvm.Send("")
	require.Equal(t, "BLOCKED", jvm.Await("state"))
	recording.Until("the state that the JVM gives", waiter("blocked"))
}

// idlePass samples threads that never run, and returns what the kernel sends and counts of them.
func idlePass(t *testing.T, u *unwinder.Unwinder, idle map[model.ThreadID]bool) (stacks, threads, counted []unwinder.Key) {
	require.NoError(t, u.SampleResting())
	counts, err := u.Collect()
	require.NoError(t, err)
	require.NoError(t, u.Drain(func(r unwinder.Record) {
		if id := model.ThreadID(r.Key.TID); strings.HasPrefix(string(r.Comm[:]), "idle-") {
			idle[id] = true
			if threads = append(threads, r.Key); !r.ThreadOnly {
				assert.NotEmpty(t, r.Frames)
				stacks = append(stacks, r.Key)
			}
		}
	}))
	for _, count := range counts {
		if idle[model.ThreadID(count.Key.TID)] {
			counted = append(counted, count.Key)
		}
	}
	return stacks, threads, counted
}

func TestAStackIsSentOnceAndAgainOnRequest(t *testing.T) {
	t.Parallel()
	const idlers = 20
	jvm := jvmtest.Start(t, jvmtest.Default(t), jvmtest.Program{Main: "Walls", Args: []string{"20"}, Flags: []string{"-Xint"}})
	jvm.Suspend()

	u, _ := record.Kernel(t, unwinder.Options{Dumps: true}, jvm)
	idle := map[model.ThreadID]bool{}
	stacks, threads, counted := idlePass(t, u, idle)
	require.Len(t, counted, idlers)
	assert.Len(t, threads, idlers)
	distinct := map[unwinder.StackHash]bool{}
	for _, key := range counted {
		distinct[key.Stack] = true
	}
	assert.Len(t, stacks, len(distinct))
	assert.Less(t, len(stacks), idlers/2)

	for range 3 {
		_, threads, counted = idlePass(t, u, idle)
		assert.Empty(t, threads)
		assert.Len(t, counted, idlers)
	}

	lost := counted[idlers/2]
	require.NoError(t, u.Resend(lost))
	stacks, threads, counted = idlePass(t, u, idle)
	assert.True(t, slices.ContainsFunc(stacks, func(key unwinder.Key) bool { return key.Stack == lost.Stack }))
	assert.Contains(t, threads, lost)
	assert.Len(t, counted, idlers)
}
