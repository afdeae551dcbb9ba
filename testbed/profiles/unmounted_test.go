package profiles

import (
	"encoding/hex"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/marker"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

// awaitSamples waits until some threads of each JVM have been in this many samples of its virtual threads.
func (s subjects) awaitSamples(recording *record.Recording, threads string, count int) {
	for _, jvm := range s {
		recording.Until("samples of "+threads, func() bool {
			periods := map[int64]bool{}
			for _, sample := range recording.Samples(jvm.PID, model.OffCPU).OfThreads(threads).Where(isEstimated) {
				periods[sample.Value] = true
			}
			return len(periods) >= count
		})
	}
}

func isEstimated(sample model.Sample) bool { return sample.Wait.Estimated }

// This runs alone: beside other tests' load, the threads would mostly wait for a carrier.
func TestOffCPUHasEachWaitOfAVirtualThread(t *testing.T) {
	var jvms subjects
	for _, jdk := range jvmtest.Since(t, 21) {
		collectors := []string{"-XX:+UseG1GC"}
		if *full {
			collectors = append(collectors, "-XX:+UseZGC")
		}
		for _, collector := range collectors {
			program := jvmtest.Program{Main: "VirtualWaits", Classpath: jvmtest.Jars(t, "sdk"), Flags: []string{"-Xmx128m", "-XX:TieredStopAtLevel=1", collector}}
			jvmtest.RequireRoot(t)
			jvms = append(jvms, subject{jvmtest.Launch(t, jdk, program), jdk.String() + collector})
		}
	}
	options := onlyWaits(time.Second)
	options.SpanLinks, options.RequestSpans = true, true
	recording := record.Start(t, options, jvms.ready()...)
	for _, jvm := range jvms {
		recording.Until("a trace id", func() bool {
			return slices.ContainsFunc(recording.Samples(jvm.PID, model.OffCPU), func(sample model.Sample) bool { return sample.Link != model.Link{} })
		})
	}
	jvms.send("")
	jvms.awaitSamples(recording, "nap", 35)
	jvms.send("")
	jvms.awaitSamples(recording, "queued", 20)
	jvms.send("")
	jvms.await("truth queued")
	finish(t, recording)

	jvms.each(t, func(t *testing.T, jvm subject) {
		all := recording.Samples(jvm.PID, model.OffCPU)
		for _, c := range []struct {
			method, class string
			cause         model.WaitCause
		}{
			{"query", "", model.CauseSocket}, {"nap", "", model.CauseSleep}, {"backOff", "", model.CauseSleep},
			{"poll", "java.util.concurrent.locks.AbstractQueuedSynchronizer$ConditionObject", model.CauseWait},
			{"listenTo", "VirtualWaits$Mailbox", model.CauseWait},
			{"queueUp", "java.util.concurrent.locks.ReentrantLock$FairSync", model.CauseLock},
		} {
			samples := all.OfThreads(c.method)
			near(t, jvm.Truth(c.method), samples.Value(), 20, c.method, samples)
			explained := withCause(samples, c.cause).With("VirtualWaits." + c.method).Where(record.IsWhole)
			if c.class != "" {
				explained = ofClass(explained, c.class)
			}
			assert.Greater(t, samples.Percent(explained), 80.0, "%s:\n%s", c.method, samples)
			unmounts := c.method != "listenTo" || jvm.JDK.Version >= 24
			for _, sample := range explained {
				assert.Equal(t, unmounts, sample.Wait.Estimated, c.method)
				assert.NotZero(t, sample.Link, c.method)
				assert.Contains(t, jvm.Lines(), requestLine(c.method, sample.Link.Trace))
			}
			near(t, jvm.Truth(c.method), spanTime(t, recording, jvm, c.method, c.cause, unmounts), 20, "the spans of "+c.method, samples)
		}
		// The poller forgets a descriptor just before it wakes the thread, which then has no peer.
		sockets := withCause(all.With("VirtualWaits.query"), model.CauseSocket)
		withPeer := sockets.Where(func(sample model.Sample) bool { return sample.Wait.Subject() != "" })
		assert.Greater(t, sockets.Percent(withPeer), 80.0)
		for _, sample := range withPeer {
			assert.Equal(t, fmt.Sprint("127.0.0.1:", jvm.Truth("port")), sample.Wait.Subject())
		}
		owners := recording.Samples(jvm.PID, model.LockOwner).With("VirtualWaits.hold")
		near(t, jvm.Truth("queueUp"), owners.Value(), 20, "the lock's owner", recording.Samples(jvm.PID, model.LockOwner))

		queued, pinned := withCause(all.OfThreads("queued"), model.CauseCarrier), all.OfThreads("pinned")
		near(t, jvm.Truth("queued"), queued.Value(), 20, "the wait for a carrier", queued)
		near(t, jvm.Truth("pinned"), pinned.Value(), 20, "pinned threads", pinned)

		idle := all.OfThreads("idle")
		assert.Empty(t, idle.Where(func(sample model.Sample) bool { return sample.Wait.Cause != model.CauseIdle }).String())
		assert.NotEmpty(t, idle.With("java.net.ServerSocket.accept"))
		assert.NotEmpty(t, idle.With("java.net.Socket$SocketInputStream.read"))
	})
}

func requestLine(method string, trace model.TraceID) string {
	return "request " + method + " " + hex.EncodeToString(trace[:])
}

// spanTime adds up the spans of a method's waits, each of which must be in one of its requests.
func spanTime(t *testing.T, recording *record.Recording, jvm subject, method string, cause model.WaitCause, estimated bool) (sum int64) {
	names := map[string]int{}
	for _, report := range recording.Reports(jvm.PID) {
		for _, span := range report.Spans {
			names[span.Name]++
			if span.Name == string(cause)+" VirtualWaits."+method {
				assert.Contains(t, jvm.Lines(), requestLine(method, span.Trace))
				assert.Equal(t, estimated, slices.Contains(span.Attributes, model.Bool(model.EstimatedKey, true)), span.Name)
				sum += int64(span.End.Sub(span.Start))
			}
		}
	}
	assert.NotZero(t, sum, "the spans are %v", names)
	return sum
}

func TestAFewStuckVirtualThreadsShowInACrowd(t *testing.T) {
	if !*full {
		t.Skip("`make accuracy` runs this")
	}
	const stuck, intervals = 24, 3
	costs := map[int]float64{}
	for _, crowd := range []int{100, 100_000} {
		jvm := launch(t, jvmtest.Default(t), jvmtest.Program{Main: "Waiters", Args: []string{"crowd", fmt.Sprint(crowd)}}, "-Xmx512m", "-XX:+UseG1GC")
		recording := record.Start(t, engine.Options{OffCPU: true, Interval: 10 * time.Second}, subjects{jvm}.ready()...)
		await := func(count int) {
			recording.Until("an interval", func() bool { return len(recording.Reports(jvm.PID)) >= count })
		}
		await(1)
		jvm.Send("")
		await(2)
		began, used := time.Now(), observed.CPUTime(0)
		time.Sleep(intervals * 10 * time.Second) // Polling would add to the cost.
		await(2 + intervals)
		costs[crowd] = 100 * float64(observed.CPUTime(0)-used) / float64(time.Since(began))
		finish(t, recording)
		jvm.Kill()

		var all record.Samples
		var elapsed time.Duration
		for _, profile := range profilesOf(recording, jvm, model.OffCPU)[2 : 2+intervals] {
			samples := record.Samples(profile.Samples)
			waiting := float64(withCause(samples.With("Waiters.hang"), model.CauseSleep).Value()) / float64(profile.Duration)
			t.Logf("among %d idle threads, %.1f of the %d stuck ones show", crowd, waiting, stuck)
			require.Greater(t, waiting, 0.8*stuck)
			all, elapsed = append(all, samples...), elapsed+profile.Duration
		}
		idle := withCause(all, model.CauseIdle).Where(func(sample model.Sample) bool {
			return sample.Thread.Name == "parked" || sample.Stack.Failure() == marker.LostStack
		})
		near(t, int64(crowd)*int64(elapsed), idle.Value(), 10, "the idle time", all.OfThreads("parked"))
	}
	t.Logf("percent of a core, by the number of threads: %v", costs)
	assert.Less(t, costs[100_000], 2*costs[100])
}

const lateVirtual = `
public class LateVirtual {
    public static void main(String[] args) throws Exception {
        System.out.println("ready");
        System.in.read();
        Thread.startVirtualThread(java.util.concurrent.locks.LockSupport::park);
        System.out.println("started");
        System.in.read();
    }
}`

func TestAStrippedJVMSaysThatItsVirtualThreadsAreMissing(t *testing.T) {
	t.Parallel()
	jvm := jvmtest.Strip(t, jvmtest.Version(t, 21)).Start(t, jvmtest.Program{Main: "LateVirtual", Source: lateVirtual, Flags: []string{"-Xmx32m"}}, "")
	recording := record.Start(t, engine.Options{OffCPU: true, Lock: true}, jvm)
	marked := func(profileType model.ProfileType) bool {
		return slices.ContainsFunc(profilesOf(recording, subject{JVM: jvm}, profileType), func(p model.Profile) bool {
			return slices.Contains(p.Attributes, model.Bool(model.VirtualMissingKey, true))
		})
	}
	recording.Until("a report", func() bool { return len(profilesOf(recording, subject{JVM: jvm}, model.OffCPU)) > 0 })
	assert.False(t, marked(model.OffCPU), "it has had no virtual thread yet")

	jvm.Send("")
	jvm.Await("started")
	recording.Until("the mark", func() bool { return marked(model.OffCPU) && marked(model.Lock) })
	recording.Stop()
	assert.Equal(t, 1, recording.Log.FilterMessageSnippet("virtual threads are missing").Len())
}
