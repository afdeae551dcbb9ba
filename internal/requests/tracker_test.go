package requests

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/format/pprof"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store"
)

const plenty = 1 << 40

var (
	noon = time.Date(2026, 1, 31, 12, 0, 0, 0, time.UTC)
	// The application and jvmtap describe one process in different words.
	app = model.Resource{ServiceName: "unknown_service:java", PID: 1, InstanceID: "agent"}
	jvm = model.Resource{ServiceName: "shop", ServiceVersion: "1.0", PID: 4242, InstanceID: "jvmtap"}
)

func rootSpan(start time.Time, length time.Duration) model.RequestSpan {
	return model.RequestSpan{Span: model.Span{Name: "GET /a", Trace: model.NewTraceID(), ID: model.NewSpanID(), Start: start, End: start.Add(length)}, Requests: 1}
}

func childOf(parent model.RequestSpan, name string, length time.Duration, attributes ...model.Attribute) model.RequestSpan {
	return model.RequestSpan{Span: model.Span{
		Name: name, Trace: parent.Trace, ID: model.NewSpanID(), Parent: parent.ID, Start: parent.Start, End: parent.Start.Add(length), Attributes: attributes,
	}}
}

func spansOf(resource model.Resource, spans ...model.RequestSpan) model.RequestSpans {
	return model.RequestSpans{Resource: resource, Spans: spans}
}

func waitsOf(resource model.Resource, spans ...model.RequestSpan) model.RequestSpans {
	return model.RequestSpans{Resource: resource, Waits: true, Spans: spans}
}

// profileIn returns a CPU profile with a sample in each span.
func profileIn(resource model.Resource, spans ...model.RequestSpan) pprof.Profile {
	p := model.Profile{Type: model.CPU, Start: noon, Duration: 10 * time.Second}
	for _, span := range spans {
		p.Samples = append(p.Samples, model.Sample{Link: model.Link{Trace: span.Trace, Span: span.ID}, Endpoint: "GET /a", Count: 1, Value: 1})
	}
	return pprof.FromModel(resource, p)
}

func namesIn(t *testing.T, r store.SlowRequest) (names []string) {
	spans, err := r.Spans()
	require.NoError(t, err)
	for _, span := range spans {
		names = append(names, span.Name)
	}
	return names
}

func TestSpansAreFiledWithTheirJVMsProfiles(t *testing.T) {
	for _, profileFirst := range []bool{false, true} {
		tracker, root := New(plenty), rootSpan(noon, time.Second)
		tracker.AddSpans(spansOf(app, rootSpan(noon, time.Millisecond)), noon)
		assert.Empty(t, tracker.Take(noon.Add(TakeEvery), false).Counts, "they wait for the join")
		if profileFirst {
			tracker.AddProfile(profileIn(jvm, root), noon)
		}
		tracker.AddSpans(spansOf(app, root), noon)
		if !profileFirst {
			tracker.AddProfile(profileIn(jvm, root), noon)
		}
		counts := tracker.Take(noon.Add(2*TakeEvery), false).Counts
		require.Len(t, counts, 1)
		assert.Equal(t, store.Origin{Service: "shop", Version: "1.0", JVMID: jvm.JVMID()}, counts[0].Origin)
		assert.EqualValues(t, 2, counts[0].Requests)
	}
}

func TestACallerIsNotTakenForTheJVMThatItCalls(t *testing.T) {
	tracker, root := New(plenty), rootSpan(noon, time.Second)
	call := childOf(root, "GET", time.Second)
	call.Outgoing = true
	tracker.AddSpans(spansOf(model.Resource{ServiceName: "gateway", ServiceVersion: "7", PID: 9}, call, root), noon)
	tracker.AddProfile(profileIn(jvm, call), noon)
	counts := tracker.Take(noon.Add(joinTime), false).Counts
	require.Len(t, counts, 1)
	assert.Equal(t, store.Origin{Service: "gateway", Version: "7"}, counts[0].Origin)
}

