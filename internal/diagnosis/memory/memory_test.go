package memory_test

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/diagnosis"
	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/internal/diagnosis/exits"
	"github.com/jvmtap/jvmtap/internal/diagnosis/memory"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store"
	"github.com/jvmtap/jvmtap/internal/store/index"
	"github.com/jvmtap/jvmtap/receiver/hotspotreceiver/points"
)

const (
	mebibyte = 1 << 20
	// A recording has this many reports, a second apart, of a JVM whose heap may have 100 MiB.
	reports = 30
)

var start = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// symptom changes the report of a second, which counts from 1.
type symptom func(second int, r *model.Report)

func mebibytes(count float64) *int64 { return new(int64(count * mebibyte)) }

func quietReport(now time.Time) model.Report {
	return model.Report{
		Resource: model.Resource{PID: 7, ServiceName: "shop", InstanceID: "a", StartTime: start.Add(-time.Hour)}, End: now,
		Profiles: []model.Profile{{Type: model.Exceptions, Start: now.Add(-time.Second), Duration: time.Second}},
		Metrics: &model.Metrics{
			Time: now, Settings: &model.Settings{Collector: "G1", Flags: map[string]int64{"MaxHeapSize": 100 * mebibyte}},
			Pools: []model.MemoryPool{
				{Name: "G1 Eden Space", Heap: true, Used: mebibytes(20), UsedAfterGC: mebibytes(0)},
				{Name: "G1 Old Gen", Heap: true, Used: mebibytes(5), UsedAfterGC: mebibytes(5), Limit: mebibytes(100)},
			},
			Buffers: []model.BufferPool{{Name: "direct"}}, Files: &model.FileDescriptors{Count: 10, Limit: 1000}, JIT: &model.Compilations{},
			Events:   &model.EventTotals{Since: start, Counts: []model.EventCount{{Event: model.OutOfMemory}}},
			Resident: &model.ResidentMemory{Parts: map[model.MemoryPart]int64{model.HeapPart: 100 * mebibyte, model.MallocPart: 0}},
		},
	}
}

// oldGen gives the pool's use, and what its last GC has left, in MiB.
func oldGen(sizes func(second float64) (used, kept float64)) symptom {
	return func(second int, r *model.Report) {
		used, kept := sizes(float64(second))
		r.Metrics.Pools[1].Used, r.Metrics.Pools[1].UsedAfterGC = mebibytes(used), mebibytes(kept)
	}
}

func steady(used, kept float64) symptom {
	return oldGen(func(float64) (float64, float64) { return used, kept })
}

var (
	// filling has had no GC of the old generation yet.
	filling      = oldGen(func(second float64) (float64, float64) { return 20 + 2*second, 5 })
	leakingUnder = oldGen(func(second float64) (float64, float64) {
		kept := 20 + 6*math.Floor(second/3)
		return kept + 3*math.Mod(second, 3), kept
	})
)

func growing(part model.MemoryPart, size func(second int) int) symptom {
	return func(second int, r *model.Report) { r.Metrics.Resident.Parts[part] += int64(size(second)) * mebibyte }
}

func steadily(second int) int { return second }
func atOnce(second int) int   { return 30 * min(second/3, 1) }

func inContainer(_ int, r *model.Report) {
	r.Metrics.Resident.Container = &model.ContainerMemory{Limit: 200 * mebibyte, Usage: 200 * mebibyte, Anonymous: mebibytes(190)}
}

func logged(at int, name, message string, attributes ...model.Attribute) symptom {
	return func(second int, r *model.Report) {
		if second == at {
			r.Logs = append(r.Logs, model.Log{Name: name, Time: r.End, Message: message, Attributes: attributes})
		}
	}
}

func exited(reason model.ExitReason, attributes ...model.Attribute) symptom {
	return logged(reports, model.ExitLog, "", append(attributes, model.Text(model.ExitReasonKey, string(reason)))...)
}

// scanned adds a holders profile, with the MiB of each chain.
func scanned(at int, chains map[string]float64) symptom {
	return func(second int, r *model.Report) {
		if second != at {
			return
		}
		profile := model.Profile{Type: model.Holders, Start: r.End, Duration: time.Millisecond}
		for chain, size := range chains {
			sample := model.Sample{Count: 1, Value: *mebibytes(size)}
			for _, frame := range slices.Backward(strings.Fields(chain)) {
				sample.Stack = append(sample.Stack, model.Synthetic(model.Class, frame))
			}
			profile.Samples = append(profile.Samples, sample)
		}
		r.Profiles = append(r.Profiles, profile)
	}
}

