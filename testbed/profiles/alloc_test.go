package profiles

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/jvm/hooks"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

// unthinned keeps nearly every hit, so that a few seconds give thousands of samples.
const unthinned = 10_000_000

var allocs = jvmtest.Program{Main: "Allocs"}

// seesAll returns the flags under which no allocation bypasses the probes. TestAllocMarksWhatItCannotSee has the rest.
func seesAll(jdk jvmtest.JDK) []string {
	if jdk.Version == 8 {
		return []string{"-XX:+UseG1GC"}
	}
	return nil
}

func TestAllocIsUnbiasedAcrossObjectSizes(t *testing.T) {
	jvms := subjects{launch(t, jvmtest.Default(t), allocs, "-XX:+UseSerialGC")}
	for _, jdk := range jvmtest.All(t) {
		jvms = append(jvms, launch(t, jdk, allocs, seesAll(jdk)...))
	}
	recording := record.Start(t, engine.Options{Alloc: true, FramesPerSecond: unthinned}, jvms.ready()...)
	// The arrays are larger than a TLAB, a good part of one, and about as large as the waste that it may leave.
	modes := []string{"huge", "medium", "little"}
	// The share of the medium ones reads up to 3 points low. With 3,000 MB its standard deviation is 0.3 points, and that
	// of the little ones is under 1. Every huge one is seen.
	for i, megabytes := range []string{"400", "3000", "1200"} {
		jvms.send(modes[i] + " " + megabytes)
	}
	jvms.await("truth little ")
	finish(t, recording)
	jvms.each(t, func(t *testing.T, jvm subject) {
		for _, mode := range modes {
			samples, total := recording.Samples(jvm.PID, model.Alloc).OfThreads(mode), jvm.Truth(mode)
			near(t, total, samples.Value(), 2, mode, samples)
			arrays, small := ofClass(samples.With("Allocs.array"), "byte[]"), ofClass(samples.With("Allocs.objects"), "Allocs$Small")
			share := 100 * float64(jvm.Truth(mode+".arrays")) / float64(total)
			t.Logf("%s: %.1f%% in arrays, truly %.1f%%", mode, samples.Percent(arrays), share)
			assert.InDelta(t, share, samples.Percent(arrays), 5, "%s\n%s", mode, samples)
			assert.InDelta(t, 100-share, samples.Percent(small), 5, "%s\n%s", mode, samples)
			assert.InEpsilon(t, small.Value()/24, small.Count(), 0.001, "objects")
			assert.GreaterOrEqual(t, samples.Whole(), 99.9, samples.Broken())
		}
	})
}

func TestKnownAllocDividesItsBytes(t *testing.T) {
	// With -Xbatch, C2 takes over after a number of calls, and not when its thread gets a CPU.
	// These TLABs give 8,000 samples, so that the standard deviation of a share is half a point.
	jvms := onEachJDK(t, jvmtest.Program{Main: "Allocs", Flags: []string{"-Xbatch", "-XX:TLABSize=128k", "-XX:-ResizeTLAB"}})
	recording := record.Start(t, engine.Options{Alloc: true, FramesPerSecond: unthinned}, jvms.ready()...)
	for _, jvm := range jvms {
		// JDK 8's first few hundred megabytes come from C1 code, and are unseen.
		if jvm.JDK.Version == 8 {
			jvm.Send("known 3000")
		} else {
			jvm.Send("known 1000")
		}
	}
	jvms.await("truth allocated_bytes ")
	finish(t, recording)
	jvms.each(t, func(t *testing.T, jvm subject) {
		samples := recording.Samples(jvm.PID, model.Alloc).OfThreads("known")
		near(t, jvm.Truth("allocated_bytes"), samples.Value(), 2, "bytes", samples)
		unseen := samples.Percent(samples.With("[unseen allocation]"))
		if jvm.JDK.Version == 8 {
			assert.Less(t, unseen, 20.0)
			samples = samples.Where(record.IsWhole)
		} else {
			assert.LessOrEqual(t, samples.With("[unseen allocation]").Value(), int64(2*128<<10), "no sample follows the last TLAB, and a part of the one before")
		}
		t.Logf("%.1f%% in byte[], and %.1f%% unseen", samples.Percent(ofClass(samples, "byte[]")), unseen)
		assert.InDelta(t, 75, samples.Percent(ofClass(samples.With("Known.threeQuarters"), "byte[]")), 5, "%s", samples)
		assert.InDelta(t, 25, samples.Percent(ofClass(samples.With("Known.oneQuarter"), "long[]")), 5, "%s", samples)
	})
}

