package otlp

import (
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/jvmtap/jvmtap/internal/model"
)

// eventOfMetric has the metrics that are made from one event each.
var eventOfMetric = map[string]model.EventName{
	"jvm.gc.duration":              model.GC,
	"jvm.safepoint.count":          model.Safepoint,
	"jvm.safepoint.time":           model.Safepoint,
	"jvm.safepoint.sync.time":      model.Safepoint,
	"jvm.monitor.contention.count": model.Monitor,
	"jvm.monitor.contention.time":  model.Monitor,
}

// markEstimates gives model.EstimatedKey to those of one JVM's data points that are estimates.
func markEstimates(metrics pmetric.Metrics, m *model.Metrics) {
	for metric := range eachMetric(metrics) {
		mark := func(attributes pcommon.Map) {
			if isEstimated(m, metric.Name(), attributes) {
				attributes.PutBool(model.EstimatedKey, true)
			}
		}
		switch metric.Type() {
		case pmetric.MetricTypeSum:
			for _, point := range metric.Sum().DataPoints().All() {
				mark(point.Attributes())
			}
		case pmetric.MetricTypeHistogram:
			for _, point := range metric.Histogram().DataPoints().All() {
				mark(point.Attributes())
			}
		}
	}
}

func isEstimated(m *model.Metrics, metric string, attributes pcommon.Map) bool {
	anyEstimated := func(wanted func(model.EventName) bool) bool {
		return m.Events != nil && slices.ContainsFunc(m.Events.Counts, func(c model.EventCount) bool { return c.Estimated && wanted(c.Event) })
	}
	switch metric {
	case "jvm.thread.wait.time", "jvm.endpoint.cpu.time", "jvm.endpoint.wait.time", "jvm.endpoint.allocated":
		return true
	case "jvm.exception.count":
		return m.Exceptions.Estimated
	case "jvm.event.count", "jvm.event.time":
		// Without the attribute, the point is the sum of all events.
		name, single := attributes.Get("jvm.event.name")
		return anyEstimated(func(event model.EventName) bool { return !single || string(event) == name.Str() })
	default:
		return anyEstimated(func(event model.EventName) bool { return event == eventOfMetric[metric] })
	}
}
