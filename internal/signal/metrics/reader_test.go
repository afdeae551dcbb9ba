package metrics

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/hotspot/javathread"
	"github.com/jvmtap/jvmtap/hotspot/mempool"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

// agree reads between two answers of the JVM, until what it read lies between them. Sizes that go both
// up and down may leave that range once, but a size that is read from the wrong place never enters it.
func agree(t *testing.T, s *subject, r *Reader, check func(c *failures, before beans, got model.Metrics, after beans)) {
	t.Helper()
	for attempt := 1; ; attempt++ {
		before, got, after := s.ask(t), r.Read(), s.ask(t)
		var c failures
		check(&c, before, got, after)
		if len(c) == 0 {
			return
		}
		if attempt == 20 {
			t.Fatal(strings.Join(c, "\n"), r.Missing())
		}
		time.Sleep(time.Duration(attempt) * 5 * time.Millisecond)
	}
}

type failures []string

func (f *failures) Errorf(format string, args ...any) { *f = append(*f, fmt.Sprintf(format, args...)) }

func between(c *failures, what string, before, got, after *int64) {
	switch {
	case before == nil && got == nil:
	case before == nil || got == nil:
		c.Errorf("%s: known to the JVM: %t, to us: %t", what, before != nil, got != nil)
	case *got < min(*before, *after) || *got > max(*before, *after):
		c.Errorf("%s is %d, and not between %d and %d", what, *got, *before, *after)
	}
}

func poolsByName(pools []model.MemoryPool) map[string]model.MemoryPool {
	named := map[string]model.MemoryPool{}
	for _, pool := range pools {
		named[pool.Name] = pool
	}
	return named
}

func checkPools(c *failures, before beans, got model.Metrics, after beans) {
	first, ours, last := poolsByName(before.Pools), poolsByName(got.Pools), poolsByName(after.Pools)
	assert.ElementsMatch(c, slices.Collect(maps.Keys(first)), slices.Collect(maps.Keys(ours)))
	for name, pool := range ours {
		assert.Equal(c, first[name].Heap, pool.Heap, name)
		between(c, name+" used", first[name].Used, pool.Used, last[name].Used)
		between(c, name+" committed", first[name].Committed, pool.Committed, last[name].Committed)
		between(c, name+" limit", first[name].Limit, pool.Limit, last[name].Limit)
		between(c, name+" after GC", first[name].UsedAfterGC, pool.UsedAfterGC, last[name].UsedAfterGC)
	}
}

func checkThreads(c *failures, before beans, got model.Metrics, _ beans) {
	want, ours, total := map[string]int64{}, map[string]int64{}, int64(0)
	for _, thread := range before.Threads {
		want[fmt.Sprint(thread.Daemon, thread.State)]++
	}
	for _, count := range got.Threads {
		total += count.Count
		if count.Count > 0 {
			ours[fmt.Sprint(count.Daemon, count.State)] = count.Count
		}
	}
	assert.Equal(c, want, ours)
	assert.Equal(c, before.ThreadCount, total)
}

func checkAllocations(c *failures, before beans, got model.Metrics, after beans) {
	ours := map[string]int64{}
	for _, allocation := range got.ThreadAllocations {
		ours[allocation.Thread.Name] = allocation.Bytes
	}
	var live int64
	for _, thread := range before.Threads {
		live += thread.Allocated
		if thread.Name == "large" || thread.Name == "small" {
			assert.Equal(c, thread.Allocated, ours[thread.Name], thread.Name)
		}
	}
	assert.Positive(c, ours["small"])
	if before.Allocated >= 0 {
		between(c, "allocated", &before.Allocated, got.Allocated, &after.Allocated)
	} else if assert.NotNil(c, got.Allocated) {
		assert.InEpsilon(c, live+20_000<<10, *got.Allocated, 0.02)
	}
}

