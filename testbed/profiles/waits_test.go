package profiles

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

// shipped has shorter intervals than deploy/config.yaml, and with -full all its other options.
func shipped() engine.Options {
	const interval = 2 * time.Second
	if !*full {
		return onlyWaits(interval)
	}
	options := record.Shipped()
	options.Interval = interval
	return options
}

// onlyWaits has the defaults that bear on waiting.
func onlyWaits(interval time.Duration) engine.Options {
	return engine.Options{
		CPUFrequency: 19, Timestamps: true, OffCPU: true, Lock: true, LockOwner: true, WaitTime: true, Metrics: true, Spans: true,
		Events:      map[model.EventName]model.EventOptions{model.Monitor: {Threshold: 10 * time.Millisecond}},
		ProbeBudget: shippedBudget, Interval: interval,
	}
}

// launchWaits starts a mode of Waits, which begins at a line of input. At the next it prints its truths and halts.
func launchWaits(t *testing.T, jdk jvmtest.JDK, mode string, wrapper ...string) subject {
	jvmtest.RequireRoot(t)
	return subject{jvmtest.Launch(t, jdk, jvmtest.CuedWaits(t, jdk, mode, wrapper...)), jdk.String() + "/" + mode}
}

// runWaits records the programs for half a minute, or for a whole one with -full.
func runWaits(t *testing.T, jvms subjects) *record.Recording {
	intervals := 15
	if *full {
		intervals = 30
	}
	recording := record.Start(t, shipped(), jvms.ready()...)
	jvms.send("")
	jvms.await("started")
	before := len(recording.Reports(jvms[0].PID))
	for interval := range intervals {
		recording.Until("an interval", func() bool { return len(recording.Reports(jvms[0].PID)) > before+interval })
	}
	jvms.send("")
	jvms.await("done")
	recording.Stop()
	return recording
}

func withCause(samples record.Samples, cause model.WaitCause) record.Samples {
	return samples.Where(func(sample model.Sample) bool { return sample.Wait.Cause == cause })
}

func isAsleep(sample model.Sample) bool { return sample.Wait.Cause != model.CauseRunQueue }

// timeOf returns the samples of a JVM's profiles from the ten intervals before the last two, and the time that those cover.
func timeOf(recording *record.Recording, jvm subject, profileType model.ProfileType) (samples record.Samples, observed time.Duration) {
	profiles := profilesOf(recording, jvm, profileType)
	for _, profile := range profiles[len(profiles)-12 : len(profiles)-2] {
		samples, observed = append(samples, profile.Samples...), observed+profile.Duration
	}
	return samples, observed
}

func truthOf(jvm subject, method string) int64 {
	return jvm.Truth(method+"_ms") * int64(time.Millisecond)
}

func TestOffCPUHasEachWaitWithItsCause(t *testing.T) {
	t.Parallel()
	var jvms subjects
	for _, jdk := range jvmtest.All(t) {
		jvms = append(jvms, launchWaits(t, jdk, "mix"))
	}
	recording := runWaits(t, jvms)
	finish(t, recording)
	jvms.each(t, func(t *testing.T, jvm subject) {
		all := recording.Samples(jvm.PID, model.OffCPU)
		for method, labels := range map[string]model.WaitLabels{
			"queryRows":  {Cause: model.CauseSocket, PeerAddress: "127.0.0.1", PeerPort: int(jvm.Truth("database_port"))},
			"askService": {Cause: model.CauseSocket, PeerAddress: "127.0.0.1", PeerPort: int(jvm.Truth("service_port"))},
			"awaitQuote": {Cause: model.CauseWait},
			"backOff":    {Cause: model.CauseSleep},
		} {
			samples := all.With("Waits." + method)
			near(t, truthOf(jvm, method), samples.Value(), 15, method, samples)
			asleep := samples.Where(isAsleep)
			assert.Greater(t, asleep.Percent(asleep.Where(func(s model.Sample) bool { return s.Wait == labels })), 90.0, "%s\n%s", method, asleep)
			assert.EqualValues(t, 100, samples.Whole(), samples.Broken())
		}
		all, observed := timeOf(recording, jvm, model.OffCPU)
		lost := all.Where(func(s model.Sample) bool { return s.Wait.Cause != model.CauseIdle })
		assert.Less(t, lost.Percent(lost.OfThreads("idle-")), 1.0, "%s", lost.OfThreads("idle-"))
		for _, thread := range []string{"main", "peer-unused", "Finalizer", "Reference Handler", "Signal Dispatcher", "VM Thread"} {
			asleep := all.OfThreads(thread).Where(isAsleep)
			assert.Greater(t, asleep.Percent(withCause(asleep, model.CauseIdle)), 99.0, "%s\n%s", thread, asleep)
		}
		for _, sample := range all.OfThreads("peer-") {
			assert.Empty(t, sample.Wait.PeerAddress, "a client's address is private")
		}

		running, _ := timeOf(recording, jvm, model.CPU)
		for _, thread := range []string{"work-0", "work-3", "idle-17", "main", "Finalizer"} {
			near(t, int64(observed), all.OfThreads(thread).Value()+running.OfThreads(thread).Value(), 5, "all the time of "+thread, all.OfThreads(thread))
		}
	})
}

