package decode

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/jvmtap/jvmtap/internal/model"
)

func oneSpan(scope string, change func(ptrace.Span)) []model.RequestSpans {
	traces := ptrace.NewTraces()
	scoped := traces.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty()
	scoped.Scope().SetName(scope)
	span := scoped.Spans().AppendEmpty()
	span.SetName("GET /a")
	span.SetTraceID(pcommon.TraceID{1})
	span.SetParentSpanID(pcommon.SpanID{2})
	span.SetStartTimestamp(1)
	span.SetEndTimestamp(2)
	change(span)
	return Requests(traces)
}

func TestWhichSpansAreRequests(t *testing.T) {
	for _, c := range []struct {
		kind   ptrace.SpanKind
		flags  uint32
		orphan bool
		want   float64
	}{
		{ptrace.SpanKindInternal, 0x101, true, 1}, {ptrace.SpanKindServer, 0x301, false, 1}, {ptrace.SpanKindInternal, 0x301, false, 1},
		{ptrace.SpanKindServer, 0, false, 1}, {ptrace.SpanKindConsumer, 0x101, false, 0}, {ptrace.SpanKindClient, 0, false, 0},
		{ptrace.SpanKindClient, 0x101, true, 0},
	} {
		batches := oneSpan("tomcat", func(span ptrace.Span) {
			span.SetKind(c.kind)
			span.SetFlags(c.flags)
			if c.orphan {
				span.SetParentSpanID(pcommon.SpanID{})
			}
		})
		assert.Equal(t, c.want, batches[0].Spans[0].Requests, c)
	}
	assert.Empty(t, oneSpan("tomcat", func(span ptrace.Span) { span.SetStartTimestamp(3) }))
	assert.Empty(t, oneSpan(receiverScope, func(span ptrace.Span) { span.SetName("jvm.gc") }))
	wait := oneSpan(receiverScope, func(span ptrace.Span) { span.Attributes().PutStr(model.WaitCauseKey, "lock") })
	require.Len(t, wait, 1)
	assert.True(t, wait[0].Waits)
}

func TestARootSpanHasTheNameOfItsSamples(t *testing.T) {
	for name, want := range map[string]string{"http get /orders/{id}": "GET /orders/{id}", "GET /orders/42": "GET /orders/{id}", "http cache refresh": "http cache refresh"} {
		assert.Equal(t, want, endpointOf(name))
	}
}

func TestURLsAndStatementsAreNotKept(t *testing.T) {
	batches := oneSpan("jdbc", func(span ptrace.Span) {
		require.NoError(t, span.Attributes().FromRaw(map[string]any{"url.full": "secret", "db.statement": "secret", "server.port": 5432}))
		span.Status().SetCode(ptrace.StatusCodeError)
		span.Status().SetMessage("secret")
		span.SetName("GET /login?password=secret")
	})
	assert.NotContains(t, fmt.Sprint(batches), "secret")
	assert.Equal(t, []model.Attribute{model.Text("server.port", "5432")}, batches[0].Spans[0].Attributes)
}

func TestAdjustedCount(t *testing.T) {
	for state, want := range map[string]float64{
		"": 1, "ot=th:0": 1, "ot=th:8": 2, "a=b, ot=rv:6e6d1a75832a2f;th:c": 4, "ot=th:e666": 10, "ot=th:fd70a": 100,
		"ot=th:": 1, "ot=th:-8": 1, "not=th:8": 1, "ot=th:800000000000000": 1,
	} {
		assert.InEpsilon(t, want, adjustedCount(state), 0.001, state)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		kept := max(random.Float64(), 1e-6)
		digits := strings.TrimRight(fmt.Sprintf("%014x", uint64((1-kept)*(1<<56))), "0")
		assert.InEpsilon(t, 1/kept, adjustedCount("ot=th:"+digits), 1e-6)
	}
}

func FuzzAdjustedCount(f *testing.F) {
	f.Add("a=b,ot=rv:1;th:ffffffffffffff")
	f.Fuzz(func(t *testing.T, state string) {
		count := adjustedCount(state)
		assert.True(t, count >= 1 && count <= 1<<56, count)
	})
}
