package query

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/format/pprof"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/requests"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

// instance is a made-up JVM, whose spans and profiles take the exporter's way to the store.
type instance struct {
	version  string
	pid      model.PID
	from, to time.Duration
	// perSecond is the rate of requests to each endpoint, and costs has each one's mean CPU time.
	perSecond int
	costs     map[string]time.Duration
	// exported is the share of traces that it sends, by default all. With stated, their tracestate says so.
	exported float64
	stated   bool
	// Its spans are sent from spansFrom on, and its profiles are missing in a gap.
	spansFrom, gapFrom, gapTo time.Duration
}

func (f fixture) simulate(seed uint64, instances ...instance) {
	const interval = 10 * time.Second
	random, tracker := rand.New(rand.NewPCG(seed, 1)), requests.New(1<<30)
	end := slices.MaxFunc(instances, func(a, b instance) int { return cmp.Compare(a.to, b.to) }).to
	for at := time.Duration(0); at <= end; at += interval {
		now := start.Add(at + interval)
		for _, in := range instances {
			if at < in.from || at >= in.to {
				continue
			}
			p, spans := in.serve(random, start.Add(at), interval)
			if at >= in.spansFrom {
				tracker.AddSpans(model.RequestSpans{Resource: model.Resource{ServiceName: "shop", ServiceVersion: in.version, InstanceID: fmt.Sprint(in.pid)}, Spans: spans}, now)
			}
			if at < in.gapFrom || at >= in.gapTo {
				converted := pprof.FromModel(model.Resource{ServiceName: "shop", ServiceVersion: in.version, PID: in.pid}, p)
				tracker.AddProfile(converted, now)
				_, err := f.dir.Write(converted)
				require.NoError(f, err)
			}
		}
		batch := tracker.Take(now, at == end)
		require.NoError(f, f.dir.AppendRequests(batch.Counts, batch.Slowest))
	}
	require.NoError(f, f.dir.RollUp(f.Context(), time.Unix(0, 0), start.Add(2*time.Hour), func(time.Duration) {}))
}

func (in instance) serve(random *rand.Rand, from time.Time, length time.Duration) (p model.Profile, spans []model.RequestSpan) {
	p = model.Profile{Type: model.CPU, Start: from, Duration: length, Period: period}
	stack, exported := model.Stack{model.Synthetic(model.C2, "Shop.serve")}, cmp.Or(in.exported, 1)
	for _, endpoint := range []string{"GET /a", "GET /b", "GET /c"}[:len(in.costs)] {
		for range in.perSecond * int(length.Seconds()) {
			cost := time.Duration(2 * random.Float64() * float64(in.costs[endpoint]))
			began := from.Add(time.Duration(random.Int64N(int64(length - cost))))
			root := model.RequestSpan{Span: model.Span{Name: endpoint, Trace: model.NewTraceID(), ID: model.NewSpanID(), Start: began, End: began.Add(cost)}, Requests: 1}
			if in.stated {
				root.Requests = 1 / exported
			}
			if random.Float64() < exported {
				spans = append(spans, root)
			}
			for tick := time.Duration(random.Int64N(int64(period))); tick < cost; tick += period {
				p.Samples = append(p.Samples, model.Sample{
					Stack: stack, Endpoint: endpoint, Link: model.Link{Trace: root.Trace, Span: root.ID}, Count: 1, Value: int64(period), Times: []time.Time{began.Add(tick)},
				})
			}
		}
	}
	return p, spans
}

// rolledUp reads roll-ups wherever it can.
var rolledUp = Detail{stackBytes: 1 << 20, frames: 1 << 20}

func (f fixture) endpoints(detail Detail, q Query) (rows map[string]Endpoint, notes string) {
	answer, err := f.open(detail).Endpoints(f.Context(), q)
	require.NoError(f, err)
	rows = map[string]Endpoint{}
	for _, row := range answer.Rows {
		rows[strings.TrimSpace(row.Name+" "+row.Version)] = row
	}
	return rows, strings.Join(answer.Notes, " ")
}

func (f fixture) compare(before, after Query) (changes map[string]Change, named []string) {
	answer, err := Compare(f.Context(), Side{f.open(rolledUp), before}, Side{f.open(rolledUp), after})
	require.NoError(f, err)
	changes = map[string]Change{}
	for _, change := range answer.Changes {
		changes[change.Name] = change
		if len(change.Changed) > 0 {
			named = append(named, change.Name)
		}
	}
	return changes, named
}