func TestLockOwnerHasWhatTheOwnerDidMeanwhile(t *testing.T) {
	t.Parallel()
	var jvms subjects
	for i, jdk := range jvmtest.All(t) {
		for j, mode := range []string{"monitor", "reentrant"} {
			// In CI the JDKs take turns at the two.
			if *full || i%2 == j || len(jvmtest.All(t)) == 1 {
				jvms = append(jvms, launchWaits(t, jdk, mode))
			}
		}
	}
	recording := runWaits(t, jvms)
	jvms.each(t, func(t *testing.T, jvm subject) {
		owners := recording.Samples(jvm.PID, model.LockOwner)
		near(t, truthOf(jvm, "lookUp"), owners.Value(), 15, "the waiters' time", owners)
		reload, compact := owners.OfThreads("owner").With("Waits.reload"), owners.OfThreads("owner").With("Waits.compact")
		// That is 75, unless the owner has to wait for a CPU.
		share := 100 * float64(jvm.Truth("reload_ms")) / float64(jvm.Truth("reload_ms")+jvm.Truth("compact_ms"))
		t.Logf("reload %.1f%%, truly %.1f%%; compact %.1f%%", owners.Percent(reload), share, owners.Percent(compact))
		assert.InDelta(t, share, owners.Percent(reload), 7, "%s", owners)
		assert.InDelta(t, 100-share, owners.Percent(compact), 7, "%s", owners)
		assert.Greater(t, reload.Percent(withCause(reload, model.CauseSocket)), 50.0)

		var spans, owned int
		for _, report := range recording.Reports(jvm.PID) {
			for _, span := range report.Spans {
				if span.Attribute(model.WaitCauseKey).Text == string(model.CauseLock) {
					spans++
				}
				for _, attribute := range span.Attributes {
					if attribute == model.Text("jvm.lock.owner.thread.name", "owner") {
						owned++
					}
				}
			}
		}
		if strings.HasSuffix(jvm.name, "monitor") {
			assert.Greater(t, owned, spans/2, "a span names the owner")
		}
	})
}

func TestThousandsOfSleepingThreadsHaveTheirStacksFromTheFirstInterval(t *testing.T) {
	const threads, depth = 4000, 200
	jvm := jvmtest.Start(t, jvmtest.Default(t), jvmtest.Program{Main: "Walls", Args: []string{fmt.Sprint(threads), fmt.Sprint(depth)}, Flags: []string{"-Xint"}})
	recording := record.Start(t, onlyWaits(time.Second), jvm)
	recording.Until("an interval", func() bool { return len(recording.Reports(jvm.PID)) > 0 })
	recording.Stop()
	assert.Zero(t, recording.Engine.Stats().Dropped["inbox_full"])
	all := recording.Samples(jvm.PID, model.OffCPU)
	assert.Greater(t, all.Percent(all.With("Walls.rest")), 98.0)
}

func runDelay(jvm subject) (sum time.Duration) {
	for _, delay := range jvm.RunDelays() {
		sum += delay
	}
	return sum
}

func TestWaitingForACPUIsToldApart(t *testing.T) {
	group := jvmtest.NewCgroup(t, "cpu")
	jvm := launchWaits(t, jvmtest.Default(t), "crowd", append(group.Wrapper(), "taskset", "-c", "0")...)
	recording := record.Start(t, shipped(), subjects{jvm}.ready()...)
	jvm.Send("")
	jvm.Await("started")
	// during returns the samples of some time in which something is so, and the scheduler's own count of that time.
	during := func(what func()) (record.Samples, time.Duration) {
		recording.Engine.Flush()
		earlier, before := len(recording.Samples(jvm.PID, model.OffCPU)), runDelay(jvm)
		what()
		recording.Engine.Flush()
		return recording.Samples(jvm.PID, model.OffCPU)[earlier:], runDelay(jvm) - before
	}
	const length = 5 * time.Second

	samples, delay := during(func() { time.Sleep(length) })
	near(t, int64(delay), withCause(samples, model.CauseRunQueue).Value(), 10, "run_queue", samples)
	assert.Empty(t, withCause(samples, model.CauseThrottled))
	assert.Greater(t, samples.OfThreads("work").Percent(samples.OfThreads("work").With("Waits.spin")), 95.0)

	var stopped time.Duration
	samples, _ = during(func() {
		jvm.Suspend()
		began := time.Now()
		time.Sleep(length)
		require.NoError(t, syscall.Kill(jvm.PID, syscall.SIGCONT))
		stopped = time.Since(began)
		time.Sleep(time.Second)
	})
	for _, thread := range []string{"work-0", "main", "Finalizer"} {
		near(t, int64(stopped), withCause(samples.OfThreads(thread), model.CauseStopped).Value(), 15, fmt.Sprint(thread, " stopped"), samples.OfThreads(thread))
	}

	group.SetCPUWeight(10_000) // Other tests' load must not keep them from the CPU once a period has begun.
	group.LimitCPU(5 * time.Millisecond)
	samples, _ = during(func() { time.Sleep(length) })
	work := samples.OfThreads("work")
	t.Logf("%.1f%% throttled", work.Percent(withCause(work, model.CauseThrottled)))
	assert.Greater(t, work.Percent(withCause(work, model.CauseThrottled)), 50.0, "the rest is their wait for one CPU in each period")
}
