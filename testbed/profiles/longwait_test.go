package profiles

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

func TestALongWaitInAStormIsStillASpan(t *testing.T) {
	t.Parallel()
	// An older JDK wakes a lone waiter each second, and on a loaded machine two looks may be further apart than that.
	jvms := subjects{launch(t, jvmtest.Version(t, 25), jvmtest.Program{Main: "Locks", Args: []string{"stall"}})}
	recording := record.Start(t, engine.Options{
		Lock: true, ProbeBudget: 0.001, FramesPerSecond: unthinned, Spans: true, Events: map[model.EventName]model.EventOptions{model.Monitor: {Stack: true}},
	}, jvms.ready()...)
	jvms.send("")
	recording.Until("the probes to be shed", func() bool {
		shed := recording.Engine.Stats().ShedProbes
		return shed["lock.monitor"] == int64(len(jvms)) && shed["monitor"] == int64(len(jvms))
	})
	jvms.send("")
	for _, jvm := range jvms {
		recording.Until("five looks at the wait", func() bool { return len(recording.Samples(jvm.PID, model.Lock).OfThreads("stalled")) >= 5 })
	}
	jvms.send("")
	jvms.await("truth got")
	recording.Stop()
	jvms.each(t, func(t *testing.T, jvm subject) {
		asked, got := time.UnixMilli(jvm.Truth("asked")-1), time.UnixMilli(jvm.Truth("got")+2)
		var covered time.Duration
		for _, report := range recording.Reports(jvm.PID) {
			for _, span := range report.Spans {
				if slices.Contains(span.Attributes, model.Text("thread.name", "stalled")) {
					require.Equal(t, "jvm.monitor.enter", span.Name)
					assert.Subset(t, span.Attributes, []model.Attribute{model.Bool("jvm.lock.sampled", true), model.Text("jvm.class.name", "Locks$Ledger")})
					assert.Contains(t, span.Attributes[len(span.Attributes)-1].Text, "Locks.lambda$stall")
					assert.WithinRange(t, span.Start, asked, got)
					assert.WithinRange(t, span.End, span.Start, got)
					covered += span.End.Sub(span.Start)
				}
			}
		}
		assert.Positive(t, covered)
		assert.Less(t, covered, got.Sub(asked))
		t.Logf("the spans cover %v of %v", covered, got.Sub(asked))
	})
}

// With -full it also waits the minute until the probes are back.
func TestLooksStandInForWaitsUnderWay(t *testing.T) {
	t.Parallel()
	jvms := subjects{
		launch(t, jvmtest.Version(t, 8), jvmtest.Program{Main: "Locks", Args: []string{"overtaken"}}),
		launch(t, jvmtest.Version(t, 25), jvmtest.Program{Main: "Locks", Args: []string{"overtaken"}}),
	}
	recording := record.Start(t, engine.Options{Lock: true, ProbeBudget: 0.001, FramesPerSecond: unthinned}, jvms.ready()...)
	awaitShed := func(want int) {
		recording.Until("the probes to go or come back", func() bool {
			shed := recording.Engine.Stats().ShedProbes
			return shed["lock.monitor"] == int64(want) && shed["lock.park"] == int64(want)
		})
	}
	jvms.send("")
	jvms.await("waiting")
	least := 3 * time.Second
	time.Sleep(least)
	jvms.send("")
	awaitShed(len(jvms))
	jvms.send("")
	if *full {
		time.Sleep(50 * time.Second)
		awaitShed(0)
		time.Sleep(20 * time.Second)
		least += 75 * time.Second
	}
	jvms.send("")
	jvms.await("truth monitor")
	jvms.await("truth reentrant")
	recording.Stop()
	jvms.each(t, func(t *testing.T, jvm subject) {
		for thread, class := range map[string]string{"monitor": "Locks$Ledger", "reentrant": "java.util.concurrent.locks.ReentrantLock$NonfairSync"} {
			counted := time.Duration(ofClass(recording.Samples(jvm.PID, model.Lock).OfThreads(thread), class).Value())
			t.Logf("%s: %v of %v", thread, counted, time.Duration(jvm.Truth(thread)))
			assert.GreaterOrEqual(t, counted, least, thread)
			assert.LessOrEqual(t, counted, time.Duration(jvm.Truth(thread)), thread)
		}
	})
}
