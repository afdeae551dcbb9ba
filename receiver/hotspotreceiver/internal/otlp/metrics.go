package otlp

import (
	"iter"
	"maps"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	format "github.com/jvmtap/jvmtap/internal/format/otlp"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/receiver/hotspotreceiver/internal/metadata"
)

// Metrics yields the reports' metrics.
func (c *Converter) Metrics(reports []model.Report) iter.Seq[pmetric.Metrics] {
	return func(yield func(pmetric.Metrics) bool) {
		var sizer pmetric.ProtoMarshaler
		batch, size := pmetric.NewMetrics(), 0
		for i := range reports {
			if reports[i].Metrics == nil {
				continue
			}
			one := c.metricsOf(reports[i].Resource, reports[i].Metrics)
			bytes := sizer.MetricsSize(one)
			if size > 0 && size+bytes > format.MaxBatchBytes {
				if !yield(batch) {
					return
				}
				batch, size = pmetric.NewMetrics(), 0
			}
			one.ResourceMetrics().MoveAndAppendTo(batch.ResourceMetrics())
			size += bytes
		}
		if size > 0 {
			yield(batch)
		}
	}
}

func (c *Converter) metricsOf(resource model.Resource, m *model.Metrics) pmetric.Metrics {
	b, now := c.metrics, timestamp(m.Time)
	b.Reset(metadata.WithStartTime(timestamp(resource.StartTime)))
	b.RecordJvmtapObservedDataPoint(now, 1)
	recordMemory(b, now, m)
	recordOutsideHeap(b, now, m)
	recordRuntime(b, now, m)
	recordExecutors(b, now, m.Executors)
	if virtual := m.Virtual; virtual != nil {
		recordIfKnown(b.RecordJvmThreadVirtualCountDataPoint, now, virtual.Count)
		recordIfKnown(b.RecordJvmThreadVirtualMountedDataPoint, now, virtual.Mounted)
		recordIfKnown(b.RecordJvmThreadVirtualQueuedDataPoint, now, virtual.Queued)
		b.Reset(metadata.WithStartTime(timestamp(virtual.Since)))
		b.RecordJvmThreadVirtualPinnedTimeDataPoint(now, virtual.Pinned.Seconds())
	}
	if m.Waiting != nil {
		b.Reset(metadata.WithStartTime(timestamp(m.Waiting.Since)))
		recordWaiting(b, now, m.Waiting)
	}
	if m.Endpoints != nil {
		b.Reset(metadata.WithStartTime(timestamp(m.Endpoints.Since)))
		recordEndpoints(b, now, m.Endpoints)
	}
	if throttling := m.Throttling; throttling != nil {
		b.Reset(metadata.WithStartTime(timestamp(throttling.Since)))
		b.RecordJvmContainerCPULimitDataPoint(now, throttling.Limit)
		b.RecordJvmContainerCPUPeriodsDataPoint(now, throttling.Periods)
		b.RecordJvmContainerCPUThrottledPeriodsDataPoint(now, throttling.ThrottledPeriods)
		b.RecordJvmContainerCPUThrottledTimeDataPoint(now, throttling.Throttled.Seconds())
	}
	if m.Events != nil {
		b.Reset(metadata.WithStartTime(timestamp(m.Events.Since)))
		recordEvents(b, now, m.Events)
	}
	if m.Exceptions != nil {
		b.Reset(metadata.WithStartTime(timestamp(m.Exceptions.Since)))
		b.RecordJvmExceptionCountDataPoint(now, m.Exceptions.Count)
	}
	described := c.resource(resource)
	metrics := b.Emit(metadata.WithResource(described))
	if c.config.Metrics.GCDuration.Enabled && m.Events != nil && len(m.Events.GC) > 0 {
		c.addGCDuration(metrics, described, now, m.Events)
	}
	markEstimates(metrics, m)
	if c.config.DeferToAgent {
		renameAgentMetrics(metrics, resource.AgentMetrics)
	}
	return metrics
}

func eachMetric(metrics pmetric.Metrics) iter.Seq[pmetric.Metric] {
	return func(yield func(pmetric.Metric) bool) {
		for _, resource := range metrics.ResourceMetrics().All() {
			for _, scope := range resource.ScopeMetrics().All() {
				for _, metric := range scope.Metrics().All() {
					if !yield(metric) {
						return
					}
				}
			}
		}
	}
}

