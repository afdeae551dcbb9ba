package memory

import (
	"flag"
	"fmt"
	"math"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal/memory"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

var full = flag.Bool("full", false, "run every collector on every JDK")

const mebibyte = 1 << 20

func TestMain(m *testing.M) { jvmtest.RunIsolated(m) }

func outside(flags ...string) jvmtest.Program {
	return jvmtest.Program{Main: "Outside", Flags: append([]string{"-Xmx128m", "-XX:+UnlockExperimentalVMOptions"}, flags...)}
}

// open returns a function that takes a breakdown, and checks that it adds up.
func open(t testing.TB, jvm *jvmtest.JVM) func() *model.ResidentMemory {
	jvmtest.RequireRoot(t)
	process, err := discovery.Open(model.PID(jvm.PID))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, process.Close()) })
	opened, err := observed.Open(t.Context(), observed.NewHost(observed.HostOptions{}), process)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, opened.Close()) })
	reader := memory.New(opened)
	return func() *model.ResidentMemory {
		resident, err := reader.Read()
		require.NoError(t, err)
		var sum int64
		for _, bytes := range resident.All() {
			require.GreaterOrEqual(t, bytes, int64(0))
			sum += bytes
		}
		require.Equal(t, resident.Total, sum)
		return resident
	}
}

// named adds up the parts that were counted page by page. The rest is only what they leave of the total.
func named(resident *model.ResidentMemory) (sum int64) {
	for part, bytes := range resident.All() {
		if part != model.OtherPart {
			sum += bytes
		}
	}
	return sum
}

func kernelsFigure(t *testing.T, jvm *jvmtest.JVM) int64 {
	proc, err := procfs.NewProc(jvm.PID)
	require.NoError(t, err)
	rollup, err := proc.ProcSMapsRollup()
	require.NoError(t, err)
	return int64(rollup.Rss)
}

// heapFileSizes returns the kernel's figures for ZGC's heap: the resident size, which counts a page once for each of its
// mappings, and the proportional size, which counts it once.
func heapFileSizes(t *testing.T, jvm *jvmtest.JVM) (all, once int64) {
	smaps, err := os.ReadFile(fmt.Sprintf("/proc/%d/smaps", jvm.PID))
	require.NoError(t, err)
	for _, match := range regexp.MustCompile(`(?s)/memfd:java_heap.*?\nRss: +(\d+) kB\nPss: +(\d+) kB`).FindAllStringSubmatch(string(smaps), -1) {
		var rss, pss int64
		_, err := fmt.Sscan(match[1]+" "+match[2], &rss, &pss)
		require.NoError(t, err)
		all, once = all+rss<<10, once+pss<<10
	}
	return all, once
}

type failures []string

func (f *failures) Errorf(format string, args ...any) { *f = append(*f, fmt.Sprintf(format, args...)) }

func TestPartsAgreeWithNativeMemoryTracking(t *testing.T) {
	const latest = math.MaxInt
	settings := []struct {
		flags           string
		from, to, usual int
	}{
		{"-XX:+UseG1GC", 8, latest, 0}, {"-XX:+UseParallelGC", 8, latest, 21}, {"-XX:+UseSerialGC", 8, latest, 17},
		{"-XX:+UseZGC", 17, 22, 21}, {"-XX:+UseZGC", 23, latest, 25}, {"-XX:+UseShenandoahGC", 17, latest, -1}, {"-XX:+UseConcMarkSweepGC", 8, 11, -1},
		{"-XX:+UseG1GC -XX:-UseCompressedClassPointers -Xshare:off", 8, 21, -1},
	}
	jvmtest.Each(t, func(t *testing.T, jdk jvmtest.JDK) {
		t.Parallel()
		for _, s := range settings {
			if jdk.Version < s.from || jdk.Version > s.to || !*full && s.usual != 0 && s.usual != jdk.Version {
				continue
			}
			t.Run(s.flags, func(t *testing.T) {
				jvm := jvmtest.Start(t, jdk, outside(append(strings.Fields(s.flags), "-Xms128m", "-XX:+AlwaysPreTouch", jvmtest.TrackNativeMemory)...))
				jvm.Do("threads", 20)
				zgc := s.flags == "-XX:+UseZGC"
				if zgc {
					jvm.Do("collect", 2) // Each cycle uses another mapping of the heap.
				}
				read := open(t, jvm)
				// The JVM may still be at work between its answer and ours. A wrong range never agrees.
				for attempt := 1; ; attempt++ {
					var c failures
					tracked, got := jvm.NativeMemory(), read()
					t.Logf("%v\n%+v", got.Parts, tracked)
					compare(&c, tracked, got, jdk, zgc)
					kernels := kernelsFigure(t, jvm)
					if zgc {
						all, once := heapFileSizes(t, jvm)
						assert.Equal(&c, jdk.Version < 23, all > once+mebibyte, "only the older ZGC maps its heap several times")
						assert.InDelta(&c, once, got.Parts[model.HeapPart], mebibyte/4)
						kernels -= all - once
					}
					assert.InEpsilon(&c, kernels, named(got), 0.05)
					assert.InEpsilon(&c, kernels, got.Total, 0.02)
					if len(c) == 0 {
						return
					}
					require.Less(t, attempt, 5, strings.Join(c, "\n"))
				}
			})
		}
	})
}