func checkCounters(c *failures, before beans, got model.Metrics, after beans) {
	if assert.NotNil(c, got.Classes) && assert.NotNil(c, got.JIT) {
		between(c, "loaded", &before.Loaded, &got.Classes.Loaded, &after.Loaded)
		between(c, "unloaded", &before.Unloaded, &got.Classes.Unloaded, &after.Unloaded)
		between(c, "JIT time", &before.JITMillis, new(got.JIT.Time.Milliseconds()), &after.JITMillis)
		assert.Positive(c, got.JIT.Count)
	}
}

// The JVM adds user and system time, each rounded down to a tick.
const cpuTicks = 2 * 10_000_000

func checkCPU(c *failures, before beans, got model.Metrics, after beans) {
	between(c, "CPU time", &before.CPUNanos, (*int64)(got.CPU.Time), new(after.CPUNanos+cpuTicks))
	assert.Equal(c, &before.Processors, got.CPU.Count)
}

func checkBuffers(c *failures, before beans, got model.Metrics, _ beans) {
	assert.ElementsMatch(c, before.Buffers, got.Buffers)
	assert.Contains(c, got.Buffers, model.BufferPool{Name: "mapped", Count: 1, Used: 5100, Capacity: 5000})
	assert.Equal(c, before.Files, got.Files)
}

func checkAll(c *failures, before beans, got model.Metrics, after beans) {
	for _, check := range []func(*failures, beans, model.Metrics, beans){checkPools, checkThreads, checkAllocations, checkCounters, checkCPU} {
		check(c, before, got, after)
	}
}

func TestAgreesWithMXBeans(t *testing.T) {
	type setting struct {
		collector vmstructs.Collector
		flags     string
		from, to  int
	}
	const latest = math.MaxInt
	settings := []setting{
		{vmstructs.Serial, "-XX:+UseSerialGC", 8, latest}, {vmstructs.Parallel, "-XX:+UseParallelGC", 8, latest}, {vmstructs.G1, "-XX:+UseG1GC", 8, latest},
		{vmstructs.ZGC, "-XX:+UseZGC", 11, latest}, {vmstructs.ZGC, "-XX:+UseZGC -XX:+ZGenerational", 21, 21},
		{vmstructs.Shenandoah, "-XX:+UseShenandoahGC", 17, latest}, {vmstructs.CMS, "-XX:+UseConcMarkSweepGC", 8, 11},
		{vmstructs.G1, "-XX:+UseG1GC -XX:+UseCompactObjectHeaders -XX:-TieredCompilation -XX:MaxMetaspaceSize=64m -XX:ActiveProcessorCount=3", 25, latest},
		{vmstructs.Serial, "-XX:+UseSerialGC -XX:+StartAttachListener -XX:StartFlightRecording=settings=none", 25, latest},
		{vmstructs.G1, "-XX:+UseG1GC -XX:-UseCompressedOops -XX:-UseCompressedClassPointers -XX:+UseStringDeduplication", 21, 21},
	}
	jvmtest.Each(t, func(t *testing.T, jdk jvmtest.JDK) {
		for _, setting := range settings {
			if jdk.Version < setting.from || jdk.Version > setting.to {
				continue
			}
			t.Run(setting.flags, func(t *testing.T) {
				t.Parallel()
				s := start(t, jdk, beansProgram(0, strings.Fields("-XX:+UnlockExperimentalVMOptions -XX:+PerfDisableSharedMem "+setting.flags)...))
				r := s.open(t, Options{ThreadAllocation: true})
				assert.Equal(t, setting.collector, r.vm.Collector())
				agree(t, s, r, checkAll)
				if jdk.Version == 11 && setting.collector == vmstructs.ZGC {
					assert.Nil(t, r.Read().Buffers, "moved objects cannot be followed")
				} else {
					agree(t, s, r, checkBuffers)
				}
				assert.EqualValues(t, 128<<20, r.vm.Pools.HeapLimit())
				assert.Greater(t, r.vm.Pools.HeapUsed(), remote.Size(2000<<10))
			})
		}
	})
}

