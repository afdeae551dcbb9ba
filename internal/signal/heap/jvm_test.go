package heap

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/hotspot"
	"github.com/jvmtap/jvmtap/hotspot/heapscan"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

const (
	g1       = "-XX:+UseG1GC"
	parallel = "-XX:+UseParallelGC"
	serial   = "-XX:+UseSerialGC"

	zgc          = "-XX:+UseZGC"
	shenandoah   = "-XX:+UseShenandoahGC"
	experimental = "-XX:+UnlockExperimentalVMOptions"
)

var collectors = []string{g1, parallel, serial}

type symbolMap map[string]uintptr

func (s symbolMap) Lookup(name string) (remote.Address, bool) {
	address, ok := s[name]
	return remote.Address(address), ok
}

func open(t *testing.T, jvm *jvmtest.JVM) (*Scanner, error) {
	t.Helper()
	return openWith(t, jvm, Options{})
}

func openWith(t *testing.T, jvm *jvmtest.JVM, options Options) (*Scanner, error) {
	t.Helper()
	vm, err := hotspot.Open(jvm.Memory(), symbolMap(jvm.LibJVMSymbols()))
	require.NoError(t, err)
	return New(vm, options)
}

// target is a JVM and its scanner.
type target struct {
	*jvmtest.JVM
	t        *testing.T
	scanner  *Scanner
	commands int
}

func start(t *testing.T, jdk jvmtest.JDK, program jvmtest.Program) *target {
	t.Helper()
	jvm := jvmtest.Start(t, jdk, program)
	scanner, err := open(t, jvm)
	require.NoError(t, err)
	return &target{JVM: jvm, t: t, scanner: scanner}
}

func startHeaps(t *testing.T, jdk jvmtest.JDK, flags ...string) *target {
	t.Helper()
	return start(t, jdk, jvmtest.Program{Main: "Heaps", Flags: append([]string{"-Xms96m", "-Xmx96m", "-Xmn24m", "-XX:TieredStopAtLevel=1"}, flags...)})
}

// do runs commands of Heaps.java, and returns the collector that the last one caused to run.
func (j *target) do(commands ...string) (collector string) {
	j.t.Helper()
	for _, command := range commands {
		j.commands++
		j.Send(fmt.Sprintf("%d %s", j.commands, command))
		collector = j.Await(fmt.Sprintf("done %d.", j.commands))
	}
	return collector
}

func (j *target) scan() Result {
	j.t.Helper()
	result, err := j.scanner.Scan(j.t.Context())
	require.NoError(j.t, err)
	return result
}

var histogramRow = regexp.MustCompile(`(?m)^ *\d+: +(\d+) +(\d+) +(\S+)`)

// jcmd returns the JVM's own histogram, which it takes after a full GC.
func (j *target) jcmd() []model.ClassUsage {
	j.t.Helper()
	output, err := exec.Command(j.JDK.Tool("jcmd"), "-J-Xint", "-J"+serial, "-J-Dsun.tools.attach.attachTimeout=120000",
		strconv.Itoa(j.PID), "GC.class_histogram").CombinedOutput()
	require.NoError(j.t, err, "%s", output)
	var rows []model.ClassUsage
	for _, match := range histogramRow.FindAllStringSubmatch(string(output), -1) {
		row := model.ClassUsage{Class: match[3]}
		_, err := fmt.Sscan(match[1]+" "+match[2], &row.Objects, &row.Bytes)
		require.NoError(j.t, err)
		rows = append(rows, row)
	}
	return rows
}

func matching(rows []model.ClassUsage, pattern string) []model.ClassUsage {
	wanted := regexp.MustCompile(pattern)
	rows = slices.DeleteFunc(slices.Clone(rows), func(row model.ClassUsage) bool { return !wanted.MatchString(row.Class) })
	slices.SortFunc(rows, largestFirst)
	return rows
}

