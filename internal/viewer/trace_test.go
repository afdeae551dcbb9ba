package viewer

import (
	"encoding/binary"
	"fmt"
	"html"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/jvmtap/jvmtap/internal/format/otlp/otlptest"
	"github.com/jvmtap/jvmtap/internal/model"
)

func traceOf(request int) string { return fmt.Sprintf("%032x", request) }

// addRequests writes a profile in which requests from..to, each on a virtual thread of its own, spend their number in a stack.
func (f *fixture) addRequests(service, profileType string, after time.Duration, stack string, from, to int) {
	r := otlptest.New()
	p := r.Profile(r.Process(service, 1), profileType, "bytes", start.Add(after))
	r.Sample(p, "run;idle", 1)
	for request := from; request <= to; request++ {
		var id pcommon.TraceID
		binary.BigEndian.PutUint64(id[8:], uint64(request))
		link := r.Dictionary().LinkTable().AppendEmpty()
		link.SetTraceID(id)
		link.SetSpanID(pcommon.SpanID(id[8:]))
		r.Sample(p, stack, int64(request), r.Attribute(model.VirtualThreadIDKey, pcommon.NewValueInt(int64(request)))).
			SetLinkIndex(int32(r.Dictionary().LinkTable().Len() - 1))
	}
	f.write(r)
}

func TestOneRequest(t *testing.T) {
	f := newFixture(t)
	f.addRequests("shop", "cpu", 0, "run;parse", 170, 171)
	f.addRequests("shop", "cpu", 10500*time.Millisecond, "run;render", 171, 172)
	f.addRequests("shop", "lock", 11*time.Second, "run;wait", 171, 173)
	f.addRequests("shop", "cpu", time.Hour, "run;later", 1, 2)
	f.addRequests("till", "cpu", time.Hour, "run;pay", 3, 4)

	for _, id := range []string{traceOf(171), "+" + strings.ToUpper(traceOf(171)) + "+", traceOf(171)[16:]} {
		assert.Equal(t, sums{"parse": 171, "render": 171}, f.leaves("trace_id="+id), id)
	}
	assert.Equal(t, sums{"parse": 171}, f.leaves("to=2026-01-31T14:00:10&trace_id="+traceOf(171)))
	assert.Equal(t, sums{"wait": 173}, f.leaves("trace_id="+traceOf(173)), "it has no cpu sample")
	paid := f.download("trace_id=" + traceOf(3)).Sample
	require.Len(t, paid, 1)
	assert.Equal(t, []string{traceOf(3)[16:]}, paid[0].Label["span_id"])

	page, _ := f.get(f.url+"view?trace_id="+traceOf(171), http.StatusOK)
	assert.Regexp(t, `name="trace_id"[^>]* value="`+traceOf(171), page)
	assert.NotContains(t, page, `"idle"`)
	tab := regexp.MustCompile(`href="../../view\?([^"]*)">lock<`).FindStringSubmatch(page)
	require.NotNil(t, tab)
	assert.Equal(t, sums{"wait": 171}, f.leaves(html.UnescapeString(tab[1])))

	page, _ = f.get(f.url+"view?service=shop&last=5m&trace_id="+traceOf(171), http.StatusOK)
	assert.Contains(t, page, `view?trace_id=`+traceOf(171)+`">Look for this trace`)
	page, _ = f.get(f.url+"view?trace_id="+traceOf(9), http.StatusNotFound)
	assert.Contains(t, page, "span_links")
	page, _ = f.get(f.url+"view?trace_id=ab12", http.StatusBadRequest)
	assert.Contains(t, page, "32 hexadecimal digits")
	page, _ = f.get(f.url+"api/trace?trace_id="+traceOf(171), http.StatusOK)
	assert.JSONEq(t, fmt.Sprintf(`{"service": "shop", "type": "cpu", "from": %d, "to": %d}`, start.UnixMilli(), start.UnixMilli()+21_000), page)
}

func TestManyRequestsAreAddedUp(t *testing.T) {
	const each = 2000
	f := newFixture(t)
	deep := strings.Repeat("call;", 80) + "work"
	f.addRequests("shop", "cpu", 0, deep, 1, each)
	f.addRequests("shop", "cpu", 10*time.Second, deep, each+1, 2*each)
	f.addRequests("shop", "cpu", 20*time.Second, "run;few", 1, 2)
	require.Greater(t, 2*each*80, maxPageFrames, "apart, the requests would be thinned")

	assert.Len(t, f.download("service=shop").Sample, 3)
	assert.Equal(t, sums{"idle": 3, "few": 3, "work": each * (2*each + 1)}, f.leaves(""))
	assert.Equal(t, sums{"few": 1, "work": 1}, f.leaves("trace_id="+traceOf(1)), "the lightest request is exact")
	assert.Len(t, f.download("service=shop&from=2026-01-31T14:00:20").Sample, 3, "a few requests keep their labels")
}

func TestASnapshotInPartsIsWhole(t *testing.T) {
	f := newFixture(t)
	f.add("heap", 1, 0, sums{"old": 1})
	f.add("heap", 1, time.Minute, sums{"first": 2})
	f.add("heap", 1, time.Minute, sums{"second": 4})
	assert.Equal(t, sums{"first": 2, "second": 4}, f.leaves("type=heap"))
}
