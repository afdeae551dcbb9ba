package stacks

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

func TestFiveJVMsAtOnceDivideTheirTime(t *testing.T) {
	onEachJDK(t, fastest, jvmtest.Known("split"), func(t *testing.T, samples sampler) {
		// With 6,000 samples, 3 points are nearly five standard deviations.
		work := samples.enough(t, 6000, wholeEnough)
		for function, share := range map[string]float64{"Known.sixty": 60, "Known.thirty": 30, "Known.ten": 10} {
			assert.InDelta(t, share, work.Percent(work.With(function)), 3, "%s\n%s", function, work)
		}
		assert.GreaterOrEqual(t, work.Whole(), wholeEnough, "%s", work.Broken())
	})
}

func TestRecursionIsCountedExactly(t *testing.T) {
	// -Xcomp makes the recursion itself compiled code, which it would not be after a single descent.
	modes := map[model.FrameKind][]string{
		model.Interpreted: {"-Xint"},
		model.C2:          {"-Xcomp", "-XX:-TieredCompilation", "-XX:CompileCommand=quiet", "-XX:CompileCommand=compileonly,Known::*"},
	}
	for kind, flags := range modes {
		for turn, c := range []struct{ depth, maxDepth int }{{100, 2048}, {1000, 2048}, {5000, 2048}, {5000, 8192}} {
			t.Run(fmt.Sprintf("%s %d of %d", kind, c.depth, c.maxDepth), func(t *testing.T) {
				t.Parallel()
				deep := jvmtest.Program{Main: "Known", Args: []string{"deep", "3600", fmt.Sprint(c.depth)}, Flags: flags}
				onJDKs(t, inTurn(t, turn), engine.Options{CPUFrequency: 499, MaxDepth: c.maxDepth}, deep, func(t *testing.T, samples sampler) {
					var atBottom record.Samples
					for count := int64(20); atBottom.Count() < 10; count += 20 {
						atBottom = matching(samples(count), `^Known.spin `)
					}
					for _, sample := range atBottom {
						names := record.Names(sample.Stack)
						assert.Equal(t, kind, sample.Stack[10].Kind)
						if c.depth < c.maxDepth {
							assert.Equal(t, c.depth, strings.Count(strings.Join(names, " "), "Known.descend"))
							assert.True(t, record.IsWhole(sample))
						} else {
							assert.Equal(t, []string{"Known.descend", "[truncated]"}, names[c.maxDepth-1:])
						}
					}
				})
			})
		}
	}
}

func TestNativeAndKernelFrames(t *testing.T) {
	onEachJDK(t, fast, jvmtest.Known("native"), func(t *testing.T, samples sampler) {
		work := samples(1500)
		zlib := matching(work, `(^| )deflate `)
		assert.Greater(t, work.Percent(zlib), 10.0, "%s", work)
		assert.Equal(t, zlib.Count(), matching(zlib, `deflate .*Java_java_util_zip_Deflater_deflate\w* java.util.zip.Deflater.deflate\w* .*Known.nativeCalls `).Count(), "%s", zlib)

		kernel := matching(work, `get_random_bytes_user`)
		require.NotZero(t, kernel.Count())
		assert.Equal(t, kernel.Count(), matching(kernel, `vfs_read .*read .*java.io.FileInputStream.readBytes .*Known.nativeCalls `).Count(), "%s", kernel)
		assert.Equal(t, model.Kernel, kernel[0].Stack[0].Kind)
		for _, location := range kernel[0].Stack {
			if location.Kind == model.Native && strings.Contains(location.Mapping.File, "libc.so") {
				assert.NotEmpty(t, location.Mapping.BuildID)
			}
		}
	})
}

func TestGCAndCompilerThreadsHaveNamesAndRoots(t *testing.T) {
	jvmtest.Each(t, func(t *testing.T, jdk jvmtest.JDK) {
		t.Parallel()
		jvm := jvmtest.SQL(t, jdk, "-XX:+UseG1GC", "-Xmx128m", "-Xmn4m")
		recording := observe(t, fast, jvm)
		for threads, stack := range map[string]string{
			"GC Thread#":         `G1.* (GangWorker::loop|WorkerThread::run) .*(thread_native_entry|java_start) (\S+ )?\S+$`,
			"C2 CompilerThread0": `Compile::Compile .*CompileBroker::compiler_thread_loop .*(thread_native_entry|java_start) (\S+ )?\S+$`,
		} {
			samples := recording.CPU(jvm.PID, threads, 300)
			assert.Greater(t, samples.Percent(matching(samples, stack)), 20.0, "%s", samples)
			assert.Greater(t, samples.Percent(matching(samples, `(thread_native_entry|java_start) (\S+ )?\S+$`)), 98.0, "%s", samples)
		}
	})
}
