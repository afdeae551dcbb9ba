package debugfiles

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

var busy = jvmtest.Program{Main: "Both", Flags: []string{"-Xmx32m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"}, Source: `
public class Both {
    static volatile Object sink;
    static synchronized void hold() throws InterruptedException { Thread.sleep(20); }
    static void work() {
        try {
            while (true) { sink = new byte[1 << 20]; hold(); Thread.sleep(1); }
        } catch (InterruptedException e) { throw new IllegalStateException(e); }
    }
    public static void main(String[] args) {
        new Thread(Both::work).start();
        System.out.println("ready");
        work();
    }
}`}

var everything = engine.Options{
	Alloc: true, Lock: true, WallFrequency: 20, Spans: true, Events: map[model.EventName]model.EventOptions{model.GC: {}},
}

// hiddenFunction is one that libjvm does not export.
const hiddenFunction = "JavaThread::sleep"

func awaitSignals(recording *record.Recording, jvm *jvmtest.JVM) {
	for profile, function := range map[model.ProfileType]string{model.Alloc: "Both.work", model.Lock: "Both.hold", model.Wall: hiddenFunction} {
		recording.Until(function, func() bool { return len(recording.Samples(jvm.PID, profile).With(function)) > 0 })
	}
	recording.Until("a collection", func() bool {
		return slices.ContainsFunc(recording.Reports(jvm.PID), func(report model.Report) bool { return len(report.Spans) > 0 })
	})
}

func TestEachJVMHasOnlyItsOwnSymbols(t *testing.T) {
	t.Parallel()
	system := jvmtest.System(t)
	stripped := jvmtest.Strip(t, system)
	// These two map the very same file.
	with, without := stripped.Start(t, busy, jvmtest.DebugPackage(t)), stripped.Start(t, busy, "")
	mini := jvmtest.Strip(t, system, jvmtest.MiniDebugInfo(t, system.LibJVM(t))).Start(t, busy, "")
	recording := record.Start(t, everything, with, without, mini)
	awaitSignals(recording, with)
	awaitSignals(recording, mini)
	recording.Until("stacks without symbols", func() bool { return len(recording.Samples(without.PID, model.Wall).With("Both.work")) > 0 })
	recording.Until("locks, which need none", func() bool { return len(recording.Samples(without.PID, model.Lock)) > 0 })
	recording.Stop()
	assert.Empty(t, recording.Samples(without.PID, model.Alloc))
	assert.Empty(t, recording.Samples(without.PID, model.Wall).With(hiddenFunction))

	options := everything
	options.DebugDirs = []string{t.TempDir(), jvmtest.DebugPackage(t)}
	awaitSignals(record.Start(t, options, without), without)
}
