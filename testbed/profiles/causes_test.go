package profiles

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

func TestOffCPUHasFilesPausesAndAnOwnerThatSleptAllAlong(t *testing.T) {
	t.Parallel()
	// The usual temporary folder may be in memory, where nothing waits.
	folder, err := os.MkdirTemp("/var/tmp", "jvmtap-")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(folder)) })
	jvm := launch(t, jvmtest.Default(t), jvmtest.Program{Main: "Causes", Args: []string{folder}}, "-XX:+UseSerialGC", "-Xint")
	recording := record.Start(t, onlyWaits(500*time.Millisecond), subjects{jvm}.ready()...)
	of := func(profile model.ProfileType, method string) record.Samples {
		return recording.Samples(jvm.PID, profile).With("Causes." + method)
	}

	jvm.Send("")
	jvm.Await("synced")
	recording.Engine.Flush()
	asleep := of(model.OffCPU, "journal").Where(isAsleep)
	inFolder := asleep.Where(func(s model.Sample) bool {
		return s.Wait == model.WaitLabels{Cause: model.CauseFile, Folder: "/var/tmp/jvmtap-{id}"}
	})
	assert.Greater(t, asleep.Percent(inFolder), 80.0, "%s", asleep)

	jvm.Send("")
	paused := jvm.Truth("paused")
	recording.Engine.Flush()
	// The requester also waits while the VM thread gets a CPU, which the JVM does not count.
	asleep = of(model.OffCPU, "collect").Where(isAsleep)
	assert.Greater(t, withCause(asleep, model.CausePause).Value(), paused*85/100, "%s", asleep)
	assert.Greater(t, asleep.Percent(withCause(asleep, model.CausePause)), 95.0, "%s", asleep)

	jvm.Send("")
	recording.Until("the owner of a lock that is never released", func() bool { return of(model.LockOwner, "hoard").Value() > int64(2*time.Second) })

	twin := recording.Samples(jvm.PID, model.OffCPU).OfThreads("twin").Where(isAsleep)
	assert.InDelta(t, 50, twin.Percent(withCause(twin.With("Causes.borrow"), model.CauseWait)), 10, "%s", twin)
	assert.InDelta(t, 50, twin.Percent(withCause(twin.With("Causes.next"), model.CauseIdle)), 10, "%s", twin)
}

func TestOffCPUHasWaitsThatNeverEnd(t *testing.T) {
	t.Parallel()
	cases := map[string]struct {
		method  string
		cause   model.WaitCause
		threads int
	}{
		"rwlock": {"lookUp", model.CauseLock, 7},
		"future": {"renderPage", model.CauseWait, 8},
		"socket": {"askPrice", model.CauseSocket, 8},
	}
	var jvms subjects
	for mode := range cases {
		jvm := launch(t, jvmtest.Default(t), jvmtest.Program{Main: "Incidents", Args: []string{mode, "600"}})
		jvms = append(jvms, subject{jvm.JVM, mode})
	}
	recording := record.Start(t, onlyWaits(2*time.Second), jvms.ready()...)
	jvms.each(t, func(t *testing.T, jvm subject) {
		recording.Until("four intervals", func() bool { return len(profilesOf(recording, jvm, model.OffCPU)) >= 4 })
		var observed time.Duration
		var stuck record.Samples
		for _, profile := range profilesOf(recording, jvm, model.OffCPU)[1:] {
			observed, stuck = observed+profile.Duration, append(stuck, profile.Samples...)
		}
		c := cases[jvm.name]
		stuck = withCause(stuck.With("Incidents."+c.method), c.cause)
		near(t, int64(c.threads)*int64(observed), stuck.Value(), 5, c.method, stuck)
	})
}

func TestOffCPUHasAllocationStalls(t *testing.T) {
	// Once the program's graph is old, young collections can keep up. With its garbage promoted too, old ones must mark the graph again.
	flags := []string{"-XX:+UseZGC", "-Xmx256m", "-XX:+UnlockDiagnosticVMOptions", "-XX:ZTenuringThreshold=0"}
	jvm := launch(t, jvmtest.Version(t, 25), jvmtest.Program{Main: "Incidents", Args: []string{"zstall", "600"}}, flags...)
	recording := record.Start(t, onlyWaits(2*time.Second), subjects{jvm}.ready()...)
	var asleep record.Samples
	recording.Until("a second of stalls", func() bool {
		asleep = recording.Samples(jvm.PID, model.OffCPU).OfThreads("work").Where(isAsleep)
		return withCause(asleep, model.CauseAllocationStall).Value() > int64(time.Second)
	})
	assert.Less(t, asleep.Percent(withCause(asleep, model.CauseOther)), 10.0, "%s", asleep)
}