func diagnose(t *testing.T, step time.Duration, symptoms ...symptom) *diagnosis.Result {
	var recording store.Memory
	var namer points.Namer
	for second := 1; second <= reports; second++ {
		report := quietReport(start.Add(time.Duration(second) * step))
		for _, change := range symptoms {
			change(second, &report)
		}
		report.Readings = namer.Readings(report)
		require.NoError(t, recording.Add(report))
	}
	whole := index.Range{From: index.At(start), To: index.At(start.Add(2 * reports * step))}
	result, err := diagnosis.Diagnose(t.Context(), recording.Catalog(), diagnosis.Request{Service: "shop", Range: whole})
	require.NoError(t, err)
	return result
}

// ranking writes alarms in upper case, and the symptoms of a finding in brackets after it.
func ranking(findings []*check.Finding) string {
	var names []string
	for _, finding := range findings {
		name := string(finding.Check)
		if finding.Alarm {
			name = strings.ToUpper(name)
		}
		if len(finding.Symptoms) > 0 {
			name += "(" + ranking(finding.Symptoms) + ")"
		}
		names = append(names, name)
	}
	return strings.Join(names, " ")
}

func TestFindings(t *testing.T) {
	const sessions, catalog = "App.SESSIONS java.util.HashMap.table App$Session.data byte[]", "App.CATALOG byte[]"
	heapRanOut := logged(reports, model.OutOfMemoryLog, "java.lang.OutOfMemoryError: Java heap space",
		model.Text("code.stacktrace", "\tat java.util.Arrays.copyOf(Arrays.java:3)\n\tat App.logIn(App.java:9)\n"))
	crashed := exited(model.CrashExit, model.Text(model.CrashErrorKey, "SIGSEGV"), model.Text(model.ThreadNameKey, "work"),
		model.Text("code.stacktrace", "Native frames:\n\tC  [libzip.so+0x1]  f(int)\n\tJ 12 c2 java.util.zip.Inflater.inflate([B)I (9 bytes)\n\tj  App.unpack()V+1"))
	for name, c := range map[string]struct {
		symptoms   []symptom
		want, text string
	}{
		"a quiet JVM":                      {nil, "", ""},
		"a full heap":                      {[]symptom{steady(99, 97)}, "HEAP", `97M of 100M`},
		"garbage is no full heap":          {[]symptom{steady(95, 10)}, "heap", `may be garbage`},
		"a heap that has been freed since": {[]symptom{steady(5, 97)}, "", ""},
		"a warm-up to a plateau":           {[]symptom{oldGen(func(s float64) (float64, float64) { return min(5*s, 60), min(5*s, 60) })}, "", ""},
		"a rise that may be garbage":       {[]symptom{filling}, "heap", `may be garbage`},
		"a rise that a scan shows to be garbage": {
			[]symptom{filling, scanned(20, map[string]float64{catalog: 20})}, "heap", `may be garbage`,
		},
		"garbage on top of a warm-up": {
			[]symptom{oldGen(func(s float64) (float64, float64) { return min(10*s-5, 32+s), 5 }), scanned(28, map[string]float64{catalog: 35})},
			"heap", `may be garbage`,
		},
		"low points that keep rising": {[]symptom{leakingUnder}, "HEAP", `keeps rising.*full about 1\d\.\ds after.*the time left`},
		"what grows before what is largest": {
			[]symptom{filling, scanned(20, map[string]float64{sessions: 10, catalog: 48}), scanned(27, map[string]float64{sessions: 24, catalog: 48})},
			"HEAP", `about 10\.0s after.*App.SESSIONS \(> App\$Session.data > byte\[\]\) grew the most, by 14M in the 7\.0s.*App.CATALOG \(> byte\[\]\) held 48M`,
		},
		"a leak before its end": {
			[]symptom{filling, scanned(25, map[string]float64{sessions: 70}), heapRanOut, exited(model.OutOfMemoryExit)},
			"HEAP(OUT_OF_MEMORY(EXIT))", `App.SESSIONS.*at App.logIn\(App.java:9\).*Arrays.copyOf`,
		},
		"one allocation that is too large": {[]symptom{heapRanOut}, "OUT_OF_MEMORY", `1 OutOfMemoryError`},

		"a leak outside the heap":     {[]symptom{growing(model.MallocPart, steadily)}, "NATIVE_GROWTH", `malloc 29M`},
		"a cache that is filled once": {[]symptom{growing(model.MallocPart, atOnce)}, "native_growth", `may have stopped`},
		"a leak whose breakdowns became rare": {
			[]symptom{growing(model.MallocPart, steadily), func(s int, r *model.Report) {
				if s > 5 && s < reports {
					r.Metrics.Resident = nil
				}
			}},
			"NATIVE_GROWTH", `malloc 29M`,
		},
		"growth while the JIT warms up": {
			[]symptom{growing(model.MallocPart, steadily), func(s int, r *model.Report) { r.Metrics.JIT.Time = time.Duration(s) * time.Second }},
			"native_growth", `the JIT compiled`,
		},
		"a heap that is being touched": {[]symptom{growing(model.HeapPart, steadily)}, "", ""},
		"growth before the limit and the kill": {
			[]symptom{growing(model.MallocPart, steadily), inContainer, logged(reports, model.OOMKillLog, ""), exited(model.OOMKillExit)},
			"NATIVE_GROWTH(CONTAINER_MEMORY(OOM_KILL))", `heap 100M, malloc 30M.*killed for memory`,
		},
		"file descriptors, a while ago": {
			[]symptom{func(s int, r *model.Report) { r.Metrics.Files.Count = 990 - 30*int64(math.Abs(float64(s-9))) }},
			"FILE_DESCRIPTORS", `990 of 1000 file descriptors are open, at 00:00:09`,
		},
		"direct buffers": {[]symptom{func(_ int, r *model.Report) { r.Metrics.Buffers[0].Capacity = 95 * mebibyte }}, "DIRECT_BUFFERS", `taken to be -Xmx`},

		"a clean stop": {[]symptom{exited(model.CleanExit, model.Int(model.ExitCodeKey, 143))}, "", ""},
		"an exit code": {[]symptom{exited(model.FailedExit, model.Int(model.ExitCodeKey, 2))}, "EXIT", `code 2`},
		"a kill":       {[]symptom{exited(model.KilledExit, model.Text(model.ExitSignalKey, "SIGKILL"))}, "EXIT", `killed by SIGKILL`},
		"a crash":      {[]symptom{crashed}, "CRASH", `SIGSEGV.*on "work", under App.unpack`},
	} {
		t.Run(name, func(t *testing.T) {
			result := diagnose(t, time.Second, c.symptoms...)
			var text strings.Builder
			require.NoError(t, result.WriteText(&text))
			assert.Equal(t, c.want, ranking(result.Findings), text.String())
			assert.Regexp(t, "(?s)"+c.text, text.String())
			for _, ours := range slices.Concat(memory.Checks, exits.Checks) {
				assert.False(t, slices.ContainsFunc(result.Unchecked, func(u diagnosis.Unchecked) bool { return u.Check == ours.Name }), text.String())
			}
		})
	}
}

