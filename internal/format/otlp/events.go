package otlp

import (
	"iter"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/jvmtap/jvmtap/internal/model"
)

// eventBytes bounds the ids, times and framing of a span or log record.
const eventBytes = 4 * fieldBytes

// run is some of one JVM's spans or log records.
type run[T any] struct {
	resource pcommon.Resource
	events   []T
}

// batches cuts the reports' events into batches of at most MaxBatchBytes.
func batches[T any](e *Encoder, reports []model.Report, events func(*model.Report) []T, bytes func(*T) int) iter.Seq[[]run[T]] {
	return func(yield func([]run[T]) bool) {
		var batch []run[T]
		size := 0
		for i := range reports {
			for rest := events(&reports[i]); len(rest) > 0; {
				resource := e.Resource(reports[i].Resource)
				size += e.resourceBytes(resource)
				n := 0
				for ; n < len(rest); n++ {
					size += bytes(&rest[n])
					if size > MaxBatchBytes && n+len(batch) > 0 {
						break
					}
				}
				if n > 0 {
					batch = append(batch, run[T]{resource, rest[:n]})
				}
				rest = rest[n:]
				if len(rest) > 0 {
					if !yield(batch) {
						return
					}
					batch, size = nil, 0
				}
			}
		}
		if len(batch) > 0 {
			yield(batch)
		}
	}
}

// Traces yields the reports' spans.
func (e *Encoder) Traces(reports []model.Report) iter.Seq[ptrace.Traces] {
	spans := func(r *model.Report) []model.Span { return r.Spans }
	bytes := func(s *model.Span) int {
		return eventBytes + len(s.Name) + len(s.Failure) + fieldBytes*len(s.Links) + attributeBytes(s.Attributes...)
	}
	return func(yield func(ptrace.Traces) bool) {
		for batch := range batches(e, reports, spans, bytes) {
			traces := ptrace.NewTraces()
			for _, run := range batch {
				resource := traces.ResourceSpans().AppendEmpty()
				run.resource.MoveTo(resource.Resource())
				scope := resource.ScopeSpans().AppendEmpty()
				e.SetScope(scope.Scope())
				scope.Spans().EnsureCapacity(len(run.events))
				for i := range run.events {
					setSpan(scope.Spans().AppendEmpty(), &run.events[i])
				}
			}
			if !yield(traces) {
				return
			}
		}
	}
}

func setSpan(out ptrace.Span, span *model.Span) {
	out.SetName(span.Name)
	out.SetKind(ptrace.SpanKindInternal)
	out.SetTraceID(pcommon.TraceID(span.Trace))
	out.SetSpanID(pcommon.SpanID(span.ID))
	out.SetParentSpanID(pcommon.SpanID(span.Parent))
	out.SetStartTimestamp(timestamp(span.Start))
	out.SetEndTimestamp(timestamp(span.End))
	putAttributes(out.Attributes(), span.Attributes)
	for _, link := range span.Links {
		entry := out.Links().AppendEmpty()
		entry.SetTraceID(pcommon.TraceID(link.Trace))
		entry.SetSpanID(pcommon.SpanID(link.Span))
	}
	if span.Failure != "" {
		out.Status().SetCode(ptrace.StatusCodeError)
		out.Status().SetMessage(span.Failure)
	}
}

// Logs yields the reports' log records.
func (e *Encoder) Logs(reports []model.Report) iter.Seq[plog.Logs] {
	records := func(r *model.Report) []model.Log { return r.Logs }
	bytes := func(l *model.Log) int {
		return eventBytes + len(l.Name) + len(l.Message) + attributeBytes(l.Attributes...)
	}
	return func(yield func(plog.Logs) bool) {
		for batch := range batches(e, reports, records, bytes) {
			logs := plog.NewLogs()
			for _, run := range batch {
				resource := logs.ResourceLogs().AppendEmpty()
				run.resource.MoveTo(resource.Resource())
				scope := resource.ScopeLogs().AppendEmpty()
				e.SetScope(scope.Scope())
				scope.LogRecords().EnsureCapacity(len(run.events))
				for i := range run.events {
					setLog(scope.LogRecords().AppendEmpty(), &run.events[i])
				}
			}
			if !yield(logs) {
				return
			}
		}
	}
}

var severities = map[model.Severity]struct {
	number plog.SeverityNumber
	text   string
}{
	model.Info:    {plog.SeverityNumberInfo, "INFO"},
	model.Warning: {plog.SeverityNumberWarn, "WARN"},
	model.Error:   {plog.SeverityNumberError, "ERROR"},
}

func setLog(out plog.LogRecord, log *model.Log) {
	out.SetEventName(log.Name)
	out.SetTimestamp(timestamp(log.Time))
	out.SetObservedTimestamp(timestamp(log.Time))
	out.SetSeverityNumber(severities[log.Severity].number)
	out.SetSeverityText(severities[log.Severity].text)
	out.SetTraceID(pcommon.TraceID(log.Link.Trace))
	out.SetSpanID(pcommon.SpanID(log.Link.Span))
	out.Body().SetStr(log.Message)
	putAttributes(out.Attributes(), log.Attributes)
}
