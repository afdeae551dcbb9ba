package triage

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/hotspot/mempool"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
	"github.com/jvmtap/jvmtap/internal/jvm/cgroup"
	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/jvm/threaddump"
	"github.com/jvmtap/jvmtap/internal/marker"
	"github.com/jvmtap/jvmtap/internal/model"
)

const (
	ms       = time.Millisecond
	mebibyte = 1 << 20
	seconds  = 30
	period   = 10 * ms
)

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// second is one interval of a JVM that is idle until a symptom changes it.
type second struct {
	number int64
	start  time.Time
	model.Report
	reading Reading
}

type symptom func(*second)

func idleSecond(number int64) *second {
	start := epoch.Add(time.Duration(number-1) * time.Second)
	end := start.Add(time.Second)
	return &second{number: number, start: start, reading: Reading{Time: end}, Report: model.Report{Metrics: &model.Metrics{
		Time: end, Events: &model.EventTotals{Since: epoch, Counts: []model.EventCount{{Event: model.Safepoint}, {Event: model.OutOfMemory}}},
		Exceptions: &model.ExceptionCount{}, CPU: model.CPUUsage{Time: new(time.Duration), Count: new(int64(4))},
		Pools: []model.MemoryPool{
			{Name: "G1 Old Gen", Heap: true, Used: new(int64(mebibyte)), UsedAfterGC: new(int64(0)), Limit: new(int64(100 * mebibyte))},
			{Name: "G1 Survivor Space", Heap: true, Used: new(int64(mebibyte)), UsedAfterGC: new(int64(mebibyte)), Limit: new(int64(mebibyte))},
			{Name: "Metaspace", Used: new(int64(mebibyte))},
		},
		Buffers: []model.BufferPool{{Name: mempool.DirectBuffers}}, Files: &model.FileDescriptors{Count: 5, Limit: 1000},
		Resident: &model.ResidentMemory{Time: end, Total: 100 * mebibyte, Parts: map[model.MemoryPart]int64{model.HeapPart: 100 * mebibyte}},
	}}}
}

func watchOf(symptoms ...symptom) *Watch {
	w := NewWatch(Subject{Resource: model.Resource{PID: 7}, HeapLimit: 100 * mebibyte, Missing: map[Signal]error{}})
	for number := range int64(seconds) {
		s := idleSecond(number + 1)
		for _, apply := range symptoms {
			apply(s)
		}
		w.Add(s.Report)
		w.AddReading(s.reading)
	}
	setThreads(w, func(*threaddump.Dump) {})
	return w
}

func setThreads(w *Watch, fill func(*threaddump.Dump)) {
	first, last := &threaddump.Dump{Time: epoch}, &threaddump.Dump{Time: epoch.Add(seconds * time.Second)}
	fill(first)
	fill(last)
	w.SetDumps(Threads{Dump: first}, Threads{Dump: last})
}

func javaLine(method string) model.Line {
	return model.Line{Function: &model.Function{Name: method, File: "A.java", Java: true}, Number: 9}
}

func stackOf(class string, methods ...string) (stack model.Stack) {
	if class != "" {
		stack = append(stack, model.Synthetic(model.Class, class))
	}
	for _, method := range methods {
		stack = append(stack, &model.Location{Kind: model.Interpreted, Lines: []model.Line{javaLine(method)}})
	}
	return stack
}

func (s *second) addSample(profile model.ProfileType, sample model.Sample) {
	for i := range s.Profiles {
		if s.Profiles[i].Type == profile {
			s.Profiles[i].Samples = append(s.Profiles[i].Samples, sample)
			return
		}
	}
	s.Profiles = append(s.Profiles, model.Profile{Type: profile, Start: s.start, Period: period, Samples: []model.Sample{sample}})
}

func running(samples int64, apart time.Duration, stack model.Stack) symptom {
	return func(s *second) {
		sample := model.Sample{Stack: stack, Thread: model.Thread{ID: 1, Name: "work"}, Count: samples, Value: samples * int64(period)}
		for i := range samples {
			sample.Times = append(sample.Times, s.start.Add(time.Duration(i)*apart))
		}
		s.addSample(model.CPU, sample)
	}
}

