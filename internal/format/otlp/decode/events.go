package decode

import (
	"cmp"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/jvmtap/jvmtap/internal/model"
)

func resourceOf(resource pcommon.Resource) model.Resource {
	return model.ResourceOf(attributesOf(resource.Attributes()))
}

// attributesOf turns a value of any type that the model lacks into text.
func attributesOf(in pcommon.Map) (out []model.Attribute) {
	for key, value := range in.All() {
		switch value.Type() {
		case pcommon.ValueTypeBool:
			out = append(out, model.Bool(key, value.Bool()))
		case pcommon.ValueTypeInt:
			out = append(out, model.Int(key, value.Int()))
		case pcommon.ValueTypeDouble:
			out = append(out, model.Double(key, value.Double()))
		default:
			out = append(out, model.Text(key, value.AsString()))
		}
	}
	return out
}

// isOurs reports whether a name is like those of the receiver's metrics and events.
func isOurs(name string) bool {
	return strings.HasPrefix(name, "jvm.") || strings.HasPrefix(name, "jvmtap.")
}

// Traces returns each resource's spans of JVM events.
func Traces(traces ptrace.Traces) (reports []model.Report) {
	for _, resource := range traces.ResourceSpans().All() {
		report := model.Report{Resource: resourceOf(resource.Resource())}
		for _, scope := range resource.ScopeSpans().All() {
			for _, span := range scope.Spans().All() {
				if isOurs(span.Name()) {
					report.Spans = append(report.Spans, spanOf(span))
				}
			}
		}
		reports = append(reports, report)
	}
	return reports
}

func spanOf(in ptrace.Span) model.Span {
	return model.Span{
		Name: in.Name(), Trace: model.TraceID(in.TraceID()), ID: model.SpanID(in.SpanID()), Parent: model.SpanID(in.ParentSpanID()),
		Start: in.StartTimestamp().AsTime(), End: in.EndTimestamp().AsTime(), Attributes: attributesOf(in.Attributes()), Failure: in.Status().Message(),
	}
}

// Logs returns each resource's log records of JVM events.
func Logs(logs plog.Logs) (reports []model.Report) {
	for _, resource := range logs.ResourceLogs().All() {
		report := model.Report{Resource: resourceOf(resource.Resource())}
		for _, scope := range resource.ScopeLogs().All() {
			for _, record := range scope.LogRecords().All() {
				if isOurs(record.EventName()) {
					report.Logs = append(report.Logs, logOf(record))
				}
			}
		}
		reports = append(reports, report)
	}
	return reports
}

func logOf(in plog.LogRecord) model.Log {
	out := model.Log{
		Name: in.EventName(), Time: cmp.Or(in.Timestamp(), in.ObservedTimestamp()).AsTime(), Message: in.Body().AsString(),
		Attributes: attributesOf(in.Attributes()), Link: model.Link{Trace: model.TraceID(in.TraceID()), Span: model.SpanID(in.SpanID())},
	}
	switch {
	case in.SeverityNumber() >= plog.SeverityNumberError:
		out.Severity = model.Error
	case in.SeverityNumber() >= plog.SeverityNumberWarn:
		out.Severity = model.Warning
	}
	return out
}
