package otlp

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/collector/filter"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/jvmtap/jvmtap/internal/model"
)

// points spells each data point with the age of its series, but for the constant jvmtap.observed.
func points(config Config, metrics *model.Metrics) []string {
	config.Metrics.JvmtapObserved.Enabled = false
	var lines []string
	metrics.Time = epoch
	for batch := range NewConverter(config, "").Metrics([]model.Report{{Resource: shop}, {Resource: shop, Metrics: metrics}}) {
		for _, m := range batch.ResourceMetrics().At(0).ScopeMetrics().At(0).Metrics().All() {
			numbers := pmetric.NewNumberDataPointSlice()
			switch m.Type() {
			case pmetric.MetricTypeSum:
				numbers = m.Sum().DataPoints()
			case pmetric.MetricTypeGauge:
				numbers = m.Gauge().DataPoints()
			default:
				for _, p := range m.Histogram().DataPoints().All() {
					lines = append(lines, fmt.Sprintln(m.Name(), p.Attributes().AsRaw(), p.Count(), p.BucketCounts().AsRaw(), p.Sum(), p.Min(), p.Max(),
						time.Duration(p.Timestamp()-p.StartTimestamp())))
				}
			}
			for _, p := range numbers.All() {
				lines = append(lines, fmt.Sprintln(m.Name(), p.Attributes().AsRaw(), p.DoubleValue()+float64(p.IntValue()), time.Duration(p.Timestamp()-p.StartTimestamp())))
			}
		}
	}
	for i, line := range lines {
		lines[i] = line[:len(line)-1]
	}
	return lines
}

func TestMetrics(t *testing.T) {
	config := DefaultConfig()
	config.Metrics.JvmThreadAllocated.Enabled = true
	assert.ElementsMatch(t, []string{
		"jvm.memory.used map[jvm.memory.pool.name:Eden jvm.memory.type:heap] 1 1h0m0s",
		"jvm.memory.committed map[jvm.memory.pool.name:Eden jvm.memory.type:heap] 2 1h0m0s",
		"jvm.memory.used_after_last_gc map[jvm.memory.pool.name:Eden jvm.memory.type:heap] 0 1h0m0s",
		"jvm.memory.limit map[jvm.memory.pool.name:Metaspace jvm.memory.type:non_heap] 3 1h0m0s",
		"jvm.thread.count map[jvm.thread.daemon:true jvm.thread.state:timed_waiting] 4 1h0m0s",
		"jvm.class.loaded map[] 9 1h0m0s", "jvm.class.unloaded map[] 2 1h0m0s", "jvm.class.count map[] 7 1h0m0s",
		"jvm.compilation.count map[] 5 1h0m0s", "jvm.compilation.time map[] 1 1h0m0s",
		"jvm.cpu.time map[] 60 1h0m0s", "jvm.cpu.count map[] 2 1h0m0s", "jvm.cpu.recent_utilization map[] 0.5 1h0m0s",
		"jvm.memory.allocated map[] 80 1h0m0s", "jvm.thread.allocated map[thread.id:21 thread.name:wörker 😀 thread.os.id:7] 70 1h0m0s",
		"jvm.heap.class.size map[jvm.class.name:byte[]] 48 1h0m0s", "jvm.heap.class.objects map[jvm.class.name:byte[]] 2 1h0m0s",
		"jvm.safepoint.count map[] 3 1m0s", "jvm.safepoint.time map[] 2 1m0s", "jvm.safepoint.sync.time map[] 1 1m0s",
		"jvm.monitor.contention.count map[] 4 1m0s", "jvm.monitor.contention.time map[] 3 1m0s",
		"jvm.event.count map[jvm.event.name:park] 5 1m0s", "jvm.event.time map[jvm.event.name:park] 4 1m0s",
		"jvm.event.count map[jvm.event.name:yield] 6 1m0s", "jvm.deoptimization.count map[jvm.deoptimization.reason:null_check] 8 1h0m0s",
		"jvm.event.count map[jvm.event.name:deoptimization] 8 1m0s", "jvm.compilation.stopped map[] 1 1h0m0s",
		"jvm.gc.humongous.size map[] 6 1h0m0s", "jvm.gc.humongous.unusable map[] 3 1h0m0s",
	}, points(config, &model.Metrics{
		Pools: []model.MemoryPool{
			{Name: "Eden", Heap: true, Used: new(int64(1)), Committed: new(int64(2)), UsedAfterGC: new(int64(0))},
			{Name: "Metaspace", Limit: new(int64(3))},
		},
		Threads: []model.ThreadCount{{Daemon: true, State: "timed_waiting", Count: 4}},
		Classes: &model.ClassCounts{Loaded: 9, Unloaded: 2}, JIT: &model.Compilations{Count: 5, Time: time.Second},
		CPU:       model.CPUUsage{Time: new(time.Minute), Count: new(int64(2)), Utilization: new(0.5)},
		Allocated: new(int64(80)), ThreadAllocations: []model.ThreadAllocation{{Thread: worker, Bytes: 70}},
		Deoptimizations: map[string]int64{"null_check": 8}, CompilerStopped: new(true), Humongous: &model.HumongousRegions{Size: 6, Unusable: new(int64(3))},
		Heap: []model.ClassUsage{{Class: "byte[]", Objects: 2, Bytes: 48}},
		Events: &model.EventTotals{
			Since: epoch.Add(-time.Minute), SafepointSync: new(time.Second),
			Counts: []model.EventCount{
				{Event: model.Safepoint, Count: 3, Duration: 2 * time.Second}, {Event: model.Monitor, Count: 4, Duration: 3 * time.Second},
				{Event: model.Park, Count: 5, Duration: 4 * time.Second}, {Event: model.Yield, Count: 6}, {Event: model.Deoptimization, Count: 8},
			},
		},
	}))
}