func TestBuffersWhoseClassesLoadLater(t *testing.T) {
	jvm := jvmtest.Start(t, jvmtest.Default(t), jvmtest.Program{Main: "Outside", Flags: []string{"-Xmx128m"}})
	r := (&subject{JVM: jvm, symbols: jvm.LibJVMSymbols()}).open(t, Options{})
	assert.Subset(t, r.Read().Buffers, []model.BufferPool{{Name: "direct"}, {Name: "mapped"}})
	jvm.Do("direct", 64)
	jvm.Do("map", 1)
	assert.Subset(t, r.Read().Buffers, []model.BufferPool{
		{Name: "direct", Count: 64, Used: 64 << 20, Capacity: 64 << 20}, {Name: "mapped", Count: 1, Used: 4 << 20, Capacity: 4 << 20},
	})
}

func TestThreadInfo(t *testing.T) {
	jvmtest.Each(t, func(t *testing.T, jdk jvmtest.JDK) {
		s := start(t, jdk, beansProgram(0))
		vm, truth := s.open(t, Options{}).vm, s.ask(t)
		threads, err := vm.JavaThreads.List()
		require.NoError(t, err)
		byID := map[int64]javathread.Info{}
		for _, thread := range threads {
			if info, err := vm.JavaThreads.Info(thread); err == nil {
				byID[info.JavaID] = info
			}
		}
		require.NotEmpty(t, truth.Threads)
		for _, want := range truth.Threads {
			got := byID[want.ID]
			assert.Equal(t, fmt.Sprint(want.Daemon, want.Priority, false), fmt.Sprint(got.Daemon, got.Priority, got.Hidden), want.Name)
			if want.Name == "holder" {
				assert.Equal(t, javathread.StateBlocked, got.State)
			}
		}
	})
}

// Answering makes the JVM load its threads' objects, which updates the stale references to them. So read first.
func TestThreadsThatZGCHasMoved(t *testing.T) {
	// The heap is large and stays nearly empty, so that no later GC cycle updates them either.
	const always = "-XX:+UseZGC -Xmx2g -XX:-ZProactive -XX:ZFragmentationLimit=0"
	const generational = always + " -XX:ZYoungCompactionLimit=0"
	for _, setting := range []struct {
		version int
		flags   string
	}{{17, always}, {21, always}, {21, generational + " -XX:+ZGenerational"}, {25, generational}} {
		t.Run(fmt.Sprint(setting), func(t *testing.T) {
			s := start(t, jvmtest.Version(t, setting.version), beansProgram(20, strings.Fields(setting.flags)...))
			s.Send("churn")
			s.Await("churned")
			// A cycle that is still running may overtake a read.
			r := s.open(t, Options{ThreadAllocation: true})
			assert.EventuallyWithT(t, func(c *assert.CollectT) {
				m := r.Read()
				assert.Subset(c, m.Threads, []model.ThreadCount{{State: "waiting", Count: 2}, {State: "blocked", Count: 1}})
				var names []string
				for _, allocation := range m.ThreadAllocations {
					names = append(names, allocation.Thread.Name)
				}
				assert.Subset(c, names, []string{"main", "large", "small", "idle-0", "idle-19"})
			}, jvmtest.Patience, 10*time.Millisecond)
		})
	}
}

func TestWithoutPerfData(t *testing.T) {
	s := start(t, jvmtest.Default(t), beansProgram(0, "-XX:-UsePerfData", "-XX:+UseG1GC"))
	r := s.open(t, Options{ThreadAllocation: true})
	agree(t, s, r, func(c *failures, before beans, got model.Metrics, after beans) {
		checkPools(c, before, got, after)
		checkThreads(c, before, got, after)
		checkAllocations(c, before, got, after)
		checkCPU(c, before, got, after)
		assert.Nil(c, got.Classes)
		assert.Nil(c, got.JIT)
		assert.Equal(c, []string{"jvm.class.*: the JVM runs with -XX:-UsePerfData", "jvm.compilation.*: the JVM runs with -XX:-UsePerfData"}, r.Missing())
	})
}