func busy(percent int64) symptom {
	return running(percent, time.Second/time.Duration(percent), stackOf("", "java.util.HashMap.get", "App.burn", "App.steady", "App.main"))
}

func during(number int64, apply symptom) symptom {
	return func(s *second) {
		if s.number == number {
			apply(s)
		}
	}
}

func paused(length time.Duration) symptom {
	return func(s *second) {
		gc := []model.Attribute{model.Text("jvm.gc.name", "G1 Old Generation"), model.Text("jvm.gc.cause", "G1 Compaction Pause")}
		s.Spans = append(s.Spans, model.Span{Name: "jvm.safepoint", Trace: model.TraceID{1}, Start: s.start, End: s.start.Add(length)},
			model.Span{Name: "jvm.gc", Trace: model.TraceID{1}, Attributes: gc})
	}
}

func concurrentCycle(s *second) {
	s.Spans = append(s.Spans, model.Span{Name: "jvm.gc", Trace: model.TraceID{2}, Start: s.start, End: s.start.Add(time.Second)})
}

func throttled(periods int64) symptom {
	return func(s *second) {
		s.reading.Throttlings = []cgroup.Throttling{{Group: "/pod", Quota: 50 * ms, Period: 100 * ms, Periods: 5000 + periods*s.number}}
	}
}

func contended(threads int, each time.Duration) symptom {
	return func(s *second) {
		for id := range model.ThreadID(threads) {
			s.addSample(model.Lock, model.Sample{Stack: stackOf("App$Till", "App.pay"), Thread: model.Thread{ID: id, Name: fmt.Sprint("pay-", id)}, Count: 1, Value: int64(each)})
		}
	}
}

func throwing(rate int64) symptom {
	return func(s *second) {
		s.Metrics.Exceptions.Count = rate * s.number
		stack := stackOf("App$Bad", "java.lang.Throwable.<init>", "App$Base.<init>", "App$Bad.<init>", "App$Bad.<init>", "App.parse")
		s.addSample(model.Exceptions, model.Sample{Stack: stack, Value: rate})
	}
}

func allocating(bytes int64) symptom {
	return func(s *second) {
		s.addSample(model.Alloc, model.Sample{Stack: stackOf("byte[]", "java.util.Arrays.copyOf", "App.render"), Value: bytes})
	}
}

func oldGen(used, afterGC int64) symptom {
	return func(s *second) {
		*s.Metrics.Pools[0].Used, *s.Metrics.Pools[0].UsedAfterGC = used*mebibyte, afterGC*mebibyte
	}
}

func growing(part model.MemoryPart, mebibytes func(number int64) int64) symptom {
	return func(s *second) { s.Metrics.Resident.Parts[part] += mebibytes(s.number) * mebibyte }
}

func steadily(number int64) int64 { return number }
func atOnce(number int64) int64   { return min(number/3, 1) * 100 }

func compiling(s *second) {
	s.Metrics.JIT = &model.Compilations{Time: time.Duration(s.number) * 500 * ms}
}

func logged(name string, attributes ...model.Attribute) symptom {
	return func(s *second) { s.Logs = append(s.Logs, model.Log{Name: name, Time: s.start, Attributes: attributes}) }
}

func shed(probe string) symptom {
	return logged("jvmtap.probe.shed", model.Text("jvmtap.probe.name", probe))
}

// ranking has the alarms in capitals.
func ranking(r *Result) string {
	var names []string
	for _, finding := range r.Findings {
		names = append(names, string(finding.Check))
		if finding.Alarm {
			names[len(names)-1] = strings.ToUpper(string(finding.Check))
		}
	}
	return strings.Join(names, " ")
}

func textOf(t *testing.T, r *Result) string {
	var text strings.Builder
	require.NoError(t, r.WriteText(&text))
	return text.String()
}

func TestAnIdleJVMIsHealthy(t *testing.T) {
	r := watchOf().Judge(map[string]int64{"inbox_full": 0})
	assert.Equal(t, Healthy, r.Verdict)
	assert.Len(t, r.Passed, len(checks))
	assert.Contains(t, textOf(t, r), "watched for 30s. Healthy")
}