func TestSendersThatLookAlikeGetNoJVM(t *testing.T) {
	tracker, next := New(plenty), jvm
	next.PID, next.ServiceVersion = 4343, "2.0"
	for _, resource := range []model.Resource{jvm, next} {
		root := rootSpan(noon, time.Second)
		tracker.AddSpans(spansOf(model.Resource{ServiceName: "application"}, root), noon)
		tracker.AddProfile(profileIn(resource, root), noon)
	}
	counts := tracker.Take(noon, false).Counts
	require.Len(t, counts, 1)
	assert.Equal(t, store.Origin{Service: "shop"}, counts[0].Origin)
}

func TestASlowRequestHasTheSpansOfItsOwnProcess(t *testing.T) {
	tracker, root := New(plenty), rootSpan(noon, 2*time.Minute)
	first, query := rootSpan(noon.Add(-time.Hour), 0), childOf(root, "SELECT", time.Second)
	tracker.AddSpans(spansOf(app, first), noon)
	tracker.AddProfile(profileIn(jvm, first), noon)
	tracker.Take(noon, true)

	tracker.AddSpans(waitsOf(jvm, childOf(query, "socket early", 900*time.Millisecond)), noon)
	tracker.AddSpans(spansOf(app, query), noon)
	assert.Empty(t, tracker.Take(root.End, false).Slowest)
	tracker.AddSpans(spansOf(app, root), root.End)
	tracker.AddSpans(waitsOf(jvm, childOf(root, "lock late", 20*time.Millisecond)), root.End.Add(TakeEvery))
	downstream := model.Resource{ServiceName: "stock", PID: 5}
	tracker.AddSpans(waitsOf(downstream, childOf(childOf(query, "", 0), "file other", time.Second, model.Text(model.EndpointKey, "GET /stock"))), root.End)

	slowest := tracker.Take(root.End.Add(settleTime), false).Slowest
	require.Len(t, slowest, 2)
	assert.Equal(t, []string{"GET /a", "SELECT", "socket early", "lock late"}, namesIn(t, slowest[0]))
	assert.Equal(t, "shop", slowest[0].Service)
	assert.Equal(t, 2*time.Minute, slowest[0].Duration)
	assert.Equal(t, []string{"file other"}, namesIn(t, slowest[1]))
	assert.Equal(t, "GET /stock", slowest[1].Endpoint)
	assert.True(t, slowest[1].WaitsOnly && !slowest[0].WaitsOnly)
	assert.Empty(t, tracker.slowest.traces)
	assert.Zero(t, tracker.slowest.bytes)
}

func TestAGuessedEndpointStaysMarked(t *testing.T) {
	named, guessed := model.Text(model.EndpointKey, "GET /a"), model.Bool(model.EndpointGuessedKey, true)
	for _, confirmed := range []bool{false, true} {
		tracker, root := New(plenty), rootSpan(noon, time.Minute)
		if confirmed {
			tracker.AddSpans(waitsOf(jvm, childOf(root, "in the root span", time.Second, named)), noon)
		}
		tracker.AddSpans(waitsOf(jvm, childOf(root, "in a child span", time.Second, named, guessed)), noon)
		slowest := tracker.Take(root.End, true).Slowest
		require.Len(t, slowest, 1)
		assert.Equal(t, "GET /a", slowest[0].Endpoint)
		assert.Equal(t, !confirmed, slowest[0].EndpointGuessed)
	}
}

func TestTheWaitsOfTwoEndpointsInOneTraceStayApart(t *testing.T) {
	tracker, root := New(plenty), rootSpan(noon, time.Minute)
	for i, endpoint := range []string{"GET", "GET /a", "GET /b/{id}"} {
		tracker.AddSpans(waitsOf(jvm, childOf(root, endpoint, time.Duration(i+1), model.Text(model.EndpointKey, endpoint))), noon)
	}
	slowest := tracker.Take(noon, true).Slowest
	require.Len(t, slowest, 2)
	assert.Equal(t, "GET /a", slowest[1].Endpoint)
	assert.Equal(t, []string{"GET /a", "GET"}, namesIn(t, slowest[1]))
}

