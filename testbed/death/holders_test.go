package death

import (
	"cmp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

// heldBySessions returns the bytes under the leaking field in each holders profile.
func heldBySessions(r *record.Recording, jvm *jvmtest.JVM) (sizes []int64) {
	for _, report := range r.Reports(jvm.PID) {
		for _, profile := range report.Profiles {
			if profile.Type == model.Holders {
				sizes = append(sizes, record.Samples(profile.Samples).With("Deaths.SESSIONS").Value())
			}
		}
	}
	return sizes
}

func TestARisingHeapIsScannedAndAPlateauIsNot(t *testing.T) {
	t.Parallel()
	eachJVM(t, func(t *testing.T, jdk jvmtest.JDK, flags []string) {
		const limit = 96 << 20
		program := deaths(append(flags, "-Xmx96m", "-Xms96m", "-XX:+ExitOnOutOfMemoryError")...)
		leaking, warming := jvmtest.Start(t, jdk, program), jvmtest.Start(t, jdk, program)
		// Without metrics, the signal reads the pools itself.
		r := record.Start(t, engine.Options{HoldersOnGrowth: true, Logs: true, Events: map[model.EventName]model.EventOptions{model.OutOfMemory: {}}}, leaking, warming)
		warming.Send("churn leak 20 2")
		leaking.Send("churn leak 60 3")
		r.Until("the first scan", func() bool { return len(heldBySessions(r, leaking)) > 0 })
		leaking.Await("filled")
		// Each is as much as that collector has room for.
		more := map[string]string{"-XX:+UseG1GC": "22", "-XX:+UseShenandoahGC": "24"}[flags[0]]
		leaking.Send("leak " + cmp.Or(more, "15") + " 2")
		r.Until("the second scan", func() bool { return len(heldBySessions(r, leaking)) > 1 })
		leaking.Send("leak 40 1")

		assert.EqualValues(t, model.OutOfMemoryExit, attribute(awaitExit(r, leaking), model.ExitReasonKey))
		sizes := heldBySessions(r, leaking)
		t.Log(sizes)
		failures := logsNamed(r, leaking, model.OutOfMemoryLog)
		require.NotEmpty(t, failures)
		// The names are read during the last GC, which a loaded machine can miss.
		if *full {
			assert.Regexp(t, `^\tat Deaths\.(logIn|churn)\(`, attribute(failures[0], "code.stacktrace"))
		}
		assert.Greater(t, sizes[0], int64(limit/4))
		assert.Greater(t, sizes[1], sizes[0])
		assert.LessOrEqual(t, len(sizes), 8)
		warming.Await("filled")
		require.False(t, warming.Exited())
		assert.Empty(t, heldBySessions(r, warming))
	})
}