func TestALeakThatBeganLateExplainsAKill(t *testing.T) {
	late := growing(model.MallocPart, func(report int) int { return 100 * max(report-22, 0) })
	result := diagnose(t, 5*time.Minute, late, exited(model.OOMKillExit))
	assert.Equal(t, "NATIVE_GROWTH(OOM_KILL)", ranking(result.Findings))
}

func TestAHeapThatHasRecoveredExplainsNothingLater(t *testing.T) {
	once := oldGen(func(report float64) (float64, float64) {
		if report == 3 {
			return 97, 97
		}
		return 5, 5
	})
	result := diagnose(t, 5*time.Minute, once, logged(reports, model.OutOfMemoryLog, "Java heap space"))
	assert.Equal(t, "OUT_OF_MEMORY HEAP", ranking(result.Findings))
}

func TestWhatWasNotRecordedIsNotPassed(t *testing.T) {
	result := diagnose(t, time.Second, logged(reports, model.ExitLog, "The JVM exited"), func(_ int, r *model.Report) { r.Metrics.Events = nil })
	assert.Contains(t, result.Passed, check.Heap)
	for _, name := range []check.Name{"crash", "oom_kill", "exit", check.OutOfMemory} {
		assert.NotContains(t, result.Passed, name)
	}
}

func TestASmallRiseInAShortRangeIsNotPassed(t *testing.T) {
	result := diagnose(t, time.Second, oldGen(func(second float64) (float64, float64) { return 5 + second/5, 5 }))
	assert.Empty(t, result.Findings)
	assert.NotContains(t, result.Passed, check.Heap)
}