func TestStrippedLibrary(t *testing.T) {
	s := start(t, jvmtest.Default(t), beansProgram(0, "-XX:+UseG1GC"))
	s.strip()
	r := s.open(t, Options{})
	agree(t, s, r, func(c *failures, before beans, got model.Metrics, after beans) {
		before.Pools = slices.DeleteFunc(before.Pools, func(pool model.MemoryPool) bool { return !pool.Heap })
		for i := range before.Pools {
			before.Pools[i].UsedAfterGC = nil
		}
		checkPools(c, before, got, after)
		checkThreads(c, before, got, after)
		checkCounters(c, before, got, after)
		checkBuffers(c, before, got, after)
		assert.Nil(c, got.Allocated)
		assert.Nil(c, got.ThreadAllocations)
		assert.Nil(c, got.Deoptimizations)
		assert.Nil(c, got.CompilerStopped)
		assert.Len(c, r.Missing(), 4)
	})
}

func TestManyThreadsAreCountedLessOften(t *testing.T) {
	s := start(t, jvmtest.Default(t), beansProgram(2*threadsPerRead, "-XX:+UseSerialGC"))
	r := s.open(t, Options{ThreadAllocation: true})
	var counted []bool
	for range 4 {
		m := r.Read()
		assert.NotEmpty(t, m.Pools)
		counted = append(counted, m.Threads != nil)
		if m.Threads != nil {
			require.Len(t, m.ThreadAllocations, maxThreadSeries)
			assert.Contains(t, []string{m.ThreadAllocations[0].Thread.Name, m.ThreadAllocations[1].Thread.Name}, "large")
		}
	}
	assert.Equal(t, []bool{true, false, false, true}, counted)
}

func TestUtilizationLiesBetweenTheJVMsOwnAnswers(t *testing.T) {
	for processors, program := range map[int64]jvmtest.Program{1: pinned(t, beansProgram(0)), 4: beansProgram(0, "-XX:ActiveProcessorCount=4")} {
		s := start(t, jvmtest.Default(t), program)
		r := s.open(t, Options{})
		type reading struct {
			model.CPUUsage
			earliest, latest time.Time
			least, most      time.Duration
		}
		read := func() reading {
			before, earliest, got, latest, after := s.ask(t), time.Now(), r.Read(), time.Now(), s.ask(t)
			require.Equal(t, processors, before.Processors)
			require.Equal(t, &processors, got.CPU.Count)
			return reading{got.CPU, earliest, latest, time.Duration(before.CPUNanos), time.Duration(after.CPUNanos + cpuTicks)}
		}
		assert.Nil(t, read().Utilization)
		// Only the time since the last reading counts, and this JVM is idle in one period and busy in the next.
		time.Sleep(500 * time.Millisecond)
		first := read()
		s.Send("burn")
		second := read()
		share := func(used, elapsed time.Duration) float64 {
			return used.Seconds() / elapsed.Seconds() / float64(processors)
		}
		assert.GreaterOrEqual(t, *second.Utilization, min(1, share(second.least-first.most, second.latest.Sub(first.earliest))))
		assert.LessOrEqual(t, *second.Utilization, share(second.most-first.least, second.earliest.Sub(first.latest)))
	}
}

func TestExit(t *testing.T) {
	s := start(t, jvmtest.Default(t), beansProgram(0))
	r := s.open(t, Options{})
	assert.NotEmpty(t, r.Read().Pools)
	s.Kill()
	last := r.Read()
	assert.Equal(t, model.Metrics{Time: last.Time}, last)
	assert.Len(t, r.Missing(), 1)
}

func BenchmarkRead(b *testing.B) {
	for _, idle := range []int{0, 4000} {
		r := start(b, jvmtest.Default(b), beansProgram(idle, "-XX:+UseG1GC")).open(b, Options{})
		b.Run(fmt.Sprint(idle, "idle"), func(b *testing.B) {
			for b.Loop() {
				r.Read()
			}
		})
		if idle > 0 {
			continue
		}
		for name, read := range map[string]func() ([]mempool.Pool, error){"MemoryPools": r.vm.Pools.All, "HeapPools": r.vm.Pools.Heap} {
			b.Run(name, func(b *testing.B) {
				for b.Loop() {
					if _, err := read(); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
