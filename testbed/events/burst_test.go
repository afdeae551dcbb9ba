package events

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

const burst = `
import java.util.concurrent.locks.LockSupport;
public class Burst {
    public static void main(String[] args) throws Exception {
        Burst blocker = new Burst();
        System.out.println("ready");
        System.in.read();
        for (int i = 0; i < 10_000; i++) {
            LockSupport.unpark(Thread.currentThread());
            LockSupport.park(blocker);
        }
        System.out.println("done");
        System.in.read();
    }
}`

// Together these bursts are many times the ring's size, so how much of them arrives depends on the scheduler.
func TestEachEventOfSimultaneousBurstsArrivesOrIsCountedAsDropped(t *testing.T) {
	jvmtest.RequireRoot(t)
	const each = 10_000
	var jvms []*jvmtest.JVM
	for range 4 {
		jvms = append(jvms, jvmtest.Start(t, jvmtest.System(t), jvmtest.Program{Main: "Burst", Source: burst, Flags: []string{"-Xmx32m"}}))
	}
	const probe = "hotspot:thread__park__begin"
	recording := record.Start(t, engine.Options{Logs: true, Metrics: true, Events: settings{model.Unpark: {}}, USDT: []string{probe}}, jvms...)
	for _, jvm := range jvms {
		jvm.Send("")
	}
	for _, jvm := range jvms {
		jvm.Await("done")
	}
	recording.Stop()
	var arrived, dropped int64
	for _, jvm := range jvms {
		o := observe(recording, jvm)
		assert.EqualValues(t, each, o.count(t, model.Unpark).Count, "the totals lose nothing")
		arrived += int64(len(o.logsOf(probe, "thread.name", "main")))
	}
	drops := recording.Engine.Stats().Dropped
	for _, count := range drops {
		dropped += count
	}
	t.Logf("%d arrived, and these were dropped: %v", arrived, drops)
	assert.Positive(t, arrived)
	for limit, count := range drops {
		var told int64
		for _, jvm := range jvms {
			for _, log := range observe(recording, jvm).logs {
				if log.Name == model.DropLogPrefix+limit {
					told += log.Attributes[0].Number
				}
			}
		}
		assert.GreaterOrEqual(t, told, count, "the JVMs' logs tell of %s", limit)
	}
	assert.EqualValues(t, each*len(jvms), arrived+dropped)
}
