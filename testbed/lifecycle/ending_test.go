package lifecycle_test

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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

func TestKilledSoonAfterLaunch(t *testing.T) {
	jdk := jvmtest.Default(t)
	jvmtest.Classes(t, jdk, "Obey")
	r := record.Start(t, options())
	idle := runtime.NumGoroutine()
	for _, delay := range []time.Duration{5, 10, 20, 35, 50, 70, 100, 140, 200, 300, 500} {
		jvm := jvmtest.Launch(t, jdk, named("brief"))
		time.Sleep(delay * time.Millisecond)
		jvm.Kill()
	}
	r.Until("the engine to go idle", func() bool { return runtime.NumGoroutine() <= idle })
	stats := r.Engine.Stats()
	assert.Zero(t, stats.JVMs)
	assert.Zero(t, stats.Unreadable)
	assert.Empty(t, r.Log.FilterMessage("Some data was lost").All())
	assert.Empty(t, r.Log.FilterMessage("A JVM cannot be observed").All())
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
