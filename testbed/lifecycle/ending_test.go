package lifecycle_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

func TestTheLastIntervalIsNotLost(t *testing.T) {
	const burnt = 300 * time.Millisecond
	settings := options()
	settings.Interval = time.Hour
	r := record.Start(t, settings)
	jvms, truths := map[string]*jvmtest.JVM{}, map[string]int64{}
	for name, end := range map[string]func(*jvmtest.JVM){
		"exits":  func(jvm *jvmtest.JVM) { jvm.Send("last exit 0") },
		"killed": (*jvmtest.JVM).Kill,
		"stays":  func(*jvmtest.JVM) {},
	} {
		jvm := jvmtest.Start(t, jvmtest.Default(t), named(name))
		attached(r, name)
		jvms[name], truths[name] = jvm, jvm.Do("collect", 3)
		jvm.Do("alpha", int(burnt.Milliseconds()))
		end(jvm)
	}
	r.Until("two JVMs to be gone", func() bool { return r.Engine.Stats().JVMs == 1 })
	require.Empty(t, r.Reports(0))
	r.Stop()

	for name, jvm := range jvms {
		work := r.Samples(jvm.PID, model.CPU).OfThreads("work")
		assert.Greater(t, time.Duration(work.With("Obey.alpha").Where(record.IsWhole).Value()), burnt/2, "%s\n%s", name, work)
		assert.Equal(t, truths[name], collections(r, jvm.PID), name)
		logs := []string{"jvm.start", "jvm.exit"}
		if name == "stays" {
			logs = logs[:1]
		}
		assert.Equal(t, logs, logNames(r.Reports(jvm.PID)), name)
	}
	assert.Zero(t, jvms["stays"].ChangedCode(), "Close left a breakpoint")
}

// descriptors lists what this process has open.
func descriptors(t *testing.T) []string {
	self, err := procfs.Self()
	require.NoError(t, err)
	targets, err := self.FileDescriptorTargets()
	require.NoError(t, err)
	return targets
}

func TestKilledWhileItIsAttached(t *testing.T) {
	jdk := jvmtest.Default(t)
	jvmtest.Classes(t, jdk, "Obey")
	r := record.Start(t, options())
	// found returns when the engine holds the JVM, so that no kill comes before there is something to undo.
	found := func(program jvmtest.Program) *jvmtest.JVM {
		jvm := jvmtest.Launch(t, jdk, program)
		memory := regexp.MustCompile(fmt.Sprintf(`^/proc/%d/.*mem$`, jvm.PID))
		jvmtest.Until(t, "the JVM to be found", func() bool { return slices.ContainsFunc(descriptors(t), memory.MatchString) })
		return jvm
	}
	goroutines, open := goleak.IgnoreCurrent(), len(descriptors(t))
	kill := func(jvm *jvmtest.JVM) {
		jvm.Kill()
		r.Until("its descriptors to be closed", func() bool { return len(descriptors(t)) <= open })
	}

	kill(found(named("paused", "-XX:+UnlockDiagnosticVMOptions", "-XX:+PauseAtStartup")))
	require.Zero(t, r.Log.FilterMessage("Observing a JVM").Len())
	jvm := found(named("whole"))
	begun := time.Now()
	attached(r, "whole")
	attaching := time.Since(begun)
	kill(jvm)
	// The moments are parts of what a whole attach took, so they stretch with the load.
	const moments = 10
	for moment := range time.Duration(moments) {
		jvm := found(named("brief"))
		time.Sleep(attaching * moment / moments)
		kill(jvm)
	}

	r.Until("the goroutines of the JVMs to end", func() bool { return goleak.Find(goroutines) == nil })
	stats := r.Engine.Stats()
	assert.Zero(t, stats.JVMs)
	assert.Zero(t, stats.Unreadable)
	assert.Empty(t, r.Log.Filter(func(entry observer.LoggedEntry) bool { return entry.Level > zap.InfoLevel }).All())
	var lives []string
	for range r.Log.FilterMessage("Observing a JVM").Len() {
		lives = append(lives, "jvm.start", "jvm.exit")
	}
	t.Logf("%d of %d were attached", len(lives)/2, moments+2)
	r.Stop()
	assert.ElementsMatch(t, lives, logNames(r.Reports(0)))
}

func TestReusedPIDInheritsNothing(t *testing.T) {
	older, newer := jvmtest.Version(t, 17), jvmtest.Version(t, 25)
	jvmtest.Classes(t, newer, "Obey")
	r := record.Start(t, options())
	var first, heir *jvmtest.JVM
	var name string
	// A new thread of ours may take the number first.
	for attempt := 0; heir == nil || heir.PID != first.PID; attempt++ {
		require.Less(t, attempt, 20)
		name = strconv.Itoa(attempt)
		first = jvmtest.Start(t, older, named("first"+name))
		assertObserved(t, r, first, attached(r, "first"+name), "alpha", 2)
		first.Kill()
		// This setting belongs to the test's own PID namespace.
		require.NoError(t, os.WriteFile("/proc/sys/kernel/ns_last_pid", fmt.Append(nil, first.PID-1), 0))
		heir = jvmtest.Start(t, newer, named("heir"+name))
	}
	attached(r, "heir"+name)
	heir.Do("beta", 200)
	r.Stop()

	samples, instances := map[string]record.Samples{}, map[string]bool{}
	for _, report := range r.Reports(heir.PID) {
		instances[report.Resource.InstanceID] = true
		for _, profile := range report.Profiles {
			samples[report.Resource.ServiceName] = append(samples[report.Resource.ServiceName], profile.Samples...)
		}
	}
	assert.Len(t, instances, 2)
	assert.NotEmpty(t, samples["test-heir"+name].With("Obey.beta").Where(record.IsWhole))
	assert.Empty(t, samples["test-heir"+name].With("Obey.alpha"))
	assert.Empty(t, samples["test-first"+name].With("Obey.beta"))
}
