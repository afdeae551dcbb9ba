package decode

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/jvmtap/jvmtap/internal/model"
)

const (
	// receiverScope is the instrumentation scope of jvmtap's own spans.
	receiverScope = "github.com/jvmtap/jvmtap/receiver/hotspotreceiver"
	// The most that is kept of a span's name, and of an attribute such as a stack trace.
	maxNameBytes, maxTextBytes = 256, 16 << 10
	maxSpanAttributes          = 32
	// The bits of a span's flags that say whether its parent is in another process.
	knowsParent, remoteParent = 0x100, 0x200
)

// keptAttributes are those of the application's spans that hold neither a URL nor a statement, where secrets may be.
var keptAttributes = []string{
	"http.request.method", "http.route", "http.response.status_code", "rpc.service", "rpc.method", "db.system", "db.system.name",
	"db.operation", "db.operation.name", "messaging.system", "server.address", "server.port", "error.type", model.ThreadNameKey,
}

// spansWithoutCause are jvmtap's spans in a request that lack the attribute of a wait's cause.
var spansWithoutCause = []string{"jvm.pause", "jvm.class.init", "further waits"}

// Requests returns the application's spans, and those that jvmtap has added to its traces.
func Requests(traces ptrace.Traces) (batches []model.RequestSpans) {
	for _, resource := range traces.ResourceSpans().All() {
		sender := resourceOf(resource.Resource())
		for _, scope := range resource.ScopeSpans().All() {
			batch := model.RequestSpans{Resource: sender, Waits: scope.Scope().Name() == receiverScope}
			for _, span := range scope.Spans().All() {
				if isUsable(span) && (!batch.Waits || isInRequest(span)) {
					batch.Spans = append(batch.Spans, requestSpanOf(span, batch.Waits))
				}
			}
			if len(batch.Spans) > 0 {
				batches = append(batches, batch)
			}
		}
	}
	return batches
}

func isUsable(span ptrace.Span) bool {
	start, end := span.StartTimestamp(), span.EndTimestamp()
	return !span.TraceID().IsEmpty() && start > 0 && end >= start && end <= math.MaxInt64
}

func isInRequest(span ptrace.Span) bool {
	_, waits := span.Attributes().Get(model.WaitCauseKey)
	return !span.ParentSpanID().IsEmpty() && (waits || slices.Contains(spansWithoutCause, span.Name()))
}

func requestSpanOf(in ptrace.Span, ours bool) model.RequestSpan {
	out := model.RequestSpan{
		Span: model.Span{
			Name: cut(in.Name(), maxNameBytes), Trace: model.TraceID(in.TraceID()), ID: model.SpanID(in.SpanID()), Parent: model.SpanID(in.ParentSpanID()),
			Start: in.StartTimestamp().AsTime(), End: in.EndTimestamp().AsTime(),
		},
		Outgoing: in.Kind() == ptrace.SpanKindClient || in.Kind() == ptrace.SpanKindProducer,
	}
	if in.Status().Code() == ptrace.StatusCodeError {
		out.Failure = "error" // The message may quote the request.
	}
	switch {
	case ours:
	case isLocalRoot(in) && !out.Outgoing:
		out.Name, out.Requests = endpointOf(in.Name()), adjustedCount(in.TraceState().AsRaw())
	case strings.Contains(out.Name, "/"):
		out.Name = model.EndpointName(in.Name()) // It may be a URL.
	}
	for key, value := range in.Attributes().All() {
		if (ours || slices.Contains(keptAttributes, key)) && value.Type() != pcommon.ValueTypeEmpty && len(out.Attributes) < maxSpanAttributes {
			out.Attributes = append(out.Attributes, model.Text(cut(key, maxNameBytes), cut(value.AsString(), maxTextBytes)))
		}
	}
	return out
}

// endpointOf returns the name that the samples in a root span have. Spring's own tracing calls that span "http get /orders".
func endpointOf(spanName string) string {
	if rest, found := strings.CutPrefix(spanName, "http "); found {
		method, route, _ := strings.Cut(rest, " ")
		if route == "" || route[0] == '/' {
			spanName = strings.ToUpper(method) + " " + route
		}
	}
	return model.EndpointName(spanName)
}

// isLocalRoot reports whether a span is the first of its trace in its process. An older SDK does not say where the
// parent is, and then the span's kind decides.
func isLocalRoot(span ptrace.Span) bool {
	switch {
	case span.ParentSpanID().IsEmpty():
		return true
	case span.Flags()&knowsParent != 0:
		return span.Flags()&remoteParent != 0
	}
	return span.Kind() == ptrace.SpanKindServer || span.Kind() == ptrace.SpanKindConsumer
}

// adjustedCount returns how many spans a sampled one stands for, from OpenTelemetry's entry in a W3C tracestate. There,
// th is the share of traces that are rejected, as hexadecimal digits after the point. Without that, it returns 1.
func adjustedCount(traceState string) float64 {
	const maxDigits = 14
	for member := range strings.SplitSeq(traceState, ",") {
		fields, ours := strings.CutPrefix(strings.TrimSpace(member), "ot=")
		if !ours {
			continue
		}
		for field := range strings.SplitSeq(fields, ";") {
			digits, found := strings.CutPrefix(field, "th:")
			rejected, err := strconv.ParseUint(digits, 16, 64)
			if found && err == nil && len(digits) <= maxDigits {
				all := uint64(1) << (4 * len(digits))
				return float64(all) / float64(all-rejected)
			}
		}
	}
	return 1
}

func cut(text string, bytes int) string {
	if len(text) <= bytes {
		return text
	}
	return strings.ToValidUTF8(text[:bytes], "") + "…"
}
