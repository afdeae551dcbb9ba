package profiles

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

func isPark(sample model.Sample) bool {
	return strings.HasSuffix(record.Names(sample.Stack)[min(len(sample.Stack)-1, 1)], "Unsafe.park")
}

func TestLockShowsContentionAndNoIdleWaiting(t *testing.T) {
	t.Parallel()
	program := jvmtest.Program{Main: "Locks", Args: []string{"kinds"}}
	jvms := append(onEachJDK(t, program),
		launch(t, jvmtest.Version(t, 17), program, "-XX:-UseCompressedOops"),
		launch(t, jvmtest.Version(t, 25), program, "-XX:+UseZGC"),
		launch(t, jvmtest.Version(t, 25), program, "-XX:+UseCompactObjectHeaders"))
	recording := record.Start(t, engine.Options{Lock: true, FramesPerSecond: unthinned}, jvms.ready()...)
	jvms.send("")
	jvms.await("done")
	finish(t, recording)
	jvms.each(t, func(t *testing.T, jvm subject) {
		all := recording.Samples(jvm.PID, model.Lock)
		for thread, class := range map[string]string{
			"monitor":   "Locks$Ledger",
			"reentrant": "java.util.concurrent.locks.ReentrantLock$NonfairSync",
			"writer":    "java.util.concurrent.locks.ReentrantReadWriteLock$FairSync",
			"stamped":   "java.util.concurrent.locks.StampedLock",
			"custom":    "Locks$Mutex",
		} {
			samples := ofClass(all.OfThreads(thread), class)
			// Both bounds are about 600 ms: from inside the waits, and from around them.
			waited := samples.With("Locks.contender").Value()
			assert.GreaterOrEqual(t, waited, jvm.Truth(thread+".least"), "%s\n%s", thread, all.OfThreads(thread))
			assert.LessOrEqual(t, waited, jvm.Truth(thread+".most"), "%s\n%s", thread, samples)
			assert.EqualValues(t, 100, samples.Whole(), samples.Broken())
		}
		assert.EqualValues(t, 10, ofClass(all.OfThreads("monitor"), "Locks$Ledger").Count())

		// Idle threads do contend for monitors now and then, as when they load classes, and for a queue's lock.
		for _, sample := range all.Where(isPark) {
			assert.Regexp(t, `^(java.util.concurrent.locks.(Reentrant|Stamped)|Locks.Mutex)`, record.Names(sample.Stack)[0])
			assert.Regexp(t, `(Synchronizer|StampedLock)\.(acquire|doAcquire)`, strings.Join(record.Names(sample.Stack), " "), "it parked for no lock")
		}
		assert.Empty(t, all.With("Locks.awaitNotify"))
	})
}

func TestThinnedLockSamplesAddUpToTheJVMsOwnCount(t *testing.T) {
	jvms := onEachJDK(t, jvmtest.Program{Main: "Locks", Args: []string{"storm"}})
	recording := record.Start(t, engine.Options{Lock: true, FramesPerSecond: 5000}, jvms.ready()...)
	jvms.send("")
	jvms.await("done")
	finish(t, recording)
	jvms.each(t, func(t *testing.T, jvm subject) {
		samples := ofClass(recording.Samples(jvm.PID, model.Lock).OfThreads("storm"), "Locks$Ledger")
		near(t, jvm.Truth("storm"), samples.Value(), 15, "blocked time", samples)
	})
}

func TestLooksStandInForProbesThatCostTooMuch(t *testing.T) {
	t.Parallel()
	jdks := []jvmtest.JDK{jvmtest.Version(t, 8), jvmtest.Version(t, 25)}
	if *full {
		jdks = jvmtest.All(t)
	}
	var jvms subjects
	for _, jdk := range jdks {
		jvms = append(jvms, launch(t, jdk, jvmtest.Program{Main: "Locks", Args: []string{"crowd"}}))
	}
	recording := record.Start(t, engine.Options{Lock: true, ProbeBudget: 0.001, FramesPerSecond: unthinned}, jvms.ready()...)
	jvms.send("")
	recording.Until("both probes to be shed", func() bool {
		shed := recording.Engine.Stats().ShedProbes
		return shed["lock.monitor"] == int64(len(jvms)) && shed["lock.park"] == int64(len(jvms))
	})
	recording.Engine.Flush()
	jvms.send("")
	earlier := map[subject]int{}
	for _, jvm := range jvms {
		earlier[jvm] = len(recording.Samples(jvm.PID, model.Lock))
	}
	sampled := func(jvm subject) record.Samples { return recording.Samples(jvm.PID, model.Lock)[earlier[jvm]:] }
	// The start and the end each fall somewhere between two looks, and five threads wait at each.
	for _, jvm := range jvms {
		recording.Until("enough looks", func() bool { return len(sampled(jvm).OfThreads("monitor")) >= 5*40 })
	}
	jvms.send("")
	finish(t, recording)
	jvms.each(t, func(t *testing.T, jvm subject) {
		for thread, class := range map[string]string{"monitor": "Locks$Ledger", "reentrant": "java.util.concurrent.locks.ReentrantLock$FairSync"} {
			samples := ofClass(sampled(jvm).OfThreads(thread), class)
			near(t, jvm.Truth(thread+".1")-jvm.Truth(thread+".0"), samples.Value(), 10, thread, samples)
			whole := samples.Where(record.IsWhole)
			assert.Greater(t, len(whole), len(samples)/2)
			assert.Len(t, samples.With("[thread ran]"), len(samples)-len(whole))
			assert.Empty(t, whole.Where(func(s model.Sample) bool {
				return strings.Contains(strings.Join(record.Names(s.Stack), " "), "parkNanos")
			}))
		}
		assert.Empty(t, sampled(jvm).OfThreads("idle"))
		profiles := profilesOf(recording, jvm, model.Lock)
		assert.Contains(t, profiles[len(profiles)-1].Attributes, model.Bool("jvm.lock.sampled", true))
	})
}
