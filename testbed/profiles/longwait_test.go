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