func objects(result Result, class string) int64 {
	for _, row := range result.Classes {
		if row.Class == class {
			return row.Objects
		}
	}
	return 0
}

// eachCollector runs a test in parallel on each JDK and collector.
func eachCollector(t *testing.T, test func(t *testing.T, jdk jvmtest.JDK, collector string)) {
	t.Parallel()
	for _, jdk := range jvmtest.All(t) {
		for _, collector := range collectors {
			t.Run(jdk.String()+collector, func(t *testing.T) {
				t.Parallel()
				test(t, jdk, collector)
			})
		}
	}
}

// safepointFlags log each safepoint, and turn off those that the JVM would take by itself.
func safepointFlags(jdk jvmtest.JDK) []string {
	flags := []string{"-Xint", "-XX:+UnlockDiagnosticVMOptions", "-XX:GuaranteedSafepointInterval=0"}
	if jdk.Version < 15 {
		flags = append(flags, "-XX:-UseBiasedLocking")
	}
	if jdk.Version == 8 {
		return append(flags, "-XX:+PrintSafepointStatistics", "-XX:PrintSafepointStatisticsCount=1")
	}
	return append(flags, "-Xlog:safepoint")
}

var safepointLine = regexp.MustCompile(`^\d+[.,]\d+: (\w[\w ]*\w) +\[|Entering safepoint region: (.+)|Safepoint "(.+)"`)

func (j *target) safepoints() (operations []string) {
	for _, line := range j.Lines() {
		if match := safepointLine.FindStringSubmatch(line); match != nil {
			operations = append(operations, strings.Join(match[1:], ""))
		}
	}
	return operations
}

func TestEqualsJcmdAfterAFullGC(t *testing.T) {
	const orders = 20_000
	eachCollector(t, func(t *testing.T, jdk jvmtest.JDK, collector string) {
		formats := [][]string{{"-XX:+UseCompressedOops"}, {"-XX:-UseCompressedOops"}}
		if jdk.Version >= 25 {
			formats = append(formats, []string{"-XX:+UseCompactObjectHeaders"}, []string{"-XX:+UseCompactObjectHeaders", "-XX:-UseCompressedOops"})
		}
		if jdk.Version == 21 && collector == g1 {
			formats = append(formats, []string{"-XX:ObjectAlignmentInBytes=32", "-XX:-UseCompressedClassPointers", "-Xshare:off"})
		}
		for _, format := range formats {
			t.Run(strings.Join(format, ""), func(t *testing.T) {
				program := jvmtest.Known("heap", slices.Concat([]string{"-Xms128m", "-Xmx128m", "-Xmn64m", collector}, format, safepointFlags(jdk))...)
				program.Args = append(program.Args, strconv.Itoa(orders))
				jvm := start(t, jdk, program)
				jvm.Await("filled")
				result := jvm.scan()
				assert.EqualValues(t, orders, objects(result, "Known$Order"))
				assert.EqualValues(t, orders/4, objects(result, "Known$Invoice"))
				assert.Equal(t, "System.gc()", result.Cause)
				assert.True(t, result.Live)
				assert.Zero(t, result.SkippedBytes)

				truth := jvm.jcmd()
				assert.Equal(t, matching(truth, `^Known\$[A-Z]`), matching(result.JVMClasses, `^Known\$[A-Z]`))
				// The JDK's own objects change when jcmd attaches, so they are compared after its GC.
				const sizeRules = `^(java\.lang\.Class|java\.lang\.String|\[B|\[C|\[J|\[Ljava\.lang\.Object;)$`
				assert.Equal(t, matching(truth, sizeRules), matching(jvm.scan().JVMClasses, sizeRules))

				require.Eventually(t, func() bool { return slices.Contains(jvm.safepoints(), "GC_HeapInspection") }, jvmtest.Patience, 10*time.Millisecond)
				assert.Len(t, jvm.safepoints(), 2, "one for System.gc() and one for jcmd")
			})
		}
	})
}