func TestAFloodKeepsTheCountsAndEachEndpointsSlowestRequests(t *testing.T) {
	tracker, random := New(plenty), rand.New(rand.NewPCG(1, 2))
	stack := model.Text("code.stacktrace", strings.Repeat("at Shop.work\n", 300))
	lengths, total := map[string][]time.Duration{}, 0.0
	var stored []store.SlowRequest
	take := func(now time.Time, last bool) {
		batch := tracker.Take(now, last)
		stored = append(stored, batch.Slowest...)
		for _, c := range batch.Counts {
			total += c.Requests
		}
	}
	const requests = 30_000
	for i := range requests {
		now, endpoint := noon.Add(time.Duration(i)*2*time.Millisecond), random.IntN(5)
		root := rootSpan(now, time.Duration(1+random.Int64N(1e6<<(2*endpoint))))
		root.Name = fmt.Sprint("GET /", endpoint)
		lengths[root.Name] = append(lengths[root.Name], root.End.Sub(root.Start))
		tracker.AddSpans(spansOf(app, root), now)
		tracker.AddSpans(waitsOf(jvm, childOf(root, "wait", root.End.Sub(root.Start)/2, stack)), now)
		if i == 0 {
			tracker.AddProfile(profileIn(jvm, root), now)
		}
		require.LessOrEqual(t, tracker.slowest.bytes, maxHeldBytes)
		if i%5000 == 0 {
			take(now, false)
		}
	}
	take(noon.Add(time.Minute), true)
	assert.EqualValues(t, requests, total)
	assert.Less(t, len(stored), 60)
	for endpoint, all := range lengths {
		slices.Sort(all)
		for _, length := range all[len(all)-slowestPerWindow:] {
			i := slices.IndexFunc(stored, func(r store.SlowRequest) bool { return r.Endpoint == endpoint && r.Duration == length })
			require.GreaterOrEqual(t, i, 0, endpoint)
			assert.Equal(t, []string{endpoint, "wait"}, namesIn(t, stored[i]))
		}
	}
}

func TestAHugeRequestLosesItsShortestSpans(t *testing.T) {
	tracker, root := New(plenty), rootSpan(noon, time.Minute)
	for i := range 5000 {
		tracker.AddSpans(spansOf(app, childOf(root, fmt.Sprint(i), time.Duration(5000-i))), noon)
	}
	tracker.AddSpans(spansOf(app, root), noon)
	request := tracker.Take(noon, true).Slowest[0]
	names := namesIn(t, request)
	assert.Equal(t, []string{"GET /a", "0", "1"}, names[:3])
	assert.Less(t, len(names), 1000)
	assert.Equal(t, 5001, len(names)+request.OmittedSpans)
}

func TestNamesSendersAndBytesAreLimited(t *testing.T) {
	tracker := New(10_000)
	for i := range 300 {
		root := rootSpan(noon, time.Duration(i+1))
		root.Name = fmt.Sprint("job ", i)
		tracker.AddSpans(spansOf(app, root), noon)
	}
	for i := range maxSenders {
		tracker.AddSpans(spansOf(model.Resource{ServiceName: fmt.Sprint(i)}, childOf(rootSpan(noon, 1), "", 1)), noon)
	}
	batch := tracker.Take(noon, true)
	assert.Len(t, batch.Counts, maxEndpoints+1)
	other := slices.IndexFunc(batch.Counts, func(c store.Count) bool { return c.Endpoint == model.OtherEndpoints })
	assert.EqualValues(t, 300-maxEndpoints, batch.Counts[other].Requests)
	assert.Equal(t, 1, batch.Dropped[SendersFull])
	assert.InDelta(t, 20, len(batch.Slowest), 10)
	assert.Equal(t, maxEndpoints+slowestPerWindow, len(batch.Slowest)+batch.Dropped[BudgetSpent])
}

// BenchmarkRequest takes requests of five spans, 5,000 in each second.
func BenchmarkRequest(b *testing.B) {
	tracker, now := New(plenty), noon
	for i := 0; b.Loop(); i++ {
		now = now.Add(200 * time.Microsecond)
		root := rootSpan(now, time.Duration(i*7919%1e6))
		tracker.AddSpans(spansOf(app, childOf(root, "a", 1), childOf(root, "b", 1), childOf(root, "c", 1), childOf(root, "d", 1), root), now)
		if i%50_000 == 0 {
			tracker.Take(now, false)
		}
	}
}
