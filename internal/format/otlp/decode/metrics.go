package decode

import (
	"maps"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/jvmtap/jvmtap/internal/model"
)

// agentScope starts the scopes of the Java agent. Its metrics repeat the receiver's, and would pass for another JVM's.
const agentScope = "io.opentelemetry."

// Metrics returns each resource's readings of JVM metrics. A histogram becomes two counters, NAME.count and NAME.sum.
func Metrics(metrics pmetric.Metrics) (reports []model.Report) {
	for _, resource := range metrics.ResourceMetrics().All() {
		points := pointsByTime{}
		for _, scope := range resource.ScopeMetrics().All() {
			for _, metric := range scope.Metrics().All() {
				if isOurs(metric.Name()) && !strings.HasPrefix(scope.Scope().Name(), agentScope) {
					points.addMetric(metric)
				}
			}
		}
		report := model.Report{Resource: resourceOf(resource.Resource())}
		for _, at := range slices.Sorted(maps.Keys(points)) {
			report.Readings = append(report.Readings, model.Reading{Time: at.AsTime(), Points: points[at]})
		}
		reports = append(reports, report)
	}
	return reports
}

type pointsByTime map[pcommon.Timestamp][]model.Point

// dataPoint is what all of pdata's kinds of data point have.
type dataPoint interface {
	Attributes() pcommon.Map
	StartTimestamp() pcommon.Timestamp
	Timestamp() pcommon.Timestamp
}

func (p pointsByTime) add(name string, in dataPoint, value float64, counter bool) {
	out := model.Point{Name: name, Attributes: attributesOf(in.Attributes()), Value: value, Counter: counter}
	if counter {
		out.Since = in.StartTimestamp().AsTime()
	}
	p[in.Timestamp()] = append(p[in.Timestamp()], out)
}

// addMetric takes deltas too: a delta is a counter that starts again at each point.
func (p pointsByTime) addMetric(metric pmetric.Metric) {
	name := metric.Name()
	if strings.HasPrefix(name, "jvmtap.jvm.") {
		name = strings.TrimPrefix(name, "jvmtap.") // The receiver adds it to the metrics that a JVM's agent sends too.
	}
	switch metric.Type() {
	case pmetric.MetricTypeGauge:
		p.addNumbers(name, metric.Gauge().DataPoints(), false)
	case pmetric.MetricTypeSum:
		p.addNumbers(name, metric.Sum().DataPoints(), metric.Sum().IsMonotonic())
	case pmetric.MetricTypeHistogram:
		for _, point := range metric.Histogram().DataPoints().All() {
			p.add(name+".count", point, float64(point.Count()), true)
			p.add(name+".sum", point, point.Sum(), true)
		}
	}
}

func (p pointsByTime) addNumbers(name string, points pmetric.NumberDataPointSlice, counter bool) {
	for _, point := range points.All() {
		switch point.ValueType() {
		case pmetric.NumberDataPointValueTypeInt:
			p.add(name, point, float64(point.IntValue()), counter)
		case pmetric.NumberDataPointValueTypeDouble:
			p.add(name, point, point.DoubleValue(), counter)
		}
	}
}