func TestRanking(t *testing.T) {
	spike := during(6, running(40, period, stackOf("", "App.burn", "App.rebuild", "App.main")))
	inContainer := func(s *second) { s.reading.Container = &model.ContainerMemory{Limit: 100, Usage: 95} }
	for name, c := range map[string]struct {
		symptoms   []symptom
		want, text string
	}{
		"a full heap before its pauses":    {[]symptom{busy(95), paused(800 * ms), oldGen(99, 97)}, "HEAP PAUSES CPU", "97M of 100M"},
		"garbage is no full heap":          {[]symptom{oldGen(95, 10)}, "heap", "may be garbage"},
		"a heap that has been freed since": {[]symptom{oldGen(5, 97)}, "", ""},
		"a quota before the pauses":        {[]symptom{paused(150 * ms), throttled(9)}, "THROTTLING PAUSES", "261 of 290 periods"},
		"pauses that cost more":            {[]symptom{paused(450 * ms), throttled(3)}, "PAUSES THROTTLING", "45% of the time"},
		"a quota that was hit long ago":    {[]symptom{throttled(0)}, "", ""},
		"one long pause":                   {[]symptom{during(3, paused(900*ms))}, "PAUSES", "G1 Old Generation GC, caused by G1 Compaction Pause"},
		"concurrent cycles stop nobody":    {[]symptom{concurrentCycle}, "", ""},
		"a hot lock before the CPU":        {[]symptom{busy(95), contended(4, 700*ms)}, "LOCK CPU", `App$Till at App.pay(A.java:9), on "pay-0", "pay-1", "pay-2", and more`},
		"a storm before the CPU":           {[]symptom{busy(95), throwing(5000)}, "EXCEPTIONS CPU", "App$Bad at App.parse(A.java:9)"},
		"allocation before the CPU":        {[]symptom{busy(95), allocating(3 << 30)}, "ALLOCATION CPU", "byte[] at App.render(A.java:9)"},
		"any alarm before any note":        {[]symptom{busy(95), oldGen(89, 89)}, "CPU heap", "App.burn(A.java:9), mostly in java.util.HashMap.get"},
		"notes by nearness to an alarm":    {[]symptom{busy(45), throwing(10), paused(80 * ms), contended(2, 10*ms)}, "pauses cpu exceptions lock", "Healthy"},
		"a burst before the steady load":   {[]symptom{busy(25), spike}, "burst cpu", "a burst of 400ms in App.rebuild, at 00:00:05.000"},
		"a leak outside the heap":          {[]symptom{growing(model.MallocPart, steadily)}, "NATIVE_GROWTH", "malloc 29M"},
		"a cache that is filled once":      {[]symptom{growing(model.MallocPart, atOnce)}, "native_growth", "may have stopped"},
		"growth while the JIT warms up":    {[]symptom{growing(model.MallocPart, steadily), compiling}, "native_growth", "the JIT compiled"},
		"a heap that is being touched":     {[]symptom{growing(model.HeapPart, steadily)}, "", ""},
		"a limit before the growth":        {[]symptom{growing(model.MallocPart, steadily), inContainer}, "CONTAINER_MEMORY NATIVE_GROWTH", "heap 100M, malloc 30M"},
		"a failure before the limit":       {[]symptom{oldGen(99, 99), during(2, logged("jvm.out_of_memory"))}, "OUT_OF_MEMORY HEAP", "1 OutOfMemoryError"},
		"a kill before all":                {[]symptom{inContainer, during(30, logged("jvm.oom_kill"))}, "OOM_KILL CONTAINER_MEMORY", "killed for memory"},
		"file descriptors":                 {[]symptom{func(s *second) { s.Metrics.Files.Count = 990 }}, "FILE_DESCRIPTORS", "990 of 1000"},
		"metaspace":                        {[]symptom{func(s *second) { s.Metrics.Pools[2].Limit = s.Metrics.Pools[2].Used }}, "METASPACE", "1.0M of 1.0M"},
		"direct buffers":                   {[]symptom{func(s *second) { s.Metrics.Buffers[0].Capacity = 95 * mebibyte }}, "DIRECT_BUFFERS", "taken to be -Xmx"},
	} {
		t.Run(name, func(t *testing.T) {
			r := watchOf(c.symptoms...).Judge(nil)
			assert.Equal(t, c.want, ranking(r))
			assert.Empty(t, r.Unchecked)
			assert.Contains(t, textOf(t, r), c.text)
		})
	}
}

