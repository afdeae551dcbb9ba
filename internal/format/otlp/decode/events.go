package decode

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/jvmtap/jvmtap/internal/model"
)

// estimatedKey marks a data point that holds values which were scaled up.
const estimatedKey = "jvmtap.estimated"

// resourceOf returns the part of a resource that says which JVM it is.
func resourceOf(resource pcommon.Resource) model.Resource {
	attributes := resource.Attributes()
	pid, _ := strconv.ParseInt(text(attributes, model.PIDKey), 10, 32) // It may be missing.
	return model.Resource{
		ServiceName: text(attributes, model.ServiceKey), PID: model.PID(pid), InstanceID: text(attributes, model.InstanceKey),
		HostName: text(attributes, model.HostKey), ContainerID: text(attributes, model.ContainerKey), ServiceVersion: text(attributes, model.VersionKey),
	}
}

func text(attributes pcommon.Map, key string) string {
	if value, ok := attributes.Get(key); ok {
		return value.AsString()
	}
	return ""
}

// Traces returns each resource's spans of JVM events, with their text and boolean attributes.
func Traces(traces ptrace.Traces) (reports []model.Report) {
	for _, resource := range traces.ResourceSpans().All() {
		report := model.Report{Resource: resourceOf(resource.Resource())}
		for _, scope := range resource.ScopeSpans().All() {
			for _, span := range scope.Spans().All() {
				if strings.HasPrefix(span.Name(), "jvm.") {
					report.Spans = append(report.Spans, spanOf(span))
				}
			}
		}
		reports = append(reports, report)
	}
	return reports
}

func spanOf(in ptrace.Span) model.Span {
	out := model.Span{
		Name: in.Name(), Trace: model.TraceID(in.TraceID()), ID: model.SpanID(in.SpanID()), Parent: model.SpanID(in.ParentSpanID()),
		Start: in.StartTimestamp().AsTime(), End: in.EndTimestamp().AsTime(),
	}
	for key, value := range in.Attributes().All() {
		if value.Type() == pcommon.ValueTypeBool {
			out.Attributes = append(out.Attributes, model.Bool(key, value.Bool()))
		} else if value.Type() == pcommon.ValueTypeStr {
			out.Attributes = append(out.Attributes, model.Text(key, value.Str()))
		}
	}
	return out
}

// Logs returns each resource's log records of JVM events, with their names, times and messages.
func Logs(logs plog.Logs) (reports []model.Report) {
	for _, resource := range logs.ResourceLogs().All() {
		report := model.Report{Resource: resourceOf(resource.Resource())}
		for _, scope := range resource.ScopeLogs().All() {
			for _, record := range scope.LogRecords().All() {
				if strings.HasPrefix(record.EventName(), "jvm.") {
					at := cmp.Or(record.Timestamp(), record.ObservedTimestamp()).AsTime()
					report.Logs = append(report.Logs, model.Log{Name: record.EventName(), Time: at, Message: record.Body().AsString()})
				}
			}
		}
		reports = append(reports, report)
	}
	return reports
}

// Metrics returns a report for each resource and time. It has the memory pools' use and the time spent in safepoints.
func Metrics(metrics pmetric.Metrics) (reports []model.Report) {
	for _, resource := range metrics.ResourceMetrics().All() {
		readings := map[pcommon.Timestamp]*model.Metrics{}
		for _, scope := range resource.ScopeMetrics().All() {
			for _, metric := range scope.Metrics().All() {
				// Beside the Java agent, the receiver puts this prefix on the metrics that both send.
				add := metricReaders[strings.TrimPrefix(metric.Name(), "jvmtap.")]
				if add == nil || metric.Type() != pmetric.MetricTypeSum {
					continue
				}
				for _, point := range metric.Sum().DataPoints().All() {
					if readings[point.Timestamp()] == nil {
						readings[point.Timestamp()] = &model.Metrics{Time: point.Timestamp().AsTime()}
					}
					add(readings[point.Timestamp()], point)
				}
			}
		}
		for _, at := range slices.Sorted(maps.Keys(readings)) {
			reports = append(reports, model.Report{Resource: resourceOf(resource.Resource()), Metrics: readings[at]})
		}
	}
	return reports
}

var metricReaders = map[string]func(*model.Metrics, pmetric.NumberDataPoint){
	"jvm.memory.used": func(m *model.Metrics, point pmetric.NumberDataPoint) {
		m.Pools = append(m.Pools, model.MemoryPool{Heap: text(point.Attributes(), "jvm.memory.type") == "heap", Used: new(point.IntValue())})
	},
	"jvm.safepoint.time": func(m *model.Metrics, point pmetric.NumberDataPoint) {
		if m.Events == nil {
			m.Events = &model.EventTotals{Since: point.StartTimestamp().AsTime()}
		}
		m.Events.Counts = append(m.Events.Counts, model.EventCount{
			Event: model.Safepoint, Duration: time.Duration(point.DoubleValue() * float64(time.Second)), Estimated: text(point.Attributes(), estimatedKey) == "true",
		})
	},
}