// Under JDK 8's default collector, C1 code takes large arrays from eden without calling the runtime.
func TestAllocMarksWhatItCannotSee(t *testing.T) {
	jvm := launch(t, jvmtest.Version(t, 8), allocs, "-XX:+UseParallelGC")
	recording := record.Start(t, engine.Options{Alloc: true, FramesPerSecond: unthinned}, subjects{jvm}.ready()...)
	jvm.Send("huge 4000")
	total := jvm.Truth("huge")
	finish(t, recording)
	samples := recording.Samples(jvm.PID, model.Alloc).OfThreads("huge")
	near(t, total, samples.Value(), 2, "bytes", samples)
	assert.Greater(t, samples.Percent(samples.With("[unseen allocation]")), 5.0, "%s", samples)
	assert.InDelta(t, 25, samples.Percent(ofClass(samples, "Allocs$Small")), 5, "the small objects got the arrays' bytes\n%s", samples)
}

func TestAllocCapsItsWalksAndScalesTheWeights(t *testing.T) {
	// Small TLABs make far more refills than there may be walks.
	jvm := launch(t, jvmtest.Default(t), allocs, "-XX:TLABSize=32k", "-XX:-ResizeTLAB")
	const frames, sites = 30_000, 2
	recording := record.Start(t, engine.Options{Alloc: true, FramesPerSecond: frames}, subjects{jvm}.ready()...)
	started := time.Now()
	// That takes over 1,000 walks, for which the total has a standard deviation of 3%.
	jvm.Send("scattered 6000")
	total := jvm.Truth("scattered")
	elapsed := time.Since(started)
	finish(t, recording)
	// Each walk finds another stack, and so is a sample of its own.
	samples := recording.Samples(jvm.PID, model.Alloc).OfThreads("scattered")
	t.Logf("%d walks in %s", len(samples), elapsed)
	var walked int
	for _, sample := range samples {
		walked += len(sample.Stack)
	}
	t.Logf("%d frames", walked)
	assert.Less(t, float64(walked), sites*frames*(elapsed.Seconds()+1))
	near(t, total, samples.Value(), 15, "bytes", samples)
}

func TestAStrippedLibJVMGivesOneReasonForEachProfile(t *testing.T) {
	strip, err := exec.LookPath("strip")
	if err != nil {
		jvmtest.Missing(t, "strip")
	}
	jdk := jvmtest.Default(t)
	jvmtest.RequireRoot(t)
	stripped := filepath.Join(t.TempDir(), "libjvm.so")
	output, err := exec.Command(strip, "-o", stripped, jdk.LibJVM(t)).CombinedOutput()
	require.NoError(t, err, "%s", output)
	require.NoError(t, os.Chmod(stripped, 0o755))
	program := jvmtest.Known("alloc")
	program.Wrapper = []string{"unshare", "--mount", "sh", "-c", `mount --bind "$1" "$2" && shift 2 && exec "$@"`, "sh", stripped, jdk.LibJVM(t)}
	jvm := launch(t, jdk, program)
	recording := record.Start(t, engine.Options{Alloc: true, Lock: true, WallFrequency: 50}, subjects{jvm}.ready()...)
	recording.Until("the profile that needs no symbols", func() bool {
		return len(recording.Samples(jvm.PID, model.Wall).With("Known.allocate")) > 0
	})
	recording.Stop()
	var profiles []any
	for _, entry := range recording.Log.FilterMessage("A profile is not available").All() {
		profiles = append(profiles, entry.ContextMap()["profile"])
		assert.Equal(t, hooks.ErrStripped.Error(), entry.ContextMap()["error"])
	}
	assert.Equal(t, []any{"alloc"}, profiles)
	assert.Empty(t, recording.Samples(jvm.PID, model.Alloc))
}
