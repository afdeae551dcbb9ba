package otlp

import (
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/receiver/hotspotreceiver/internal/metadata"
)

// HasExecutors reports whether any metric of thread pools is enabled.
func (c MetricsConfig) HasExecutors() bool {
	return c.JvmExecutorQueueSize.Enabled || c.JvmExecutorTaskCompleted.Enabled ||
		c.JvmExecutorThreadActive.Enabled || c.JvmExecutorThreadCount.Enabled || c.JvmExecutorThreadLimit.Enabled
}

func recordExecutors(b *metadata.MetricsBuilder, now pcommon.Timestamp, executors []model.Executor) {
	for _, pool := range executors {
		ifKnown := func(record func(pcommon.Timestamp, int64, string), value *int64) {
			if value != nil {
				record(now, *value, pool.Name)
			}
		}
		b.RecordJvmExecutorThreadCountDataPoint(now, pool.Threads, pool.Name)
		ifKnown(b.RecordJvmExecutorThreadActiveDataPoint, pool.Active)
		ifKnown(b.RecordJvmExecutorThreadLimitDataPoint, pool.Limit)
		ifKnown(b.RecordJvmExecutorQueueSizeDataPoint, pool.Queued)
		ifKnown(b.RecordJvmExecutorTaskCompletedDataPoint, pool.Completed)
	}
}
