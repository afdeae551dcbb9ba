package diagnosis_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/diagnosis"
	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

const mib = 1 << 20

// tick is one of a made-up JVM's intervals of 10 s. Its heap may have 100 MiB.
type tick struct {
	*model.Report
	number    int
	collector string
	paused    *time.Duration
}

func (k *tick) seconds() float64 { return 10 * float64(k.number+1) }

// gauge adds a point, whose attributes are given as keys and values in turn.
func (k *tick) gauge(name string, value float64, attributes ...string) *model.Point {
	point := model.Point{Name: name, Value: value}
	for i := 0; i < len(attributes); i += 2 {
		point.Attributes = append(point.Attributes, model.Text(attributes[i], attributes[i+1]))
	}
	points := &k.Readings[0].Points
	*points = append(*points, point)
	return &(*points)[len(*points)-1]
}

func (k *tick) counter(name string, value float64, attributes ...string) {
	point := k.gauge(name, value, attributes...)
	point.Counter, point.Since = true, k.Resource.StartTime
}

func (k *tick) pool(metric, name, kind string, mebibytes float64) {
	k.gauge("jvm.memory."+metric, mebibytes*mib, "jvm.memory.pool.name", name, "jvm.memory.type", kind)
}

func (k *tick) log(name string, attributes ...model.Attribute) {
	k.Logs = append(k.Logs, model.Log{Name: name, Time: k.End.Add(-5 * time.Second), Attributes: attributes})
}

func (k *tick) pause(cause string, length, toSafepoint time.Duration) {
	from := k.End.Add(-5 * time.Second)
	root := model.Span{Name: model.SafepointSpan, Trace: model.NewTraceID(), ID: model.NewSpanID(), Start: from, End: from.Add(length)}
	k.Spans = append(k.Spans, root,
		model.Span{Name: model.SafepointSyncSpan, Trace: root.Trace, ID: model.NewSpanID(), Parent: root.ID, Start: from, End: from.Add(toSafepoint)},
		model.Span{Name: model.GCSpan, Trace: root.Trace, ID: model.NewSpanID(), Parent: root.ID, Start: from.Add(toSafepoint), End: root.End, Attributes: []model.Attribute{
			model.Text("jvm.gc.name", "PS MarkSweep"), model.Text("jvm.gc.cause", cause), model.Bool("jvm.gc.pause", true),
		}})
	*k.paused += length
}

// stall makes a ZGC heap look full, with a thread that is stalled for half of the time and a cycle each second.
func (k *tick) stall(freedMebibytes float64) {
	k.collector = "ZGC"
	k.pool("used", "ZHeap", "heap", 99)
	k.pool("used_after_last_gc", "ZHeap", "heap", 97)
	k.counter("jvm.memory.allocated", freedMebibytes*mib*k.seconds())
	k.counter("jvm.gc.duration.count", k.seconds(), "jvm.gc.name", "ZGC Cycles")
	k.counter("jvm.gc.duration.count", 3*k.seconds(), "jvm.gc.name", "ZGC Pauses")
	k.Profiles = []model.Profile{{Type: model.OffCPU, Start: k.End.Add(-10 * time.Second), Duration: 10 * time.Second, Samples: []model.Sample{{
		Stack: model.Stack{model.Synthetic(model.Native, "stall")}, Thread: model.Thread{ID: 1, Name: "work"},
		Wait: model.WaitLabels{Cause: model.CauseAllocationStall}, Count: 50, Value: int64(5 * time.Second),
	}}}}
}

func stackAt(thread, frame string) []model.Attribute {
	return []model.Attribute{model.Text("thread.name", thread), model.Text("code.stacktrace", "\tat java.lang.System.gc(System.java:1)\n\tat "+frame+"(A.java:7)\n")}
}

func diagnoseTicks(t *testing.T, ticks int, fill func(*tick)) *diagnosis.Result {
	var memory store.Memory
	var paused time.Duration
	start := time.Date(2026, 1, 31, 14, 0, 0, 0, time.UTC)
	for number := range ticks {
		end := start.Add(time.Duration(number+1) * 10 * time.Second)
		k := &tick{number: number, collector: "G1", paused: &paused, Report: &model.Report{
			Resource: model.Resource{ServiceName: "shop", PID: 7, StartTime: start}, End: end, Readings: []model.Reading{{Time: end}},
		}}
		fill(k)
		k.counter("jvm.safepoint.time", paused.Seconds())
		k.gauge(model.SettingsMetric, 1, "jvm.gc.collector", k.collector, "jvm.flags", "MaxHeapSize=104857600")
		require.NoError(t, memory.Add(*k.Report))
	}
	within := index.Range{From: index.At(start), To: index.At(start.Add(time.Duration(ticks)*10*time.Second + time.Second))}
	result, err := diagnosis.Diagnose(t.Context(), memory.Catalog(), diagnosis.Request{Service: "shop", Range: within})
	require.NoError(t, err)
	return result
}