func recordIfKnown[T any](record func(pcommon.Timestamp, T), now pcommon.Timestamp, value *T) {
	if value != nil {
		record(now, *value)
	}
}

func recordMemory(b *metadata.MetricsBuilder, now pcommon.Timestamp, m *model.Metrics) {
	for _, pool := range m.Pools {
		kind := metadata.AttributeJvmMemoryTypeNonHeap
		if pool.Heap {
			kind = metadata.AttributeJvmMemoryTypeHeap
		}
		size := func(record func(pcommon.Timestamp, int64, string, metadata.AttributeJvmMemoryType), bytes *int64) {
			if bytes != nil {
				record(now, *bytes, pool.Name, kind)
			}
		}
		size(b.RecordJvmMemoryUsedDataPoint, pool.Used)
		size(b.RecordJvmMemoryCommittedDataPoint, pool.Committed)
		size(b.RecordJvmMemoryLimitDataPoint, pool.Limit)
		size(b.RecordJvmMemoryUsedAfterLastGcDataPoint, pool.UsedAfterGC)
	}
	recordIfKnown(b.RecordJvmHeapUsedAfterGcDataPoint, now, model.HeapAfterGC(m.Pools))
	if regions := m.Humongous; regions != nil {
		b.RecordJvmGcHumongousSizeDataPoint(now, regions.Size)
		recordIfKnown(b.RecordJvmGcHumongousUnusableDataPoint, now, regions.Unusable)
	}
	recordIfKnown(b.RecordJvmMemoryAllocatedDataPoint, now, m.Allocated)
	for _, thread := range m.ThreadAllocations {
		b.RecordJvmThreadAllocatedDataPoint(now, thread.Bytes, thread.Thread.JavaID, thread.Thread.Name, int64(thread.Thread.ID))
	}
	for _, class := range m.Heap {
		b.RecordJvmHeapClassSizeDataPoint(now, class.Bytes, class.Class)
		b.RecordJvmHeapClassObjectsDataPoint(now, class.Objects, class.Class)
	}
}

func recordOutsideHeap(b *metadata.MetricsBuilder, now pcommon.Timestamp, m *model.Metrics) {
	for _, pool := range m.Buffers {
		b.RecordJvmBufferCountDataPoint(now, pool.Count, pool.Name)
		b.RecordJvmBufferMemoryUsedDataPoint(now, pool.Used, pool.Name)
		b.RecordJvmBufferMemoryLimitDataPoint(now, pool.Capacity, pool.Name)
	}
	if m.Swap != nil {
		b.RecordJvmMemorySwappedDataPoint(now, m.Swap.Bytes)
		b.RecordJvmMemoryMajorFaultsDataPoint(now, m.Swap.MajorFaults)
	}
	if m.Resident == nil {
		return
	}
	for part, bytes := range m.Resident.All() {
		b.RecordJvmMemoryResidentDataPoint(now, bytes, metadata.MapAttributeJvmMemoryPart[string(part)])
	}
	if container := m.Resident.Container; container != nil {
		b.RecordJvmContainerMemoryLimitDataPoint(now, container.Limit)
		b.RecordJvmContainerMemoryUsageDataPoint(now, container.Usage)
		recordIfKnown(b.RecordJvmContainerMemoryAnonymousDataPoint, now, container.Anonymous)
	}
}