func TestSamplesAtRandomMakeNoBurst(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	r := watchOf(func(s *second) {
		for range 800 {
			stack := stackOf("", fmt.Sprint("App.m", int(random.ExpFloat64()*200)))
			s.addSample(model.CPU, model.Sample{Stack: stack, Count: 1, Times: []time.Time{s.start.Add(time.Duration(random.Int64N(int64(time.Second))))}})
		}
	}).Judge(nil)
	assert.Contains(t, r.Passed, Check("burst"))
}

func waitingFor(id int64, name string, owner *threaddump.Thread) *threaddump.Thread {
	return &threaddump.Thread{
		Thread: model.Thread{ID: model.ThreadID(id), Name: name}, Java: true, JavaID: id, Stack: stackOf("", "App."+name),
		Wait: &threaddump.Wait{Kind: threaddump.Entering, Lock: &threaddump.Lock{Class: "App$Till", Owner: owner}},
	}
}

func deadlocked(d *threaddump.Dump) {
	a := waitingFor(1, "a", nil)
	b := waitingFor(2, "b", a)
	a.Wait.Lock.Owner = b
	d.Threads, d.Deadlocks = []*threaddump.Thread{a, b, waitingFor(3, "bystander", a)}, [][]*threaddump.Thread{{a, b}}
}

func TestADeadlockComesBeforeItsBystandersAndAllElse(t *testing.T) {
	w := watchOf(busy(95), oldGen(99, 99))
	setThreads(w, deadlocked)
	r := w.Judge(nil)
	assert.Equal(t, "DEADLOCK HELD_LOCK HEAP CPU", ranking(r))
	assert.Equal(t, `"a" at App.a(A.java:9) waits for a App$Till, which "b" holds`, r.Findings[0].Evidence[0])
	assert.Equal(t, []string{`held by "a" at App.a(A.java:9)`, `wanted by "bystander" at App.bystander(A.java:9)`}, r.Findings[1].Evidence)
}

func TestAWaiterThatGetsThroughIsNotStuck(t *testing.T) {
	w := watchOf(contended(4, 700*ms))
	setThreads(w, func(d *threaddump.Dump) {
		d.Threads = []*threaddump.Thread{waitingFor(2, "b", &threaddump.Thread{Thread: model.Thread{Name: "a"}, JavaID: 1})}
	})
	r := w.Judge(nil)
	assert.Equal(t, "LOCK", ranking(r))
	assert.Contains(t, textOf(t, r), `was held by "a"`)
}

func TestWithoutTheProbeOnlyAWaiterThatDidNotRunIsStuck(t *testing.T) {
	for cpu, want := range map[time.Duration]string{ms: "HELD_LOCK", 15 * ms: "held_lock", 100 * ms: ""} {
		w := watchOf()
		w.subject.Missing[lockSignal] = errors.New("libjvm is stripped")
		setThreads(w, func(d *threaddump.Dump) {
			d.Threads = []*threaddump.Thread{waitingFor(2, "b", &threaddump.Thread{JavaID: 1})}
		})
		w.dumps.last.Threads[0].CPU = cpu
		assert.Equal(t, want, ranking(w.Judge(nil)), cpu)
	}
}

func TestIdleAcceptorsAreNotStuck(t *testing.T) {
	w := watchOf()
	setThreads(w, func(d *threaddump.Dump) {
		d.Threads = []*threaddump.Thread{waitingFor(2, "acceptor", &threaddump.Thread{JavaID: 1})}
		d.Threads[0].Stack = stackOf("", "sun.nio.ch.ServerSocketChannelImpl.accept", "App.serve")
	})
	assert.Equal(t, Healthy, w.Judge(nil).Verdict)
}

func TestAStallIsAnAlarmOnlyIfItLasts(t *testing.T) {
	straggling := func(d *threaddump.Dump) { d.Stragglers = []*threaddump.Thread{{JavaID: 1}} }
	atSafepoint := func(d *threaddump.Dump) { d.Safepoint = vmstructs.SafepointReached }
	for _, c := range []struct {
		watch *Watch
		fill  func(*threaddump.Dump)
		want  string
	}{
		{watchOf(), straggling, "STALL"}, {watchOf(paused(ms)), straggling, "stall"}, {watchOf(), atSafepoint, "STALL"}, {watchOf(paused(ms)), atSafepoint, ""},
	} {
		setThreads(c.watch, c.fill)
		assert.Equal(t, c.want, ranking(c.watch.Judge(nil)))
	}
}