// chainOf names a finding and its symptoms, with alarms in capitals, and joins their texts.
func chainOf(finding *check.Finding) (names, text string) {
	names, text = string(finding.Check), finding.Title+"\n"+strings.Join(finding.Evidence, "\n")+"\n"
	if finding.Alarm {
		names = strings.ToUpper(names)
	}
	for _, symptom := range finding.Symptoms {
		moreNames, moreText := chainOf(symptom)
		names, text = names+" "+moreNames, text+moreText
	}
	return names, text
}

func at(number int, fill func(*tick)) func(*tick) {
	return func(k *tick) {
		if k.number == number {
			fill(k)
		}
	}
}

func systemGC(caller string, length time.Duration) func(*tick) {
	return func(k *tick) {
		k.log(model.SystemGCLog, stackAt("work", caller)...)
		k.pause("System.gc()", length, 0)
	}
}

func humongousEnds(mebibytes func(number int) float64) func(*tick) {
	return func(k *tick) {
		k.gauge("jvm.gc.humongous.size", 2*mebibytes(k.number)*mib)
		if mebibytes(k.number) > 0 {
			k.gauge("jvm.gc.humongous.unusable", mebibytes(k.number)*mib)
		}
	}
}

// metaspace grows by growth MiB, and unloads that many classes, in each second. A limit of 0 is none.
func metaspace(committed, growth, limit, unloaded float64) func(*tick) {
	return func(k *tick) {
		k.pool("used", "Metaspace", "non_heap", committed/3)
		k.pool("committed", "Metaspace", "non_heap", committed+growth*k.seconds())
		if limit > 0 {
			k.pool("limit", "Metaspace", "non_heap", limit)
		}
		k.counter("jvm.class.loaded", 100*k.seconds())
		k.counter("jvm.class.unloaded", unloaded*k.seconds())
		k.log(model.ClassLoaderLeakLog, model.Int("jvm.class_loader.count", 900), model.Text("jvm.class_loader.class", "a.Loader"))
	}
}

// deploying loads 60 MiB of classes into a new loader at each of some ticks.
func deploying(ticks ...int) func(*tick) {
	return func(k *tick) {
		deployed, now := slices.BinarySearch(ticks, k.number)
		if now {
			deployed++
			k.log(model.ClassLoaderLeakLog, model.Int("jvm.class_loader.count", int64(2+deployed)))
		}
		k.pool("committed", "Metaspace", "non_heap", float64(120+60*deployed))
	}
}

// leakingArrays fills the heap with humongous arrays in an hour.
func leakingArrays(k *tick) {
	used := 5 + float64(k.number)/4
	k.pool("used", "G1 Old Gen", "heap", used)
	k.pool("used_after_last_gc", "G1 Old Gen", "heap", used)
	k.gauge("jvm.heap.used_after_gc", used*mib)
	humongousEnds(func(int) float64 { return used / 2 })(k)
}

func threadLeak(k *tick) {
	k.log(model.ThreadLeakLog, append(stackAt("work", "a.Jobs.run"), model.Text("jvm.thread.leak.name", "pool-*-thread-*"), model.Int("jvm.thread.leak.count", 150),
		model.Int("jvm.thread.leak.executors", 150), model.Int("jvm.thread.leak.growth", 100), model.Int("jvm.thread.leak.period_ms", 20_000))...)
}

func deoptimizations(perSecond float64) func(*tick) {
	return func(k *tick) {
		k.counter("jvm.deoptimization.count", 3000+perSecond*k.seconds(), "jvm.deoptimization.reason", "unstable_if")
	}
}

func compilerStopped(from, to int) func(*tick) {
	return func(k *tick) {
		point := k.gauge("jvm.compilation.stopped", 0)
		if k.number >= from && k.number <= to {
			point.Value = 1
		}
	}
}

