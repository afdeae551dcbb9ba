package heap

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/hotspot/heapscan"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

// dumpedPath is what DumpPaths.java says of one class.
type dumpedPath struct {
	objects int64
	frames  []string
	// retained goes with frames.
	retained []int64
}

func readDumpedPath(t *testing.T, line string) dumpedPath {
	number := func(text string) int64 {
		value, err := strconv.ParseInt(text, 10, 64)
		require.NoError(t, err, line)
		return value
	}
	steps := strings.Split(line, "\t")
	path := dumpedPath{objects: number(steps[0])}
	for _, step := range steps[1:] {
		frame, bytes, _ := strings.Cut(step, "=")
		path.frames, path.retained = append(path.frames, frame), append(path.retained, number(bytes))
	}
	return path
}

// mainChain returns the chain that most objects of a class have.
func mainChain(result Result, class string) (main heapscan.Chain) {
	for _, chain := range result.Chains {
		if chain.Frames[len(chain.Frames)-1] == class && chain.Objects > main.Objects {
			main = chain
		}
	}
	return main
}

func bytesBelow(result Result, frames []string) (bytes int64) {
	for _, chain := range result.Chains {
		if len(chain.Frames) >= len(frames) && slices.Equal(chain.Frames[:len(frames)], frames) {
			bytes += chain.Bytes
		}
	}
	return bytes
}

// compareWithDump traversals before and after the dump, since a leak may grow meanwhile.
func compareWithDump(t *testing.T, jvm *target, classes ...string) {
	file := filepath.Join(t.TempDir(), "heap.hprof")
	before := jvm.scan()
	jvm.Jcmd("GC.heap_dump " + file)
	after := jvm.scan()
	jvm.Kill()
	tool := jvmtest.Launch(t, jvm.JDK, jvmtest.Program{Main: "DumpPaths", Args: append([]string{file}, classes...), Classpath: jvmtest.Jars(t, "heap-dump")})
	for _, class := range classes {
		want := readDumpedPath(t, tool.Await("path "+class+"\t"))
		least, most := mainChain(before, class), mainChain(after, class)
		require.NotZero(t, least.Objects, class)
		// The tool goes on from a static field to whatever holds its class.
		frames, root := least.Frames[:len(least.Frames)-1], slices.Index(want.frames, least.Frames[0])
		require.GreaterOrEqual(t, root, 0, "%q is not in %q", frames, want.frames)
		require.Equal(t, want.frames[root:], frames)
		assert.True(t, want.objects >= least.Objects && want.objects <= most.Objects, class)

		holder, retained := frames[:1], want.retained[root]
		// Its retained sizes do not pass from an object to its class, so there the static field's are compared.
		if slices.ContainsFunc(frames, func(frame string) bool { return strings.HasSuffix(frame, ".<class>") }) {
			holder, retained = frames, want.objects*want.retained[len(want.retained)-1]
		}
		leastBytes, mostBytes := bytesBelow(before, holder), bytesBelow(after, holder)
		assert.True(t, retained >= leastBytes*99/100 && retained <= mostBytes*101/100, class)
		t.Logf("%s: %d to %d objects, and %d to %d bytes for the holder; the dump has %d and %d",
			spell(least.Frames), least.Objects, most.Objects, leastBytes, mostBytes, want.objects, retained)
	}
}

func TestHoldersAgreeWithAHeapDump(t *testing.T) {
	onlyInFull(t)
	// A dump records no sizes, and the tool assumes these.
	flags := []string{"-Xmx512m", g1, "-XX:-UseCompressedOops", "-XX:-UseCompressedClassPointers"}
	jdk := jvmtest.Version(t, 21)
	t.Run("ThreadLocal, listener and class loader", func(t *testing.T) {
		compareWithDump(t, startHolders(t, jdk, jvmtest.Program{Main: "Leaks", Flags: flags}), "Leaks$Request", "Leaks$Window", "byte[][]")
	})
	t.Run("Tomcat", func(t *testing.T) {
		jvm := holdersOf(t, jvmtest.TomcatWith(t, jdk, flags, "faults"))
		jvmtest.Until(t, "the leak to grow", func() bool {
			jvm.Consume(time.Second)
			return objects(jvm.scan(), "Shop$Visit") > 10_000
		})
		compareWithDump(t, jvm, "Shop$Visit")
	})
}
