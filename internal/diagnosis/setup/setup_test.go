package setup

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/query"
	"github.com/jvmtap/jvmtap/internal/store"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

var start = time.Date(2026, 1, 31, 14, 0, 0, 0, time.UTC)

// subject stores six intervals of 10 s, which fill is given in turn.
func subject(t *testing.T, fill func(seconds float64, report *model.Report)) *check.Subject {
	var memory store.Memory
	resource := model.Resource{ServiceName: "shop", PID: 7, StartTime: start}
	for i := range time.Duration(6) {
		end := start.Add((i + 1) * 10 * time.Second)
		report := model.Report{Resource: resource, End: end, Readings: []model.Reading{{Time: end}}}
		fill(end.Sub(start).Seconds(), &report)
		require.NoError(t, memory.Add(report))
	}
	within := index.Range{From: index.At(start), To: index.At(start.Add(time.Minute))}
	reader, err := query.Open(memory.Catalog(), "shop", query.Checks, within)
	require.NoError(t, err)
	s := (&check.Source{Service: "shop", Reader: reader}).NewSubject(resource.JVMID(), within)
	s.Resource, s.Observed = resource, index.Ranges{within}
	return s
}

func TestAdviceOnFlagsNeedsAReason(t *testing.T) {
	type load struct{ cpus, cores, paused, container float64 }
	idle, busy := load{cpus: 8}, load{cpus: 8, cores: 2, paused: 0.1}
	for _, c := range []struct {
		collector, flags string
		load
		want string
	}{
		{"G1", "", busy, ""},
		{"G1", "UseCompiler=0 UseOnStackReplacement=0", busy, "all code is interpreted, and the JVM uses 2.0 cores"},
		{"G1", "UseCompiler=0 UseOnStackReplacement=0", idle, ""},
		{"G1", "UseCompiler=0", busy, ""},
		{"G1", "TieredStopAtLevel=1", busy, "the optimising compiler is off"},
		{"G1", "TieredStopAtLevel=1", idle, ""},
		{"G1", "VerifyAfterGC=1", busy, "each GC verifies the heap, and pauses take 10%"},
		{"G1", "UseTLAB=0", busy, "without buffers"},
		{"G1", "CheckJNICalls=1", busy, "JNI"},
		{"Serial", "ParallelGCThreads=0", busy, "one of 8 CPUs"},
		{"Serial", "ParallelGCThreads=0", load{cpus: 1, paused: 0.1}, ""},
		{"Serial", "ParallelGCThreads=0", idle, ""},
		{"Parallel", "ParallelGCThreads=1", busy, "one thread for 8 CPUs"},
		{"G1", "ParallelGCThreads=43", busy, "43 threads for 8 CPUs"},
		{"G1", "ParallelGCThreads=43", idle, ""},
		{"G1", "UseCompressedOops=0 MaxHeapSize=34359738368", idle, "too large for compressed references"},
		{"G1", "UseCompressedOops=0 MaxHeapSize=68719476736", idle, ""},
		{"G1", "UseCompressedOops=0", idle, "not compressed"},
		{"ZGC", "UseCompressedOops=0", idle, ""},
		{"G1", "", load{container: 2 << 30}, "in a container that may use"},
		{"G1", "", load{container: 3 << 30}, ""},
		{"G1", "BytecodeVerificationRemote=0", idle, "not verified"},
	} {
		s := subject(t, func(seconds float64, report *model.Report) {
			report.Readings[0].Points = []model.Point{
				{Name: "jvm.cpu.count", Value: c.cpus}, {Name: "jvm.container.memory.limit", Value: c.container},
				{Name: "jvm.cpu.time", Value: c.cores * seconds, Counter: true, Since: start},
				{Name: "jvm.safepoint.time", Value: c.paused * seconds, Counter: true, Since: start},
			}
		})
		const usual = "MaxHeapSize=2147483648 ParallelGCThreads=8 TieredCompilation=1 TieredStopAtLevel=4 UseCompiler=1 UseOnStackReplacement=1 "
		s.Settings = model.ParseSettings(map[string]string{"jvm.gc.collector": c.collector, "jvm.flags": usual + c.flags})
		findings, err := judgeFlags(t.Context(), s)
		require.NoError(t, err)
		if c.want == "" {
			assert.Empty(t, findings, c)
		} else if assert.Len(t, findings, 1, c) {
			assert.Contains(t, findings[0].Title, c.want)
			assert.False(t, findings[0].Alarm)
		}
	}
}

func TestSwapIsAnAlarmOnlyWhilePagesAreReadBack(t *testing.T) {
	judge := func(swapped, faultsASecond float64) *check.Finding {
		finding, err := judgeSwap(t.Context(), subject(t, func(seconds float64, report *model.Report) {
			report.Readings[0].Points = []model.Point{
				{Name: "jvm.memory.swapped", Value: swapped}, {Name: "jvm.memory.major_faults", Value: faultsASecond * seconds, Counter: true, Since: start},
			}
		}))
		require.NoError(t, err)
		return finding
	}
	assert.Nil(t, judge(1<<30, 0))
	assert.Nil(t, judge(0, 500), "those are pages of files")
	assert.False(t, judge(1<<30, 20).Alarm)
	assert.True(t, judge(1<<30, 500).Alarm)
	assert.Contains(t, judge(1<<30, 500).Title, "500 pages a second")
}

func TestCollectionsAreJudgedByTheirCause(t *testing.T) {
	for _, c := range []struct {
		collector, cause string
		full, locker     bool
	}{
		{"G1 Old Generation", "G1 Compaction Pause", true, false},
		{"ConcurrentMarkSweep", "Allocation Failure", true, false},
		{"G1 Old Generation", "System.gc()", false, false},
		{"G1 Young Generation", "G1 Evacuation Pause", false, false},
		{"PS MarkSweep", "Ergonomics", false, false},
		{"G1 Young Generation", lockerCause, false, true},
	} {
		s := subject(t, func(_ float64, report *model.Report) {
			report.Spans = []model.Span{{
				Name: model.GCSpan, Start: report.End.Add(-time.Second), End: report.End,
				Attributes: []model.Attribute{model.Bool("jvm.gc.pause", true), model.Text("jvm.gc.name", c.collector), model.Text("jvm.gc.cause", c.cause)},
			}}
		})
		full, err := judgeFullGC(t.Context(), s)
		require.NoError(t, err)
		assert.Equal(t, c.full, full != nil, c)
		locker, err := judgeGCLocker(t.Context(), s)
		require.NoError(t, err)
		assert.Equal(t, c.locker, locker != nil, c)
	}
}
