package heap

import (
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/hotspot/heapscan"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

var full = flag.Bool("full", false, "run every collector on every JDK, and the tests on large heaps and heap dumps")

// everyCollector runs a test on each kind of collector. Without -full, each JDK takes two of them, in turn.
func everyCollector(t *testing.T, test func(t *testing.T, jdk jvmtest.JDK, flags []string)) {
	t.Parallel()
	kinds := map[int][][]string{
		8:  {{parallel}, {"-XX:+UseConcMarkSweepGC"}, {g1}, {serial}},
		11: {{serial}, {g1, "-XX:-UseCompressedOops"}, {parallel}},
		17: {{zgc}, {shenandoah}, {g1}, {parallel}, {serial}},
		21: {{g1}, {zgc, "-XX:+ZGenerational"}, {zgc}, {shenandoah}, {parallel}, {serial, "-XX:ObjectAlignmentInBytes=32"}},
		25: {{zgc}, {shenandoah, "-XX:ShenandoahGCMode=generational", "-XX:+UseCompactObjectHeaders"}, {shenandoah}, {g1}, {parallel}, {serial}},
	}
	for _, jdk := range jvmtest.All(t) {
		chosen, listed := kinds[jdk.Version]
		if !listed {
			chosen = [][]string{{zgc}, {shenandoah}, {g1}, {parallel}, {serial}}
		}
		if !*full {
			chosen = chosen[:2]
		}
		for _, flags := range chosen {
			t.Run(jdk.String()+strings.Join(flags, ""), func(t *testing.T) {
				t.Parallel()
				test(t, jdk, append([]string{experimental, "-Xms256m", "-Xmx256m", "-XX:TieredStopAtLevel=1"}, flags...))
			})
		}
	}
}

func startHolders(t *testing.T, jdk jvmtest.JDK, program jvmtest.Program) *target {
	t.Helper()
	return holdersOf(t, jvmtest.Start(t, jdk, program))
}

func holdersOf(t *testing.T, jvm *jvmtest.JVM) *target {
	t.Helper()
	scanner, err := openWith(t, jvm, Options{Holders: true, Graph: true})
	require.NoError(t, err)
	return &target{JVM: jvm, t: t, scanner: scanner}
}

var packages = regexp.MustCompile(`\b(java|jdk)\.([a-z]+\.)+`)

func spell(frames []string) string { return packages.ReplaceAllString(strings.Join(frames, " > "), "") }

// held sums the chains that match a pattern, in which the JDK's classes have no package and * is any text.
func held(result Result, pattern string) (objects, bytes int64) {
	wanted := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$")
	for _, chain := range result.Chains {
		if wanted.MatchString(spell(chain.Frames)) {
			objects, bytes = objects+chain.Objects, bytes+chain.Bytes
		}
	}
	return objects, bytes
}

// heavyChains is for the message of a failure.
func heavyChains(result Result) string {
	var lines []string
	for _, chain := range result.Chains {
		if chain.Bytes > result.Estimate.Bytes/200 {
			lines = append(lines, fmt.Sprintf("%s: %d", spell(chain.Frames), chain.Objects))
		}
	}
	slices.Sort(lines)
	return fmt.Sprintf("%+v\n%s", *result.Estimate, strings.Join(lines, "\n"))
}

// A dead word on a stack may still point at the last few objects that a loop made.
const stale = 10

func TestHoldersOfCasesLeak(t *testing.T) {
	everyCollector(t, func(t *testing.T, jdk jvmtest.JDK, flags []string) {
		jvm := startHolders(t, jdk, jvmtest.Program{Main: "Cases", Args: []string{"leak", "3600"}, Flags: flags})
		result := jvm.scan()
		_, sessions := held(result, "Cases$Registry.SESSIONS > *")
		_, spare := held(result, "Cases$Pool.SPARE > *")
		t.Logf("SESSIONS %d, SPARE %d, %+v", sessions, spare, *result.Estimate)
		assert.InEpsilon(t, 40e6, sessions, 0.15)
		assert.InEpsilon(t, 10e6, spare, 0.15)
		payloads, _ := held(result, "Cases$Registry.SESSIONS > HashMap.table > HashMap$Node[] > HashMap$Node.value > Cases$Session.payload > byte[]")
		assert.EqualValues(t, 20_000, payloads, heavyChains(result))

		var inGraph int64
		for _, edge := range result.Graph {
			inGraph += edge.Bytes
		}
		_, inChains := held(result, "*")
		assert.Equal(t, []int64{result.Estimate.Bytes, result.Estimate.Bytes}, []int64{inChains, inGraph}, "each object is in one chain and one edge")
		assert.Greater(t, result.Estimate.CoveragePercent(), int64(50))

		// Without --holders too, every collector gives a histogram.
		scanner, err := open(t, jvm.JVM)
		require.NoError(t, err)
		histogram, err := scanner.Scan(t.Context())
		require.NoError(t, err)
		assert.InDelta(t, 20_000, objects(histogram, "Cases$Session"), stale)
	})
}

// knownLeaks is what Leaks.java holds: each chain, and its number of arrays.
func knownLeaks(jdk jvmtest.JDK) map[string]int64 {
	leaks := map[string]int64{
		"thread worker > Thread.threadLocals > ThreadLocal$ThreadLocalMap.table > ThreadLocal$ThreadLocalMap$Entry[] > " +
			"ThreadLocal$ThreadLocalMap$Entry.value > ArrayList.elementData > Object[] > Leaks$Request.body > byte[]": 4000,
		"Leaks.BUS > Leaks$Bus.listeners > CopyOnWriteArrayList.array > Object[] > Leaks$Window$Repaint.this$0 > Leaks$Window.pixels > byte[]": 3000,

		"Leaks.PLUGINS > ArrayList.elementData > Object[] > Leaks$Plugin.<class> > Leaks$Plugin.TABLES > byte[][] > byte[]": 2000,

		"Leaks$Plugin$Own.CACHE > Object[] > byte[]":                                600,
		"thread pool-*-exec-* > Thread.threadLocals > * > Leaks$Note.text > byte[]": 300,

		"Leaks.QUEUE > LinkedList.*st > LinkedList$Node.item > Leaks$Job.input > byte[]":                       2000,
		"Leaks.INDEX > TreeMap.root > TreeMap$Entry.value > Leaks$Page.text > byte[]":                          1500,
		"Leaks.tree > Leaks$Folder.children > ArrayList.elementData > Object[] > Leaks$Folder.icon > byte[]":   1022,
		"Leaks.SOFT > ArrayList.elementData > Object[] > SoftReference.referent > Leaks$Cached.value > byte[]": 500,
		"thread batch > [probably a local variable] > Leaks$Row[] > Leaks$Row.cells > byte[]":                  700,
	}
	if jdk.Version >= 21 {
		leaks["* > [probably a local variable] > Leaks$Draft[] > Leaks$Draft.text > byte[]"] = 300
	}
	return leaks
}

func TestKnownLeaks(t *testing.T) {
	everyCollector(t, func(t *testing.T, jdk jvmtest.JDK, flags []string) {
		result := startHolders(t, jdk, jvmtest.Program{Main: "Leaks", Flags: flags}).scan()
		for chain, want := range knownLeaks(jdk) {
			got, _ := held(result, chain)
			assert.InDelta(t, want, got, stale, "%s\n%s", chain, heavyChains(result))
		}
		assert.True(t, slices.ContainsFunc(result.Chains, func(c heapscan.Chain) bool { return c.Frames[0] == "thread pool-*-exec-*" }))
		if !slices.Contains(flags, zgc) && !slices.Contains(flags, shenandoah) {
			assert.LessOrEqual(t, result.Estimate.ErrorPercent(), int64(1), "nothing moves or changes")
		}
		assert.Less(t, objects(result, "Leaks$Forgotten"), int64(stale))
		weak, _ := held(result, "Leaks.WEAK > * > Leaks$Forgotten*")
		assert.Zero(t, weak)
	})
}

// collecting is a pacer that lets the JVM collect, at some of the steps of a traversal.
type collecting struct {
	jvm          *target
	steps, every int
	command      string
}

func (c *collecting) Idle() error { return nil }

func (c *collecting) Step(bool) error {
	c.steps++
	if c.steps%c.every == 0 {
		c.jvm.do(c.command)
	}
	return nil
}

// A list is the hardest case, since all of it hangs on the one node that the traversal is at.
func TestTraversalFollowsAListThatMoves(t *testing.T) {
	t.Parallel()
	jdk := jvmtest.Default(t)
	for name, flags := range map[string][]string{
		"G1": {g1, "-Xmn96m"}, "Serial": {serial, "-Xmn96m"}, "ZGC": {zgc, "-XX:ZFragmentationLimit=0"},
		"Shenandoah": {shenandoah, "-XX:ShenandoahGarbageThreshold=0", "-XX:ShenandoahImmediateThreshold=100"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			jvm := startHolders(t, jdk, jvmtest.Program{Main: "Heaps", Flags: append([]string{experimental, "-Xms256m", "-Xmx256m"}, flags...)})
			jvm.do("keep 400000", "thin 2")
			pacer := &collecting{jvm: jvm, every: 300, command: "full"}
			if flags[0] == g1 || flags[0] == serial {
				pacer.command = "young"
			}
			traversal, err := jvm.scanner.heap.Traverse(pacer, heapscan.TraversalOptions{Chains: true, BitmapBytes: bitmapBytesPerGiB})
			require.NoError(t, err)
			result := traversalResult(traversal)
			require.Greater(t, pacer.steps, 2*pacer.every)
			nodes, _ := held(result, "Heaps.head > Heaps$Node")
			assert.InDelta(t, 200_000, nodes, 1, heavyChains(result))
		})
	}
}

