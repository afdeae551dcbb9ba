package profiles

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/marker"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
	"github.com/jvmtap/jvmtap/testbed/record"
)

// unfreed is the newest native profile.
func unfreed(recording *record.Recording, jvm *jvmtest.JVM) (samples record.Samples) {
	for _, profile := range profilesOf(recording, subject{JVM: jvm}, model.NativeMemory) {
		samples = profile.Samples
	}
	return samples
}

func allocators(t *testing.T, test func(t *testing.T, env ...string)) {
	t.Run("glibc", func(t *testing.T) { test(t) })
	t.Run("jemalloc", func(t *testing.T) { test(t, jvmtest.PreloadJemalloc(t)) })
}

// deflaterBytes is what zlib asks for by default, less a few kilobytes of state.
const deflaterBytes = 256 << 10

func TestNativeBlamesWhoForgetsToEnd(t *testing.T) {
	t.Parallel()
	allocators(t, func(t *testing.T, env ...string) {
		jvm := startIncident(t, jvmtest.Default(t), "malloc", env...)
		recording := record.Start(t, engine.Options{Native: true, FramesPerSecond: unthinned}, jvm)
		jvm.Send("")
		recording.Until("a leak", func() bool { return unfreed(recording, jvm).With("Cases.forgetsToEnd").Value() > 10*deflaterBytes })
		jvm.Send("")
		leaked := jvm.Truth("leaked") * deflaterBytes
		recording.Until("the last block", func() bool { return unfreed(recording, jvm).With("Cases.forgetsToEnd").Value() >= leaked })
		finish(t, recording)
		all := unfreed(recording, jvm)
		blamed := all.With("Cases.forgetsToEnd")
		near(t, leaked, blamed.Value(), 5, "leaked bytes", all)
		// Resolving a call takes a little memory for good.
		assert.Less(t, all.With("Cases.endsProperly").Value(), int64(deflaterBytes/64), all)
		assert.Greater(t, blamed.Percent(blamed.With("Java_java_util_zip_Deflater_init")), 99.0, blamed)
		assert.EqualValues(t, 100, blamed.Whole(), blamed.Broken())
	})
}

func TestNativeFollowsEachFunction(t *testing.T) {
	t.Parallel()
	jvmtest.RequireRoot(t)
	library := filepath.Join(t.TempDir(), "libblocks.so")
	output, err := exec.Command("gcc", "-O0", "-fno-builtin", "-shared", "-fPIC", "-o", library, "testdata/blocks.c").CombinedOutput()
	require.NoError(t, err, "%s", output)
	allocators(t, func(t *testing.T, env ...string) {
		jvm := jvmtest.Start(t, jvmtest.Default(t), jvmtest.Program{Main: "Blocks", Args: []string{library}, Env: env, Flags: []string{"-Xmx64m"}, Source: `
			public class Blocks {
				static native void take();
				static native void giveBack();
				public static void main(String[] args) throws Exception {
					System.load(args[0]);
					System.out.println("ready");
					System.in.read();
					take();
					System.in.read();
					giveBack();
					System.in.read();
				}
			}`})
		recording := record.Start(t, engine.Options{Native: true, FramesPerSecond: unthinned}, jvm)
		taken := func() record.Samples { return unfreed(recording, jvm).With("Java_Blocks_take") }
		jvm.Send("")
		recording.Until("the last block", func() bool { return taken().With("last").Value() > 0 })
		want, got := map[string]int64{"last": 1}, map[string]int64{}
		for name := range strings.FieldsSeq("malloc calloc realloc memalign aligned_alloc posix_memalign valloc mmap mremap") {
			want["by_"+name] = 4096 + 8192 + 4<<20
		}
		for _, sample := range taken().With("Blocks.main") {
			names := record.Names(sample.Stack)
			got[names[slices.Index(names, "Java_Blocks_take")-1]] += sample.Value
		}
		assert.Equal(t, want, got)
		jvm.Send("")
		recording.Until("all to be freed", func() bool { return len(taken()) == 0 })
		finish(t, recording)
	})
}

func TestNativeKeepsToTheBudget(t *testing.T) {
	t.Parallel()
	jvmtest.RequireRoot(t)
	jvm := jvmtest.Start(t, jvmtest.Default(t), jvmtest.Program{Main: "Churn", Flags: []string{"-Xmx64m", "-Xint"}, Source: `
		public class Churn {
			static java.nio.ByteBuffer kept;
			static void keep(int size) { kept = java.nio.ByteBuffer.allocateDirect(size); }
			static void churn() { new java.util.zip.Inflater().end(); }
			public static void main(String[] args) throws Exception {
				keep(1); // With its classes loaded, the next call is too cheap to exceed any budget.
				churn();
				System.out.println("ready");
				System.in.read();
				keep(32 << 20);
				System.in.read();
				while (true) churn();
			}
		}`})
	recording := record.Start(t, engine.Options{Native: true, Logs: true, ProbeBudget: 0.02, FramesPerSecond: 3000}, jvm)
	jvm.Send("")
	recording.Until("the buffer", func() bool { return unfreed(recording, jvm).With("Churn.keep").Value() >= 32<<20 })
	jvm.Send("")
	recording.Until("allocations and frees to be shed, in any order", func() bool {
		shed := recording.Engine.Stats().ShedProbes
		return shed["native.malloc"] == 1 && shed["native.malloc.free"] == 1
	})
	recording.Stop()
	all := unfreed(recording, jvm)
	kept := all.With("Churn.keep").Where(func(sample model.Sample) bool { return sample.Value == 32<<20 })
	require.Len(t, kept, 1, all)
	assert.Equal(t, marker.Untracked, kept[0].Stack.Failure())
	// One of the two may be in use when its thread loses the CPU.
	assert.LessOrEqual(t, len(all.With("Churn.churn").With("Java_java_util_zip_Inflater_init")), 2, "frees that went unseen make no leak:\n%s", all)
}