func TestWhatWasNotSeenIsNotHealthy(t *testing.T) {
	stripped, exited := watchOf(), watchOf()
	stripped.subject.Missing[lockSignal] = errors.New("libjvm is stripped")
	exited.SetDumps(Threads{Dump: &threaddump.Dump{}}, Threads{Err: discovery.ErrNoProcess})
	for check, w := range map[Check]*Watch{
		"lock":          stripped,
		"deadlock":      exited,
		"stopped":       NewWatch(Subject{}),
		"allocation":    watchOf(during(3, shed("alloc"))),
		"pauses":        watchOf(func(s *second) { s.Metrics.Events.Counts = nil }),
		"heap":          watchOf(func(s *second) { s.Metrics.Pools[0].UsedAfterGC = nil }),
		"native_growth": watchOf(func(s *second) { s.Metrics.Resident = nil }),
		"throttling":    watchOf(func(s *second) { s.reading.ThrottlingErr = errors.New("hidden") }),
		"cpu":           watchOf(func(s *second) { *s.Metrics.CPU.Time = time.Duration(s.number) * time.Second }),
	} {
		r := w.Judge(nil)
		assert.Equal(t, Incomplete, r.Verdict, check)
		assert.NotContains(t, r.Passed, check)
		assert.Contains(t, textOf(t, r), "\n   "+check+": ")
		assert.NotContains(t, textOf(t, r), "Healthy")
	}
	assert.Equal(t, Incomplete, watchOf().Judge(map[string]int64{"events_full": 3}).Verdict)
}

func TestEstimatesAreMarked(t *testing.T) {
	guess := model.Stack{{Kind: model.C2, Lines: []model.Line{javaLine("App.inner"), model.Mark(marker.Approximate).Lines[0], javaLine("App.outer")}}}
	text := textOf(t, watchOf(running(50, 20*ms, guess), contended(2, 100*ms), during(4, shed("exceptions")), func(s *second) {
		s.Profiles[1].Attributes = []model.Attribute{model.Bool("jvm.lock.sampled", true)}
		s.Metrics.Exceptions.Count = 900 * min(s.number, 3)
	}).Judge(nil))
	for _, want := range []string{
		"App.inner(A.java:9) [approximate]", "-XX:+DebugNonSafepoints", "Estimate: some waits were sampled", "900 exceptions are created each second", "saw only 3.0s of the watch",
	} {
		assert.Contains(t, text, want)
	}
}

func TestTextFromTheJVMCannotForgeALine(t *testing.T) {
	text := textOf(t, watchOf(running(50, 20*ms, stackOf("", "App.\x1b[2J\n2. ALARM"))).Judge(nil))
	assert.Contains(t, text, `App.\u001b[2J\u000a2. ALARM`)
	assert.NotContains(t, text, "\x1b")
	assert.NotContains(t, text, "\n2. ALARM")
}

func TestMemoryIsBoundedAndALateHeavySiteIsKept(t *testing.T) {
	w := watchOf(func(s *second) {
		for i := range maxKeys / 8 {
			name := fmt.Sprint(s.number, "_", i)
			s.addSample(model.Alloc, model.Sample{Stack: stackOf("byte[]", "App.m"+name), Value: 1})
			s.addSample(model.Lock, model.Sample{Stack: stackOf("App$Till", "App.pay"), Thread: model.Thread{ID: model.ThreadID(s.number<<16) + model.ThreadID(i), Name: name}})
		}
	}, during(25, allocating(1<<30)))
	assert.LessOrEqual(t, len(w.allocated.byKey), maxKeys)
	assert.LessOrEqual(t, len(w.locks.threads), maxKeys)
	assert.LessOrEqual(t, len(w.locks.top()[0].threads.amounts), maxDetails)
	assert.Equal(t, "App.render", w.allocated.top()[0].method)
	for number := range int64(10 * maxBreakdowns) {
		w.Add(idleSecond(seconds + number).Report)
	}
	assert.LessOrEqual(t, len(w.memory.resident.breakdowns), maxBreakdowns)
}