const ms = time.Millisecond

var hour = after(0, time.Hour)

func TestAComparisonNamesTheCostlierEndpointAndNotTheBusierOnes(t *testing.T) {
	for seed := range uint64(2) {
		f := newFixture(t)
		f.simulate(seed,
			instance{version: "1", pid: 1, to: 3 * time.Minute, perSecond: 5, costs: map[string]time.Duration{"GET /a": 40 * ms, "GET /b": 10 * ms, "GET /c": ms / 5}},
			instance{version: "2", pid: 2, from: 3 * time.Minute, to: 5 * time.Minute, perSecond: 10, costs: map[string]time.Duration{"GET /a": 40 * ms, "GET /b": 40 * ms, "GET /c": ms / 5}})
		for _, sides := range [][2]Query{
			{{Range: hour, Version: "1"}, {Range: hour, Version: "2"}}, {{Range: after(0, 3*time.Minute)}, {Range: after(3*time.Minute, time.Hour)}},
		} {
			changes, named := f.compare(sides[0], sides[1])
			assert.Equal(t, []string{"GET /b"}, named, seed)
			assert.InEpsilon(t, 4, changes["GET /b"].Ratios[CPUTime], 0.25, seed)
			assert.InEpsilon(t, 2, *changes["GET /a"].Traffic, 0.01, seed)
			assert.True(t, changes["GET /c"].Judged)
			_, named = f.compare(sides[1], sides[0])
			assert.Equal(t, []string{"GET /b"}, named, seed)
		}
		_, err := Compare(t.Context(), Side{f.open(rolledUp), Query{Range: hour, Version: "0"}}, Side{f.open(rolledUp), Query{Range: hour}})
		assert.ErrorIs(t, err, ErrNoProfiles)
	}
}

func TestTheCostOfARequestDividesLikeByLike(t *testing.T) {
	plain := instance{version: "1", pid: 1, to: 8 * time.Minute, perSecond: 10, costs: map[string]time.Duration{"GET /a": 100 * ms}}
	with := func(change func(*instance)) instance {
		in := plain
		change(&in)
		return in
	}
	for name, c := range map[string]struct {
		instances []instance
		requests  float64
		scaled    bool
	}{
		"all is there":               {[]instance{plain}, 4800, false},
		"the spans begin late":       {[]instance{with(func(in *instance) { in.spansFrom = 4 * time.Minute })}, 2400, false},
		"the profiles have a gap":    {[]instance{with(func(in *instance) { in.gapFrom, in.gapTo = time.Minute, 5*time.Minute })}, 4800, false},
		"an instance has no profile": {[]instance{plain, with(func(in *instance) { in.pid, in.gapTo = 2, time.Hour })}, 9600, false},
		"an instance sends no spans": {[]instance{plain, with(func(in *instance) { in.pid, in.spansFrom = 2, time.Hour })}, 4800, false},
		"tracestate says a quarter":  {[]instance{with(func(in *instance) { in.exported, in.stated = 0.25, true })}, 4800, true},
		"a quarter, without a word":  {[]instance{with(func(in *instance) { in.exported = 0.25 })}, 4800, true},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.simulate(1, c.instances...)
			for _, detail := range []Detail{rolledUp, Download} {
				rows, notes := f.endpoints(detail, Query{Range: hour})
				row := rows["GET /a 1"]
				require.NotNil(t, row.Costs[CPUTime].PerRequest)
				assert.InEpsilon(t, float64(100*ms), *row.Costs[CPUTime].PerRequest, 0.1)
				assert.InEpsilon(t, c.requests, row.Requests.Count, 0.1)
				assert.InEpsilon(t, float64(100*ms), float64(row.Requests.P50), 0.1)
				assert.InEpsilon(t, float64(100*ms), float64(row.Requests.Mean), 0.1)
				assert.Equal(t, c.scaled, row.Requests.Estimated)
				assert.Equal(t, c.scaled, strings.Contains(notes, "only some of its traces"))
				assert.NotContains(t, row.Costs, Allocated, "it was not observed")
			}
		})
	}
}