func TestABusyQueueStaysWithItsHolder(t *testing.T) {
	t.Parallel()
	const length, itemsOfATurn, leastBytesOfAnItem = 30_000, 40, 256
	for _, c := range [][2]string{{g1, "turn"}, {zgc, "turn"}, {g1, "full"}, {zgc, "full"}} {
		t.Run(c[0]+c[1], func(t *testing.T) {
			t.Parallel()
			jvm := startHolders(t, jvmtest.Version(t, 25), jvmtest.Program{Main: "Queues", Flags: []string{
				c[0], "-Xms128m", "-Xmx1g", "-XX:-ZProactive", "-XX:TieredStopAtLevel=1", // No GC comes unasked.
			}})
			traversal, err := jvm.scanner.heap.Traverse(&collecting{jvm: jvm, every: 2, command: c[1]}, heapscan.TraversalOptions{Chains: true, BitmapBytes: bitmapBytesPerGiB})
			require.NoError(t, err)
			require.Less(t, jvm.commands*itemsOfATurn, length*2/3)
			result := traversalResult(traversal)
			for _, root := range []string{"Queues.LIST", "Queues.BLOCKING"} {
				items, _ := held(result, root+" > * > Queues$Item")
				t.Logf("%s has %d items, %+v", root, items, *result.Estimate)
				assert.InDelta(t, length, items, float64(stale+traversal.DoubtfulBytes/leastBytesOfAnItem), "the stated error covers it: %s", heavyChains(result))
				if c[1] == "turn" {
					assert.InDelta(t, length, items, float64(jvm.commands*itemsOfATurn), "only what came or went is off: %s", heavyChains(result))
				}
			}
		})
	}
}

func TestTraversalWithoutRoomIsRefused(t *testing.T) {
	t.Parallel()
	jvm := startHolders(t, jvmtest.Default(t), jvmtest.Program{Main: "Cases", Args: []string{"leak", "3600"}, Flags: []string{"-Xmx128m"}})
	jvm.scanner.traversalOptions.BitmapBytes = 64 << 10
	_, err := jvm.scanner.Scan(t.Context())
	require.ErrorIs(t, err, heapscan.ErrTooLarge)
	assert.ErrorContains(t, err, "--max-gib")
}