func compare(c *failures, tracked jvmtest.NativeMemory, got *model.ResidentMemory, jdk jvmtest.JDK, zgc bool) {
	agrees := func(part model.MemoryPart, want int64) {
		assert.InDelta(c, want, got.Parts[part], mebibyte/4+float64(want)/100, part)
	}
	ranges := tracked.Resident
	if zgc && jdk.Version >= 23 {
		assert.NotContains(c, got.Parts, model.GCPart)
		assert.Equal(c, []string{"gc: generational ZGC's tables count as malloc and other"}, got.Missing)
	} else {
		assert.Empty(c, got.Missing)
	}
	agrees(model.CodePart, ranges["Code"])
	agrees(model.MetaspacePart, ranges["Class"]+ranges["Metaspace"]+ranges["Shared class space"])
	agrees(model.StacksPart, ranges["Thread Stack"])
	assert.Greater(c, got.Parts[model.StacksPart], int64(mebibyte))
	assert.Less(c, got.Parts[model.OtherPart], got.Total/20)
	if zgc {
		assert.EqualValues(c, 128*mebibyte, got.Parts[model.HeapPart])
		return
	}
	agrees(model.HeapPart, tracked.Heap)
	// JDK 8 gives the tables of CMS no name.
	agrees(model.GCPart, ranges["GC"]+ranges["Unknown"])
	// The figure of JDK 28 is far below what the kernel shows of the same ranges.
	if jdk.Version >= 21 && jdk.Version <= 25 {
		assert.InDelta(c, tracked.Stacks-tracked.Guards/2, got.Parts[model.StacksPart], float64(tracked.Guards/2+mebibyte/4), "stacks")
	}
}

func TestEachPartGrowsByWhatTheProgramTook(t *testing.T) {
	t.Parallel()
	// Without a compiler, nothing else takes memory meanwhile.
	jvm := jvmtest.Start(t, jvmtest.Default(t), outside("-XX:+UseSerialGC", "-Xint", "-Xms128m", "-XX:+AlwaysPreTouch"))
	read := open(t, jvm)
	for _, step := range []struct {
		command string
		part    model.MemoryPart
	}{
		{"direct", model.DirectPart}, {"large", model.MallocPart}, {"small", model.MallocPart}, {"map", model.MappedPart}, {"sparse", model.MappedPart},
	} {
		const amount = 32
		before, total := read(), kernelsFigure(t, jvm)
		jvm.Do(step.command, amount)
		after, grown := read(), kernelsFigure(t, jvm)-total
		// A file system may map more of a file than was touched.
		if step.part != model.MappedPart {
			grown = amount * mebibyte
		}
		require.GreaterOrEqual(t, grown, int64(amount*mebibyte))
		for part, bytes := range after.All() {
			want := map[model.MemoryPart]int64{step.part: grown}[part]
			assert.InDelta(t, want, bytes-before.Parts[part], 3*mebibyte, "%s after %s", part, step.command)
		}
	}
}

func TestDirectBuffersAreCountedBetweenPauses(t *testing.T) {
	t.Parallel()
	jvm := jvmtest.Start(t, jvmtest.Default(t), outside("-XX:+UseG1GC"))
	jvm.Do("direct", 16)
	read := open(t, jvm)
	read()
	jvm.Send("0 collect 1000")
	for range 5 {
		jvm.Consume(20 * time.Millisecond)
		got := read()
		assert.Empty(t, got.Missing)
		assert.InDelta(t, 16*mebibyte, got.Parts[model.DirectPart], mebibyte)
	}
}

func TestAnotherAllocatorIsNamed(t *testing.T) {
	t.Parallel()
	program := outside("-XX:+UseG1GC")
	program.Env = []string{jvmtest.PreloadJemalloc(t)}
	jvm := jvmtest.Start(t, jvmtest.Default(t), program)
	jvm.Do("direct", 16)
	jvm.Do("large", 32)
	got := open(t, jvm)()
	assert.NotContains(t, got.Parts, model.MallocPart)
	assert.Equal(t, []string{"malloc: the JVM uses libjemalloc, and only glibc's memory can be recognised"}, got.Missing)
	assert.InDelta(t, 16*mebibyte, got.Parts[model.DirectPart], mebibyte)
	assert.Greater(t, got.Parts[model.OtherPart], int64(32*mebibyte))
	assert.Less(t, got.Parts[model.GCPart], int64(8*mebibyte))
}

func BenchmarkRead(b *testing.B) {
	for name, c := range map[string]struct {
		heap    string
		threads int
	}{"small": {"128m", 0}, "4GiB": {"4g", 0}, "1000threads": {"128m", 1000}} {
		b.Run(name, func(b *testing.B) {
			jvm := jvmtest.Start(b, jvmtest.Default(b), outside("-XX:+UseG1GC", "-XX:+AlwaysPreTouch", "-Xms"+c.heap, "-Xmx"+c.heap))
			jvm.Do("threads", c.threads)
			read := open(b, jvm)
			for read(); b.Loop(); {
				read()
			}
		})
	}
}