func TestALowerRateOfTracingIsNoChangeOfCost(t *testing.T) {
	f, costs := newFixture(t), map[string]time.Duration{"GET /a": 50 * ms, "GET /b": ms / 20}
	f.simulate(1, instance{version: "1", pid: 1, to: 4 * time.Minute, perSecond: 20, costs: costs},
		instance{version: "2", pid: 2, to: 4 * time.Minute, perSecond: 20, costs: costs, exported: 0.1})
	changes, named := f.compare(Query{Range: hour, Version: "1"}, Query{Range: hour, Version: "2"})
	assert.Empty(t, named)
	assert.True(t, changes["GET /a"].Judged)
	assert.InEpsilon(t, 1, *changes["GET /b"].Traffic, 0.3, "an endpoint with few samples goes by the others")
}

func TestWithoutSpansNothingIsNamed(t *testing.T) {
	f, costs := newFixture(t), map[string]time.Duration{"GET /a": 50 * ms}
	f.simulate(1, instance{version: "1", pid: 1, to: time.Minute, perSecond: 5, costs: costs, spansFrom: time.Hour},
		instance{version: "2", pid: 2, to: time.Minute, perSecond: 50, costs: costs, spansFrom: time.Hour})
	changes, named := f.compare(Query{Range: hour, Version: "1"}, Query{Range: hour, Version: "2"})
	assert.Empty(t, named)
	assert.False(t, changes["GET /a"].Judged)
	rows, notes := f.endpoints(Screen, Query{Range: hour})
	assert.InEpsilon(t, float64(150*time.Second), rows["GET /a 2"].Costs[CPUTime].Total, 0.1)
	assert.Nil(t, rows["GET /a 2"].Costs[CPUTime].PerRequest)
	assert.Contains(t, notes, "not counted")
}

func TestRollUpsThatAreThinnedKeepEachEndpointsTotal(t *testing.T) {
	f, random, want := newFixture(t), rand.New(rand.NewPCG(1, 2)), map[string]float64{}
	frames := make(model.Stack, 200)
	for i := range frames {
		frames[i] = model.Synthetic(model.C2, fmt.Sprint("f", i))
	}
	first := start.Truncate(2 * time.Minute).Add(2 * time.Minute)
	for i := range 4 {
		// One PID, as in a container that restarts.
		resource := model.Resource{ServiceName: "shop", PID: 1, ServiceVersion: fmt.Sprint(i / 2)}
		p := model.Profile{Type: model.OffCPU, Start: first.Add(time.Duration(i) * 10 * time.Second), Duration: 10 * time.Second}
		for range 600 {
			s := model.Sample{Endpoint: fmt.Sprint("GET /", random.IntN(4)), Value: 1 + random.Int64N(1e6), Wait: model.WaitLabels{Cause: model.CauseSocket}}
			for range 200 {
				s.Stack = append(s.Stack, frames[random.IntN(len(frames))])
			}
			p.Samples = append(p.Samples, s)
			want[s.Endpoint+" "+resource.ServiceVersion] += float64(s.Value)
		}
		_, err := f.dir.Write(pprof.FromModel(resource, p))
		require.NoError(t, err)
	}
	require.NoError(t, f.dir.RollUp(t.Context(), time.Unix(0, 0), start.Add(time.Hour), func(time.Duration) {}))
	rows, _ := f.endpoints(rolledUp, Query{Range: hour})
	require.Len(t, rows, 8)
	for key, row := range rows {
		assert.Equal(t, want[key], row.Costs[IOTime].Total, key)
	}
	merged, err := f.open(rolledUp).Merge(t.Context(), Query{Type: model.OffCPU, Range: hour, Endpoint: "GET /2", Version: "1"})
	require.NoError(t, err)
	assert.True(t, merged.Thinned)
	assert.EqualValues(t, want["GET /2 1"], pprof.Total(merged.Profile))
	assert.Equal(t, index.Millis(20_000), merged.Observed.Length())
}

