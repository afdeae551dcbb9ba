package waiting

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal"
	"github.com/jvmtap/jvmtap/unwinder"
)

func TestARequestsLongestWaitsKeepTheirSpans(t *testing.T) {
	const short, long, shortWaits = 20 * time.Millisecond, 3 * time.Second, 100
	start, link := time.Unix(1e9, 0), model.Link{Trace: model.NewTraceID(), Span: model.NewSpanID()}
	var waits []*wait
	end := start
	add := func(cause model.WaitCause, length time.Duration) {
		end = end.Add(length)
		waits = append(waits, &wait{
			Wait:  unwinder.Wait{End: end, Slept: length, SleptWeight: length, Whole: length},
			place: &place{}, link: link, sampled: true, labels: model.WaitLabels{Cause: cause},
		})
	}
	for range shortWaits {
		add(model.CauseFile, short)
	}
	add(model.CauseSocket, long)

	maker := spanMaker{options: &signal.Options{RequestSpans: true}}
	spans := maker.of(waits, holdings{})
	require.Len(t, spans, maxSpansPerRequest+1)
	byName := map[string]time.Duration{}
	for _, span := range spans {
		byName[span.Name] += span.End.Sub(span.Start)
		assert.WithinRange(t, span.End, start, end)
	}
	const kept = maxSpansPerRequest - 1
	assert.Equal(t, map[string]time.Duration{"socket": long, "file": kept * short, "further waits": (shortWaits - kept) * short}, byName)
}

func TestRequestsKeepAllTheirWaitingPastTheLimitsOnSpans(t *testing.T) {
	const requests, each, length = 1000, 20, 20
	var waits []*wait
	for range requests {
		link := model.Link{Trace: model.NewTraceID(), Span: model.NewSpanID()}
		for i := range time.Duration(each) {
			w := sleepIn("app.Pool.borrow", unwinder.InPark, i*length, (i+1)*length)
			w.link, w.sampled, w.text = link, true, strings.Repeat("x", 10_000)
			waits = append(waits, w)
		}
	}
	maker := spanMaker{options: &signal.Options{RequestSpans: true}, out: signal.Output{Drop: func(limit string, _ int) { assert.Equal(t, "span_stacks_full", limit) }}}
	byTrace, withStack := map[model.TraceID]time.Duration{}, 0
	for _, span := range maker.of(waits, holdings{}) {
		byTrace[span.Trace] += span.Duration()
		withStack += len(span.Attribute("code.stacktrace").Text)
	}
	assert.InDelta(t, signal.MaxTextBytes, withStack, 100_000)
	require.Len(t, byTrace, requests)
	for _, total := range byTrace {
		require.Equal(t, each*length*time.Millisecond, total)
	}
}
