package profiles

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

func isPark(sample model.Sample) bool {
	return strings.HasSuffix(record.Names(sample.Stack)[min(len(sample.Stack)-1, 1)], "Unsafe.park")
}

// This runs alone: with no limit on walks, a second without a CPU for the engine fills the ring.
func TestLockShowsContentionAndNoIdleWaiting(t *testing.T) {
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
			// Both bounds are about 1.2 s: from inside the waits, and from around them.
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
	recording := record.Start(t, engine.Options{OffCPU: true, Lock: true, FramesPerSecond: 5000}, jvms.ready()...)
	jvms.send("")
	jvms.await("done")
	finish(t, recording)
	jvms.each(t, func(t *testing.T, jvm subject) {
		samples := ofClass(recording.Samples(jvm.PID, model.Lock).OfThreads("storm"), "Locks$Ledger")
		// The JVM counts the wait for a CPU too, once the monitor is free.
		queued := withCause(recording.Samples(jvm.PID, model.OffCPU).OfThreads("storm"), model.CauseRunQueue).Where(func(s model.Sample) bool {
			return !isPark(s) && !strings.HasSuffix(record.Names(s.Stack)[0], "Unsafe.park")
		})
		near(t, jvm.Truth("storm"), samples.Value()+queued.Value(), 15, "blocked time", samples)
	})
}

// With the shipped limits most of these waits are not sampled.
func TestLockKeepsItsTotalsInAStorm(t *testing.T) {
	t.Parallel()
	jvms := subjects{}
	for _, version := range []int{8, 25} {
		jvms = append(jvms, launch(t, jvmtest.Version(t, version), jvmtest.Program{Main: "Locks", Args: []string{"crowd"}}))
	}
	recording := record.Start(t, engine.Options{OffCPU: true, Lock: true, ProbeBudget: shippedBudget}, jvms.ready()...)
	jvms.send("")
	for _, jvm := range jvms {
		recording.Until("80 s of waiting for the monitor", func() bool {
			return recording.Samples(jvm.PID, model.Lock).OfThreads("monitor").Value() > int64(80*time.Second)
		})
	}
	jvms.send("")
	jvms.await("truth reentrant.0")
	for _, jvm := range jvms {
		jvm.Kill()
	}
	recording.Stop()
	jvms.each(t, func(t *testing.T, jvm subject) {
		for thread, class := range map[string]string{"monitor": "Locks$Ledger", "reentrant": "java.util.concurrent.locks.ReentrantLock$FairSync"} {
			samples := ofClass(recording.Samples(jvm.PID, model.Lock).OfThreads(thread), class)
			// The program cannot tell its wait for the lock from the wait for a CPU after it.
			queued := withCause(recording.Samples(jvm.PID, model.OffCPU).OfThreads(thread), model.CauseRunQueue).Where(func(s model.Sample) bool {
				return !slices.Contains(record.Names(s.Stack), "java.util.concurrent.locks.LockSupport.parkNanos")
			})
			near(t, jvm.Truth(thread+".0"), samples.Value()+queued.Value(), 15, thread, samples)
			assert.EqualValues(t, 100, samples.Whole(), samples.Broken())
			assert.Empty(t, samples.With("java.util.concurrent.locks.LockSupport.parkNanos"))
		}
		assert.True(t, slices.ContainsFunc(profilesOf(recording, jvm, model.Lock), func(p model.Profile) bool {
			return slices.Contains(p.Attributes, model.Bool("jvm.lock.sampled", true))
		}))
	})
}