func TestWhatIsUnknownIsAbsent(t *testing.T) {
	assert.Empty(t, points(DefaultConfig(), &model.Metrics{Events: &model.EventTotals{}}))
}

func TestGCDuration(t *testing.T) {
	metrics := &model.Metrics{Events: &model.EventTotals{Since: epoch.Add(-time.Minute), GC: []model.GCDurations{
		{Name: "G1", Action: "minor", Cause: "a", Buckets: [5]int64{0, 0, 2}, Sum: time.Second, Min: time.Second / 4, Max: 3 * time.Second / 4},
		{Name: "G1", Action: "minor", Cause: "b", Buckets: [5]int64{0, 0, 0, 1}, Sum: 2 * time.Second, Min: 2 * time.Second, Max: 2 * time.Second},
	}}}
	config := DefaultConfig()
	assert.Equal(t, []string{"jvm.gc.duration map[jvm.gc.action:minor jvm.gc.name:G1] 3 [0 0 2 1 0] 3 0.25 2 1m0s"}, points(config, metrics))

	config.Metrics.GCDuration.Attributes = []string{"jvm.gc.cause"}
	assert.Equal(t, []string{
		"jvm.gc.duration map[jvm.gc.cause:a] 2 [0 0 2 0 0] 1 0.25 0.75 1m0s", "jvm.gc.duration map[jvm.gc.cause:b] 1 [0 0 0 1 0] 2 2 2 1m0s",
	}, points(config, metrics))

	config.ResourceAttributes.ServiceName.MetricsExclude = []filter.Config{{Strict: "shop"}}
	assert.Empty(t, points(config, metrics))

	config = DefaultConfig()
	config.Metrics.GCDuration.Enabled = false
	assert.Empty(t, points(config, metrics))
}