func recordRuntime(b *metadata.MetricsBuilder, now pcommon.Timestamp, m *model.Metrics) {
	if s := m.Settings; s != nil {
		b.RecordJvmInfoDataPoint(now, 1, s.Debugger, s.FlagsText(), s.Collector)
	}
	if m.Files != nil {
		b.RecordJvmFileDescriptorCountDataPoint(now, m.Files.Count)
		b.RecordJvmFileDescriptorLimitDataPoint(now, m.Files.Limit)
	}
	for _, threads := range m.Threads {
		b.RecordJvmThreadCountDataPoint(now, threads.Count, threads.Daemon, metadata.MapAttributeJvmThreadState[threads.State])
	}
	recordIfKnown(b.RecordJvmThreadDeadlockedDataPoint, now, m.Deadlocked)
	recordIfKnown(b.RecordJvmThreadLeakCountDataPoint, now, m.LeakedThreads)
	if classes := m.Classes; classes != nil {
		b.RecordJvmClassLoadedDataPoint(now, classes.Loaded)
		b.RecordJvmClassUnloadedDataPoint(now, classes.Unloaded)
		b.RecordJvmClassCountDataPoint(now, classes.Loaded-classes.Unloaded)
	}
	if m.JIT != nil {
		b.RecordJvmCompilationCountDataPoint(now, m.JIT.Count)
		b.RecordJvmCompilationTimeDataPoint(now, m.JIT.Time.Seconds())
	}
	if m.CompilerStopped != nil {
		var stopped int64
		if *m.CompilerStopped {
			stopped = 1
		}
		b.RecordJvmCompilationStoppedDataPoint(now, stopped)
	}
	for _, reason := range slices.Sorted(maps.Keys(m.Deoptimizations)) {
		b.RecordJvmDeoptimizationCountDataPoint(now, m.Deoptimizations[reason], reason)
	}
	if m.CPU.Time != nil {
		b.RecordJvmCPUTimeDataPoint(now, m.CPU.Time.Seconds())
	}
	recordIfKnown(b.RecordJvmCPUCountDataPoint, now, m.CPU.Count)
	recordIfKnown(b.RecordJvmCPURecentUtilizationDataPoint, now, m.CPU.Utilization)
}

// recordWaiting leaves out idle time, so that the sum of the points is lost time. A cause that has not occurred is 0,
// since a rate misses the first value of a new series.
func recordWaiting(b *metadata.MetricsBuilder, now pcommon.Timestamp, totals *model.WaitTotals) {
	for _, cause := range model.WaitCauses {
		if cause != model.CauseIdle {
			b.RecordJvmThreadWaitTimeDataPoint(now, totals.ByCause[cause].Seconds(), metadata.MapAttributeJvmWaitCause[string(cause)])
		}
	}
}

func recordEndpoints(b *metadata.MetricsBuilder, now pcommon.Timestamp, totals *model.EndpointTotals) {
	for endpoint, used := range totals.CPU {
		b.RecordJvmEndpointCPUTimeDataPoint(now, used.Seconds(), endpoint)
	}
	for cause, byEndpoint := range totals.Waited {
		for endpoint, waited := range byEndpoint {
			b.RecordJvmEndpointWaitTimeDataPoint(now, waited.Seconds(), endpoint, metadata.MapAttributeJvmWaitCause[string(cause)])
		}
	}
	for endpoint, bytes := range totals.Allocated {
		b.RecordJvmEndpointAllocatedDataPoint(now, bytes, endpoint)
	}
}

func recordEvents(b *metadata.MetricsBuilder, now pcommon.Timestamp, totals *model.EventTotals) {
	for _, total := range totals.Counts {
		switch total.Event {
		case model.GC:
		case model.Safepoint:
			b.RecordJvmSafepointCountDataPoint(now, total.Count)
			b.RecordJvmSafepointTimeDataPoint(now, total.Duration.Seconds())
		case model.Monitor:
			b.RecordJvmMonitorContentionCountDataPoint(now, total.Count)
			b.RecordJvmMonitorContentionTimeDataPoint(now, total.Duration.Seconds())
		default:
			b.RecordJvmEventCountDataPoint(now, total.Count, string(total.Event))
			if total.Duration > 0 {
				b.RecordJvmEventTimeDataPoint(now, total.Duration.Seconds(), string(total.Event))
			}
		}
	}
	if totals.SafepointSync != nil {
		b.RecordJvmSafepointSyncTimeDataPoint(now, totals.SafepointSync.Seconds())
	}
}

// Counts reports whether an enabled metric is made from an event.
func (c MetricsConfig) Counts(event model.EventName) bool {
	switch event {
	case model.Deadlock:
		return c.JvmThreadDeadlocked.Enabled
	case model.GC:
		return c.GCDuration.Enabled
	case model.ThreadLeak:
		return c.JvmThreadLeakCount.Enabled
	case model.StuckPool, model.DeoptimizationStorm, model.ClassLoaderLeak:
		return false
	case model.Safepoint:
		return c.JvmSafepointCount.Enabled || c.JvmSafepointTime.Enabled || c.JvmSafepointSyncTime.Enabled
	case model.Monitor:
		return c.JvmMonitorContentionCount.Enabled || c.JvmMonitorContentionTime.Enabled
	default:
		return c.JvmEventCount.Enabled || c.JvmEventTime.Enabled
	}
}