func TestTheJVMsOwnTroubles(t *testing.T) {
	const minute, hour, ms = 6, 360, time.Millisecond
	for name, c := range map[string]struct {
		ticks int
		fill  func(*tick)
		// chain is the first finding's, or empty for none.
		chain, text string
	}{
		"short pauses":              {minute, func(k *tick) { k.pause("Ergonomics", 20*ms, 0) }, "", ""},
		"one long pause in an hour": {hour, at(100, func(k *tick) { k.pause("Ergonomics", 900*ms, 0) }), "PAUSES", "took 900ms, at 14:16:45"},
		"frequent pauses":           {minute, func(k *tick) { k.pause("Ergonomics", 2000*ms, 0) }, "PAUSES", "20% of the time"},
		"System.gc()":               {minute, systemGC("a.Cache.trim", 2000*ms), "SYSTEM_GC PAUSES", `100% by "work" at a.Cache.trim(A.java:7)`},
		"a short System.gc()":       {minute, at(3, systemGC("a.Cache.trim", 20*ms)), "system_gc", "called 1 time"},
		"RMI's System.gc()":         {minute, at(3, systemGC("sun.rmi.transport.GC$Daemon.run", 900*ms)), "system_gc pauses", "once an hour"},
		"RMI's, in a large heap":    {minute, at(3, systemGC("sun.misc.GC$Daemon.run", 5000*ms)), "SYSTEM_GC PAUSES", "once an hour"},
		"a straggler": {hour, at(100, func(k *tick) {
			k.pause("Ergonomics", 900*ms, 800*ms)
			k.log(model.SlowSafepointLog, append(stackAt("work", "a.Sums.add"), model.Int("jvm.safepoint.sync.time_ns", int64(800*ms)))...)
		}), "SAFEPOINT PAUSES", `800ms for "work" at a.Sums.add`},

		"stalls with much garbage":      {minute, func(k *tick) { k.stall(40) }, "ALLOCATION_STALL HEAP", "took 50% of the time"},
		"stalls in a heap that is full": {minute, func(k *tick) { k.stall(2) }, "HEAP ALLOCATION_STALL", "which is nearly full"},
		"humongous arrays that stay":    {minute, humongousEnds(func(int) float64 { return 47 }), "HUMONGOUS", "47% of the heap"},
		"humongous garbage":             {minute, humongousEnds(func(n int) float64 { return float64(n%3) * 15 }), "", ""},

		"leaked loaders":             {minute, metaspace(96, 0, 100, 0), "METASPACE", "96% committed: 96M of 100M; class loaders are leaking\n900 loaders of class a.Loader"},
		"loaders that come and go":   {minute, metaspace(96, 0, 100, 90), "metaspace", "come and go"},
		"a leak without a limit":     {hour, metaspace(100, 0.1, 0, 0), "METASPACE", "class loaders are leaking: the metaspace grew"},
		"many loaders that stay":     {hour, metaspace(600, 0, 0, 0), "metaspace", "not growing"},
		"one more application":       {hour, deploying(300), "metaspace", "not growing steadily"},
		"redeployments":              {hour, deploying(30, 60, 90), "METASPACE", "class loaders are leaking"},
		"a leak of humongous arrays": {hour, leakingArrays, "HEAP HUMONGOUS", "keeps rising"},
		"a thread leak":              {minute, threadLeak, "THREAD_LEAK", `started by "work" at a.Jobs.run`},
		"executors at a slow start":  {hour, at(3, threadLeak), "thread_leak", "150 threads were named"},

		"warming up":                  {minute, deoptimizations(50), "", ""},
		"a storm":                     {minute, deoptimizations(50_000), "DEOPTIMIZATION", "for the reason unstable_if"},
		"a compiler that is off":      {minute, compilerStopped(4, minute), "CODE_CACHE", "is full and the compiler is off"},
		"a compiler that was off":     {hour, compilerStopped(100, 130), "CODE_CACHE", "in 31 readings"},
		"a compiler that paused once": {hour, compilerStopped(100, 100), "code_cache", "in 1 reading"},
	} {
		t.Run(name, func(t *testing.T) {
			var chain, text string
			result := diagnoseTicks(t, c.ticks, c.fill)
			if len(result.Findings) > 0 {
				chain, text = chainOf(result.Findings[0])
			}
			assert.Equal(t, c.chain, chain, text)
			assert.Contains(t, text, c.text)
			assert.LessOrEqual(t, result.Alarms(), 1)
		})
	}
}

func TestTroublesThatWereNotRecordedDoNotPass(t *testing.T) {
	result := diagnoseTicks(t, 6, func(*tick) {})
	for _, name := range []check.Name{"metaspace", "thread_leak", "code_cache", "deoptimization", "humongous", "allocation_stall", "safepoint"} {
		assert.NotContains(t, result.Passed, name)
	}
	assert.Contains(t, result.Passed, check.Pauses)
}
