package otlp

import (
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/receiver/hotspotreceiver/internal/metadata"
)

// addGCDuration adds the histogram to what the generated builder emitted for one JVM.
func (c *Converter) addGCDuration(metrics pmetric.Metrics, resource pcommon.Resource, now pcommon.Timestamp, totals *model.EventTotals) {
	if metrics.ResourceMetrics().Len() == 0 {
		if c.filteredOut(resource) {
			return
		}
		out := metrics.ResourceMetrics().AppendEmpty()
		resource.CopyTo(out.Resource())
		c.SetScope(out.ScopeMetrics().AppendEmpty().Scope())
	}
	metric := metrics.ResourceMetrics().At(0).ScopeMetrics().At(0).Metrics().AppendEmpty()
	metric.SetName("jvm.gc.duration")
	metric.SetDescription("Duration of garbage collections.")
	metric.SetUnit("s")
	histogram := metric.SetEmptyHistogram()
	histogram.SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
	for _, series := range mergeSeries(totals.GC, c.config.Metrics.GCDuration.Attributes) {
		point := histogram.DataPoints().AppendEmpty()
		point.SetStartTimestamp(timestamp(totals.Since))
		point.SetTimestamp(now)
		for _, attribute := range [...][2]string{{gcNameKey, series.Name}, {gcActionKey, series.Action}, {gcCauseKey, series.Cause}} {
			if attribute[1] != "" {
				point.Attributes().PutStr(attribute[0], attribute[1])
			}
		}
		point.ExplicitBounds().FromRaw(model.GCBounds[:])
		for _, count := range series.Buckets {
			point.BucketCounts().Append(uint64(count))
			point.SetCount(point.Count() + uint64(count))
		}
		point.SetSum(series.Sum.Seconds())
		point.SetMin(series.Min.Seconds())
		point.SetMax(series.Max.Seconds())
	}
}

// filteredOut reports whether metrics_include or metrics_exclude rejects a resource. Only the
// generated builder knows them, so it is offered a data point.
func (c *Converter) filteredOut(resource pcommon.Resource) bool {
	config := metadata.NewDefaultMetricsBuilderConfig()
	config.ResourceAttributes = c.config.ResourceAttributes
	b := metadata.NewMetricsBuilder(config, c.settings())
	b.RecordJvmClassCountDataPoint(0, 0)
	return b.Emit(metadata.WithResource(resource)).ResourceMetrics().Len() == 0
}

// mergeSeries adds up the series that differ only in attributes that are not kept.
func mergeSeries(all []model.GCDurations, keep []string) []model.GCDurations {
	kept := func(key, value string) string {
		if slices.Contains(keep, key) {
			return value
		}
		return ""
	}
	var merged []model.GCDurations
	for _, series := range all {
		if series.Buckets == (model.GCDurations{}).Buckets {
			continue
		}
		series.Name, series.Action, series.Cause = kept(gcNameKey, series.Name), kept(gcActionKey, series.Action), kept(gcCauseKey, series.Cause)
		i := slices.IndexFunc(merged, func(other model.GCDurations) bool {
			return other.Name == series.Name && other.Action == series.Action && other.Cause == series.Cause
		})
		if i < 0 {
			merged = append(merged, series)
			continue
		}
		into := &merged[i]
		for bucket, count := range series.Buckets {
			into.Buckets[bucket] += count
		}
		into.Sum, into.Min, into.Max = into.Sum+series.Sum, min(into.Min, series.Min), max(into.Max, series.Max)
	}
	return merged
}
