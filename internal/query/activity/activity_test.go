package activity

import (
	"encoding/hex"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/format/pprof"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/query"
	"github.com/jvmtap/jvmtap/internal/store"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

const (
	ms       = time.Millisecond
	interval = 10 * time.Second
	period   = 50 * ms
)

var (
	start   = time.Date(2026, 1, 31, 14, 0, 0, 0, time.UTC)
	link    = model.Link{Trace: model.TraceID{1}, Span: model.SpanID{1}}
	traceID = hex.EncodeToString(link.Trace[:])
	worker  = model.Thread{ID: 11, Name: "exec-1"}

	onDatabase = model.WaitLabels{Cause: model.CauseSocket, PeerAddress: "10.0.0.1", PeerPort: 5432}
	onLock     = model.WaitLabels{Cause: model.CauseLock}
)

func after(from, to time.Duration) index.Range {
	return index.Range{From: index.At(start.Add(from)), To: index.At(start.Add(to))}
}

func javaStack(leafFirst ...string) (stack model.Stack) {
	for _, name := range leafFirst {
		location := model.Synthetic(model.C2, name)
		location.Lines[0].Function.Java = true
		stack = append(stack, location)
	}
	return stack
}

var (
	querying = javaStack("java.net.Socket.read", "org.postgresql.Executor.fetch", "com.shop.Orders.list")
	ledger   = model.Stack{model.Synthetic(model.Class, "com.shop.Ledger")}
	booking  = append(ledger[:1:1], javaStack("com.shop.Ledger.book")...)
)

// waited is a wait of the worker, in the request.
func waited(labels model.WaitLabels, stack model.Stack, from, to time.Duration) model.Sample {
	return model.Sample{
		Stack: stack, Thread: worker, Link: link, Endpoint: "GET /orders", Wait: labels, Count: 1, Value: int64(to - from), Times: []time.Time{start.Add(to - 1)},
	}
}

type fixture struct {
	*testing.T
	dir     *store.Dir
	catalog *store.Catalog
}

func newFixture(t *testing.T) fixture {
	path := t.TempDir()
	dir, err := store.Create(path)
	require.NoError(t, err)
	catalog, err := store.NewCatalog(path)
	require.NoError(t, err)
	return fixture{t, dir, catalog}
}

func (f fixture) write(pid model.PID, profileType model.ProfileType, at time.Duration, samples ...model.Sample) {
	p := model.Profile{Type: profileType, Start: start.Add(at), Duration: interval, Samples: samples}
	if profileType == model.CPU {
		p.Period = period
	}
	_, err := f.dir.Write(pprof.FromModel(model.Resource{ServiceName: "shop", PID: pid}, p))
	require.NoError(f, err)
}

func (f fixture) threads(q query.Query) (Threads, error) {
	r, err := query.Open(f.catalog, "shop", query.Download, q.Range, Types...)
	require.NoError(f, err)
	return ReadThreads(f.Context(), r, q)
}

func (f fixture) request(service string, near index.Range) Request {
	request, err := ReadRequest(f.Context(), f.catalog, service, traceID, near)
	require.NoError(f, err)
	return request
}

func TestEachThreadHasALaneAndEachJVMItsObservedTime(t *testing.T) {
	f := newFixture(t)
	namesake := waited(onLock, booking, time.Second, 2*time.Second)
	namesake.Thread.ID++
	idle := model.Sample{Stack: querying, Thread: worker, Wait: model.WaitLabels{Cause: model.CauseIdle}, Value: int64(4 * time.Second)}
	f.write(1, model.OffCPU, 0, waited(onDatabase, querying, time.Second, 7*time.Second), namesake, idle)
	f.write(1, model.CPU, 0, model.Sample{Stack: querying, Thread: worker, Count: 1, Value: int64(period), Times: []time.Time{start.Add(8 * time.Second)}})
	f.write(2, model.OffCPU, interval, waited(onDatabase, querying, 11*time.Second, 13*time.Second))

	threads, err := f.threads(query.Query{Range: after(5*time.Second, time.Minute)})
	require.NoError(t, err)
	require.Len(t, threads.Lanes, 2, "the namesake's wait is outside the range")
	lane := threads.Lanes[0]
	assert.Equal(t, map[model.WaitCause]float64{Running: 50e6, model.CauseSocket: 2e9, model.CauseIdle: 2e9}, lane.Totals)
	require.Len(t, lane.Stretches, 2)
	assert.Equal(t, after(5*time.Second, 7*time.Second), lane.Stretches[0].Range)
	assert.True(t, lane.Stretches[0].Cut)
	assert.Equal(t, Activity{Cause: model.CauseSocket, Method: "Executor.fetch", Own: "Orders.list", Subject: "10.0.0.1:5432", Endpoint: "GET /orders"},
		threads.Activities[lane.Stretches[0].Activity])
	assert.Equal(t, index.Ranges{after(5*time.Second, interval)}, threads.JVMs["1"].Waits)
	assert.Equal(t, &Observed{Waits: index.Ranges{after(interval, 2*interval)}}, threads.JVMs["2"])

	threads, err = f.threads(query.Query{Range: after(0, time.Minute), JVM: model.JVMID{PID: 1}})
	require.NoError(t, err)
	assert.Len(t, threads.Lanes, 2, "two threads of one name")

	_, err = f.threads(query.Query{Range: after(0, 6*time.Minute)})
	require.ErrorContains(t, err, "shorter range")
}

func TestAWaitOverManyIntervalsIsOneWhereverItIsSought(t *testing.T) {
	const end = 95 * time.Second
	f := newFixture(t)
	for at := time.Duration(0); at < end; at += interval {
		f.write(1, model.OffCPU, at, waited(onDatabase, querying, max(at, 2*time.Second), min(at+interval, end)))
	}
	for name, request := range map[string]Request{
		"anywhere": f.request("", index.Range{}), "at its start": f.request("shop", after(0, time.Second)), "at another time": f.request("shop", after(-2*time.Hour, -time.Hour)),
	} {
		require.Len(t, request.Threads.Lanes, 1, name)
		assert.Len(t, request.Threads.Lanes[0].Stretches, 1, name)
		assert.Equal(t, after(2*time.Second, end), request.Threads.Range, name)
		assert.Equal(t, 93*time.Second, request.Duration, name)
		assert.Equal(t, "GET /orders", request.Endpoint, name)
		assert.False(t, request.Timed || request.Unfinished, name)
	}
	_, err := ReadRequest(t.Context(), f.catalog, "shop", "02"+traceID[2:], after(0, time.Minute))
	require.ErrorIs(t, err, query.ErrNoProfiles)
}

func TestASampleThatStandsForSeveralWaitsIsMarked(t *testing.T) {
	f := newFixture(t)
	several := waited(onDatabase, querying, 1000*ms, 1040*ms)
	several.Count = 20
	f.write(1, model.OffCPU, 0, several, waited(onLock, booking, 2000*ms, 2040*ms))
	stretches := f.request("", index.Range{}).Threads.Lanes[0].Stretches
	require.Len(t, stretches, 2)
	assert.True(t, stretches[0].Scaled)
	assert.False(t, stretches[1].Scaled)
}

func TestAWaitWithoutASubjectNamesItsCall(t *testing.T) {
	f := newFixture(t)
	f.write(1, model.OffCPU, 0, waited(model.WaitLabels{Cause: model.CauseOther}, javaStack("java.io.FileOutputStream.writeBytes", "com.shop.Audit.log"), ms, time.Second))
	assert.Equal(t, []Activity{{Cause: model.CauseOther, Method: "Audit.log", Call: "FileOutputStream.writeBytes", Endpoint: "GET /orders"}},
		f.request("", index.Range{}).Threads.Activities)
}

func TestARequestThatStillWaitsSaysSo(t *testing.T) {
	f := newFixture(t)
	f.write(1, model.OffCPU, 0, waited(onDatabase, querying, time.Second, interval))
	assert.True(t, f.request("", index.Range{}).Unfinished)
}

func TestOnlyASpanMakesAWaitAndItsOwnerExact(t *testing.T) {
	f := newFixture(t)
	f.write(1, model.OffCPU, 0, waited(onLock, booking, 1000*ms, 1300*ms))
	f.write(1, model.LockOwner, 0,
		model.Sample{Stack: append(ledger[:1:1], querying...), Wait: onDatabase, Value: 200e6}, model.Sample{Stack: booking, Value: 100e6})
	usual := Activity{Cause: model.CauseSocket, Method: "Executor.fetch", Own: "Orders.list", Subject: "10.0.0.1:5432", Class: "com.shop.Ledger"}
	wait := f.request("shop", index.Range{}).Threads.Lanes[0].Stretches[0]
	assert.False(t, wait.Exact)
	assert.Equal(t, &Owner{Activity: usual, Estimated: true}, wait.Owner)

	f.store(900*ms, 500*ms, store.Span{Name: "jvm.monitor.enter", Parent: "a", Offset: 100 * ms, Duration: 300 * ms, Attributes: map[string]string{
		model.WaitCauseKey: "lock", model.ThreadNameKey: worker.Name,
		"jvm.lock.owner.thread.name": "batch", "jvm.lock.owner.stacktrace": "\tat java.lang.Thread.sleep(Native Method)\n\tat com.shop.Books.close(Books.java:7)\n",
	}})
	request := f.request("shop", index.Range{})
	wait = request.Threads.Lanes[0].Stretches[0]
	assert.True(t, wait.Exact)
	assert.Equal(t, &Owner{Thread: "batch", Activity: Activity{Method: "Books.close"}}, wait.Owner)
	assert.Equal(t, 500*ms, request.Duration)
	assert.Len(t, request.Spans, 1, "the wait is in the lane")
}

func TestAStoredRequestNeedsNoSample(t *testing.T) {
	f := newFixture(t)
	f.write(1, model.CPU, 0)
	f.store(time.Second, 8*ms, store.Span{Name: "SELECT", ID: "b", Parent: "a", Duration: ms, Attributes: map[string]string{"server.address": "db", "server.port": "5432"}})
	request := f.request("shop", after(0, time.Minute))
	assert.Equal(t, request.Spans, f.request("", index.Range{}).Spans, "by its id alone")
	assert.True(t, request.Timed)
	assert.Empty(t, request.Threads.Lanes)
	require.Len(t, request.Spans, 2)
	assert.Equal(t, Span{Name: "SELECT", Start: float64(request.Start), Duration: ms, Depth: 1, Peer: "db:5432"}, request.Spans[1])
}

// store adds the request to the slowest, with a root span and one more.
func (f fixture) store(at, length time.Duration, child store.Span) {
	require.NoError(f, f.dir.AppendRequests(nil, []store.SlowRequest{{
		Origin: store.Origin{Service: "shop", JVMID: model.JVMID{PID: 1}}, Endpoint: "GET /orders", TraceID: traceID, Start: start.Add(at), Duration: length,
		Packed: store.PackSpans([]store.Span{{Name: "GET /orders", ID: "a", Duration: length}, child}),
	}}))
}