func TestMetricsOutsideTheHeap(t *testing.T) {
	resident := &model.ResidentMemory{Parts: map[model.MemoryPart]int64{}, Container: &model.ContainerMemory{Limit: 7, Usage: 6}}
	want := []string{
		"jvm.buffer.count map[jvm.buffer.pool.name:direct] 1 1h0m0s", "jvm.buffer.memory.used map[jvm.buffer.pool.name:direct] 3 1h0m0s",
		"jvm.buffer.memory.limit map[jvm.buffer.pool.name:direct] 2 1h0m0s",
		"jvm.file_descriptor.count map[] 4 1h0m0s", "jvm.file_descriptor.limit map[] 5 1h0m0s",
		"jvm.container.memory.usage map[] 6 1h0m0s", "jvm.container.memory.limit map[] 7 1h0m0s",
	}
	for i, part := range model.MemoryParts {
		resident.Parts[part] = int64(i)
		want = append(want, fmt.Sprintf("jvm.memory.resident map[jvm.memory.part:%s] %d 1h0m0s", part, i))
	}
	assert.ElementsMatch(t, want, points(DefaultConfig(), &model.Metrics{
		Buffers: []model.BufferPool{{Name: "direct", Count: 1, Capacity: 2, Used: 3}}, Files: &model.FileDescriptors{Count: 4, Limit: 5}, Resident: resident,
	}))
}

func TestExceptionsCountFromTheirProbesAttachment(t *testing.T) {
	metrics := &model.Metrics{Exceptions: &model.ExceptionCount{Since: epoch.Add(-time.Minute), Count: 3}}
	assert.Equal(t, []string{"jvm.exception.count map[] 3 1m0s"}, points(DefaultConfig(), metrics))
}

func TestWaitTimeHasEveryCauseButIdle(t *testing.T) {
	totals := &model.WaitTotals{Since: epoch.Add(-time.Minute), ByCause: map[model.WaitCause]time.Duration{}}
	var want []string
	for i, cause := range model.WaitCauses {
		if i > 0 {
			totals.ByCause[cause] = time.Duration(i) * time.Second
		}
		if cause != model.CauseIdle {
			want = append(want, fmt.Sprintf("jvm.thread.wait.time map[jvm.wait.cause:%s jvmtap.estimated:true] %d 1m0s", cause, i))
		}
	}
	assert.ElementsMatch(t, want, points(DefaultConfig(), &model.Metrics{Waiting: totals}))
}

func TestEndpointsAreEstimates(t *testing.T) {
	totals := &model.EndpointTotals{
		Since: epoch.Add(-time.Minute), CPU: map[string]time.Duration{"GET /a": time.Second}, Allocated: map[string]int64{"GET /a": 3},
		Waited: map[model.WaitCause]map[string]time.Duration{model.CauseSocket: {"GET /a": 2 * time.Second}},
	}
	assert.ElementsMatch(t, []string{
		"jvm.endpoint.cpu.time map[jvm.endpoint:GET /a jvmtap.estimated:true] 1 1m0s",
		"jvm.endpoint.wait.time map[jvm.endpoint:GET /a jvm.wait.cause:socket jvmtap.estimated:true] 2 1m0s",
		"jvm.endpoint.allocated map[jvm.endpoint:GET /a jvmtap.estimated:true] 3 1m0s",
	}, points(DefaultConfig(), &model.Metrics{Endpoints: totals}))
}

func TestThrottling(t *testing.T) {
	throttling := &model.CPUThrottling{Since: epoch.Add(-time.Minute), Limit: 0.5, Periods: 600, ThrottledPeriods: 30, Throttled: 2 * time.Second}
	assert.ElementsMatch(t, []string{
		"jvm.container.cpu.limit map[] 0.5 1m0s",
		"jvm.container.cpu.periods map[] 600 1m0s", "jvm.container.cpu.throttled.periods map[] 30 1m0s", "jvm.container.cpu.throttled.time map[] 2 1m0s",
	}, points(DefaultConfig(), &model.Metrics{Throttling: throttling}))
}