func TestARollUpFromBeforeVersionsIsNotUsedForThem(t *testing.T) {
	f, first := newFixture(t), start.Truncate(2*time.Minute).Add(2*time.Minute)
	for i := range 2 {
		p := model.Profile{Type: model.Alloc, Start: first.Add(time.Duration(i) * time.Second), Duration: time.Second, Samples: []model.Sample{{Value: 1 << i}}}
		_, err := f.dir.Write(pprof.FromModel(model.Resource{ServiceName: "shop", PID: 1, ServiceVersion: fmt.Sprint(i)}, p))
		require.NoError(t, err)
	}
	require.NoError(t, f.dir.RollUp(t.Context(), time.Unix(0, 0), start.Add(time.Hour), func(time.Duration) {}))
	files, err := f.open(rolledUp).stackFiles(t.Context(), Query{Type: model.Alloc, Range: hour})
	require.NoError(t, err)
	require.Len(t, files, 1)
	content, err := files[0].Content()
	require.NoError(t, err)
	p, x, err := files[0].Parse(content)
	require.NoError(t, err)
	p.RemoveLabel(model.VersionKey)
	for i := range x.Observed {
		x.Observed[i].Version = ""
	}
	var old bytes.Buffer
	require.NoError(t, errors.Join(x.Write(&old), p.WriteUncompressed(&old)))
	require.NoError(t, os.WriteFile(filepath.Join(files[0].Folder, files[0].Path), old.Bytes(), 0o600))

	rows, _ := f.endpoints(rolledUp, Query{Range: hour})
	assert.Len(t, rows, 2)
	assert.EqualValues(t, 2, rows[model.NoEndpoint+" 1"].Costs[Allocated].Total)
}

func TestWithoutATracerTheFirstApplicationMethodUnderTheServerStandsIn(t *testing.T) {
	const tomcat = "java.lang.Thread.run;org.apache.coyote.AbstractProcessorLight.process;"
	f, p := newFixture(t), model.Profile{Type: model.Alloc, Start: start, Duration: time.Second}
	for i, stack := range []string{
		tomcat + "com.shop.Auth.doFilter;com.shop.Orders$$SpringCGLIB$$0.list;com.shop.Orders.list;com.shop.Store.find",
		tomcat + "org.springframework.web.servlet.DispatcherServlet.doDispatch;com.shop.Orders.list",
		tomcat + "com.shop.Auth.doFilter;org.apache.tomcat.util.http.Parameters.parse",
		"com.shop.Main.main;com.shop.Report.run",
		"com.shop.Main.main;sun.net.httpserver.ServerImpl$Exchange.run;com.shop.Health.handle",
		"sun.net.httpserver.ServerImpl$Dispatcher.run;java.util.concurrent.ThreadPoolExecutor.addWorker;com.shop.Main.newThread",
	} {
		s := model.Sample{Stack: model.Stack{model.Synthetic(model.Class, "com.shop.Order")}, Value: 1 << i}
		for _, name := range slices.Backward(strings.Split(stack, ";")) {
			s.Stack = append(s.Stack, model.Synthetic(model.C2, name))
		}
		p.Samples = append(p.Samples, s)
	}
	traced := p.Samples[0]
	traced.Endpoint, traced.Value = "GET /orders", 64
	p.Samples = append(p.Samples, traced)
	_, err := f.dir.Write(pprof.FromModel(model.Resource{ServiceName: "shop", PID: 1}, p))
	require.NoError(t, err)

	rows, notes := f.endpoints(Screen, Query{Range: hour})
	require.Len(t, rows, 4)
	for name, want := range map[string]float64{"[method] com.shop.Orders.list": 3, model.NoEndpoint: 44, "[method] com.shop.Health.handle": 16, "GET /orders": 64} {
		assert.Equal(t, want, rows[name].Costs[Allocated].Total, name)
		assert.Equal(t, strings.HasPrefix(name, "[method]"), rows[name].ByMethod)
		leaves, _ := f.leaves(f.open(Screen), Query{Type: model.Alloc, Range: hour, Endpoint: name})
		assert.Equal(t, want, leaves["com.shop.Order"], name)
	}
	assert.Contains(t, notes, "a guess from the stack")
}

func TestLongerWaitingIsReportedButIsNoChangeOfCost(t *testing.T) {
	side := func(each time.Duration) *tally {
		const requests = 100
		total := requests * float64(each)
		side := newTally()
		side.requests, side.latency.Sum = requests, total
		*side.cost(Waiting) = costTally{total: total, counted: total, variance: total * float64(each), requests: requests}
		return side
	}
	slower := changeOf("GET /quote", side(200*ms), side(600*ms))
	assert.True(t, slower.WaitsLonger)
	assert.Empty(t, slower.Changed)
	assert.False(t, changeOf("GET /quote", side(200*ms), side(220*ms)).WaitsLonger)
	assert.False(t, changeOf("GET /quote", side(600*ms), side(200*ms)).WaitsLonger)
}