// during is a pacer that acts once, at the first step in the young or the old generation.
type during struct {
	young bool
	act   func()
}

func (d *during) Idle() error { return nil }

func (d *during) Step(hurry bool) error {
	if act := d.act; act != nil && hurry == d.young {
		d.act = nil
		act()
	}
	return nil
}

func (j *target) scanDuring(young bool, commands ...string) (Result, error) {
	pacer := &during{young: young, act: func() { j.do(commands...) }}
	histogram, err := j.scanner.heap.Histogram(pacer)
	require.Nil(j.t, pacer.act, "the scan never got that far")
	return newResult(histogram), err
}

func TestLifeOfAHeap(t *testing.T) {
	eachCollector(t, func(t *testing.T, jdk jvmtest.JDK, collector string) {
		jvm := startHeaps(t, jdk, collector)
		jvm.do("keep 100000")
		result := jvm.scan()
		assert.Empty(t, result.GC+result.Cause, "there has been no GC")
		assert.False(t, result.Live)
		assert.EqualValues(t, 100_000, objects(result, "Heaps$Node"))
		assert.Zero(t, result.SkippedBytes)

		name := jvm.do("slab 700000", "full")
		jvm.do("litter 50000")
		result = jvm.scan()
		assert.Equal(t, name, result.GC)
		assert.EqualValues(t, 100_000, objects(result, "Heaps$Node"), "what came after the GC is not counted")
		assert.GreaterOrEqual(t, result.EdenBytes, int64(50_000*24))
		assert.Contains(t, result.Classes, model.ClassUsage{Class: "Heaps$Slab[]", Objects: 1, Bytes: 16 + 4*700_000})

		name = jvm.do("keep 10000", "young")
		result = jvm.scan()
		assert.Equal(t, name, result.GC)
		assert.Contains(t, []string{"Allocation Failure", "G1 Evacuation Pause"}, result.Cause)
		assert.False(t, result.Live)
		assert.EqualValues(t, 110_000, objects(result, "Heaps$Node"))
		assert.Zero(t, result.SkippedBytes)

		result, err := jvm.scanDuring(false, "keep 10000", "young", "young")
		require.NoError(t, err, "young collections leave the old generation in place")
		assert.EqualValues(t, 110_000, objects(result, "Heaps$Node"), "as when the scan began")
		_, err = jvm.scanDuring(true, "young")
		assert.ErrorIs(t, err, heapscan.ErrOvertaken)
		_, err = jvm.scanDuring(false, "full")
		assert.ErrorIs(t, err, heapscan.ErrOvertaken)

		jvm.do("thin 100", "full")
		result = jvm.scan()
		assert.True(t, result.Live)
		assert.EqualValues(t, 118_800, objects(result, "Heaps$Node"), "scattered garbage is not worth compacting, but is not counted")
		assert.Zero(t, result.SkippedBytes)
	})
}

func TestSurvivorsLeftInEden(t *testing.T) {
	eachCollector(t, func(t *testing.T, jdk jvmtest.JDK, collector string) {
		if collector == g1 {
			return
		}
		// 12 MB of nodes, and 4 MB of old generation.
		jvm := startHeaps(t, jdk, collector, "-Xms40m", "-Xmx40m", "-Xmn36m")
		jvm.do("keep 500000", "full", "litter 100000")
		result := jvm.scan()
		assert.True(t, result.Live)
		assert.EqualValues(t, 500_000, objects(result, "Heaps$Node"))
		assert.Zero(t, result.SkippedBytes)
	})
}

