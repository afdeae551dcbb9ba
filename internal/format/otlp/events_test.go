package otlp

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/jvmtap/jvmtap/internal/model"
)

func TestSpansAndLogs(t *testing.T) {
	attributes := []model.Attribute{model.Text("text", "a"), model.Int("number", 3), model.Bool("flag", true)}
	want := map[string]any{"text": "a", "number": int64(3), "flag": true}
	reports := []model.Report{{Resource: shop}, {
		Resource: shop,
		Spans: []model.Span{{
			Name: "jvm.class.init", Trace: model.TraceID{1}, ID: model.SpanID{2}, Parent: model.SpanID{3},
			Start: epoch, End: epoch.Add(time.Second), Attributes: attributes, Failure: "threw", Links: []model.Link{request},
		}},
		Logs: []model.Log{{Name: "jvm.exit", Time: epoch, Severity: model.Error, Message: "gone", Attributes: attributes, Link: request}},
	}}
	c := encoderOf(Timed)

	traces := slices.Collect(c.Traces(reports))[0].ResourceSpans()
	require.Equal(t, 1, traces.Len())
	assert.Equal(t, map[string]any{
		"service.name": "shop", "service.instance.id": "id", "process.pid": int64(42), "host.name": "host",
		"process.runtime.name": shop.RuntimeName, "process.creation.time": shop.StartTime.UTC().Format("2006-01-02T15:04:05") + ".000Z",
	}, traces.At(0).Resource().Attributes().AsRaw())
	span := traces.At(0).ScopeSpans().At(0).Spans().At(0)
	assert.Equal(t, []byte{1, 2, 3}, []byte{span.TraceID()[0], span.SpanID()[0], span.ParentSpanID()[0]})
	assert.EqualValues(t, time.Second, span.EndTimestamp()-span.StartTimestamp())
	assert.Equal(t, []string{"jvm.class.init", "Error", "threw"}, []string{span.Name(), span.Status().Code().String(), span.Status().Message()})
	assert.Equal(t, want, span.Attributes().AsRaw())
	require.Equal(t, 1, span.Links().Len())
	assert.Equal(t, request, model.Link{Trace: model.TraceID(span.Links().At(0).TraceID()), Span: model.SpanID(span.Links().At(0).SpanID())})

	record := slices.Collect(c.Logs(reports))[0].ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().At(0)
	assert.Equal(t, []string{"jvm.exit", "gone", "Error"}, []string{record.EventName(), record.Body().Str(), record.SeverityNumber().String()})
	assert.EqualValues(t, epoch.UnixNano(), record.Timestamp())
	assert.Equal(t, want, record.Attributes().AsRaw())
	assert.Equal(t, request, model.Link{Trace: model.TraceID(record.TraceID()), Span: model.SpanID(record.SpanID())})

	assert.Empty(t, slices.Collect(c.Traces(reports[:1])))
}

func TestEventsAreSplitToFitGRPC(t *testing.T) {
	report := model.Report{Resource: shop}
	for _, size := range append(slices.Repeat([]int{5000}, 1000), 5<<20) {
		stack := []model.Attribute{model.Text("code.stacktrace", strings.Repeat("é", size/2))}
		report.Spans, report.Logs = append(report.Spans, model.Span{Attributes: stack}), append(report.Logs, model.Log{Attributes: stack})
	}
	c, reports := encoderOf(Timed), []model.Report{report, report}
	spans, logs := 0, 0
	for batch := range c.Traces(reports) {
		assert.Less(t, (&ptrace.ProtoMarshaler{}).TracesSize(batch), grpcLimit)
		spans += batch.SpanCount()
	}
	for batch := range c.Logs(reports) {
		assert.Less(t, (&plog.ProtoMarshaler{}).LogsSize(batch), grpcLimit)
		logs += batch.LogRecordCount()
	}
	assert.Equal(t, []int{2002, 2002}, []int{spans, logs})
}