// JDK 17's G1 swaps two mark bitmaps at each full GC, and either may be current when a scanner is made.
func TestGarbageThatOnlyTheMarksReveal(t *testing.T) {
	t.Parallel()
	jvm := startHeaps(t, jvmtest.Version(t, 17), g1, "-XX:ObjectAlignmentInBytes=16")
	jvm.do("keep 200000", "full")
	second, err := open(t, jvm.JVM)
	require.NoError(t, err)
	for _, want := range []int64{198_000, 196_020} {
		jvm.do("thin 100", "full")
		for _, scanner := range []*Scanner{jvm.scanner, second} {
			result, err := scanner.Scan(t.Context())
			require.NoError(t, err)
			assert.True(t, result.Live)
			assert.Equal(t, want, objects(result, "Heaps$Node"))
		}
	}
}

func TestMixedCollectionOvertakesG1(t *testing.T) {
	t.Parallel()
	// System.gc() returns when it has marked the old regions, and the next collections empty them.
	jvm := startHeaps(t, jvmtest.Default(t), g1, "-XX:+ExplicitGCInvokesConcurrent", "-XX:MaxTenuringThreshold=0", "-XX:G1HeapWastePercent=0")
	jvm.do("keep 500000", "young", "thin 2", "full")
	_, err := jvm.scanDuring(false, "young", "young", "young")
	assert.ErrorIs(t, err, heapscan.ErrOvertaken)

	jvm.do("thin 2", "young")
	result := jvm.scan()
	assert.Equal(t, Estimated, result.Content(), "a G1 that collects its old generation is traversed")
	assert.InDelta(t, 125_000, objects(result, "Heaps$Node"), stale, "which leaves the new garbage out")
}

func TestVirtualThreadStacks(t *testing.T) {
	t.Parallel()
	formats := []string{"-XX:+UseCompressedOops", "-XX:-UseCompressedOops"}
	for i, jdk := range jvmtest.Since(t, 21) {
		jvm := startHeaps(t, jdk, g1, formats[i%len(formats)])
		jvm.do("park 100")
		truth, result := matching(jvm.jcmd(), `StackChunk$`), jvm.scan()
		require.Len(t, truth, 1)
		assert.Equal(t, truth, matching(result.JVMClasses, `StackChunk$`))
		assert.Empty(t, matching(result.JVMClasses, `Filler`))
		assert.Zero(t, result.SkippedBytes)
	}
}

func TestWithoutPerfCounters(t *testing.T) {
	t.Parallel()
	jvm := startHeaps(t, jvmtest.Default(t), g1, "-XX:-UsePerfData")
	jvm.do("keep 100000", "full")
	result := jvm.scan()
	assert.EqualValues(t, 100_000, objects(result, "Heaps$Node"))
	assert.False(t, result.Live, "nothing says that the GC was a full one")
	_, err := jvm.scanDuring(false, "full")
	assert.ErrorIs(t, err, heapscan.ErrOvertaken)
}

func TestRunReportsGrowthAndThenTheJVMsEnd(t *testing.T) {
	t.Parallel()
	jvm := startHeaps(t, jvmtest.Default(t), serial)
	jvm.do("keep 1000", "full")
	ctx, cancel := context.WithTimeout(t.Context(), jvmtest.Patience)
	defer cancel()
	var counts []int64
	var last error
	jvm.scanner.Run(ctx, 50*time.Millisecond, func(result Result, err error) {
		counts, last = append(counts, objects(result, "Heaps$Node")), err
		switch len(counts) {
		case 1:
			jvm.do("keep 1000", "full")
		case 2:
			jvm.Kill()
		default:
			cancel()
		}
	})
	assert.Equal(t, []int64{1000, 2000, 0}, counts)
	assert.Error(t, last)
}

func TestJDK11sZGCIsRefused(t *testing.T) {
	t.Parallel()
	jvm := jvmtest.Start(t, jvmtest.Version(t, 11), jvmtest.Program{Main: "Heaps", Flags: []string{"-Xmx64m", experimental, zgc}})
	_, err := open(t, jvm)
	require.ErrorIs(t, err, heapscan.ErrUnsupported)
	assert.ErrorContains(t, err, "ZGC")
}
