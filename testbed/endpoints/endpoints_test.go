package endpoints

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/query"
	"github.com/jvmtap/jvmtap/internal/store"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

// The two parts share a JVM, whose start takes longer than either.
func TestEndpoints(t *testing.T) {
	jvmtest.RequireRoot(t)
	first := startService(t, "1.0", "/status")
	t.Run("two endpoints of one method are told apart", func(t *testing.T) { testShares(t, first) })
	t.Run("a comparison names the endpoint that costs more", func(t *testing.T) { testComparison(t, first) })
}

func testShares(t *testing.T, s *service) {
	rounds, unit := 20, 40*time.Millisecond
	if *full {
		rounds, unit = 400, 50*time.Millisecond
	}
	s.discardSpans(t)
	c := startCollector(t, copyMetrics)
	s.warmUp(t, c)
	var heavy, light timing
	for i := range rounds {
		s.get(t, &heavy, "/search", 3*unit, 33*time.Millisecond)
		s.get(t, &light, fmt.Sprint("/items/", i), unit, 11*time.Millisecond)
	}
	c.Stop()

	answer := ask[query.Endpoints](t, c)
	a, b := rowOf(t, answer, search), rowOf(t, answer, item)
	share := func(a, b float64) float64 { return 100 * a / (a + b) }
	cpu, waiting := share(a.Costs[query.CPUTime].Total, b.Costs[query.CPUTime].Total), share(a.Costs[query.Waiting].Total, b.Costs[query.Waiting].Total)
	trueCPU, trueWaiting := share(float64(heavy.CPU), float64(light.CPU)), share(float64(heavy.Waited), float64(light.Waited))
	t.Logf("%s has %.1f%% of the CPU time and %.1f%% of the waiting; the service measured %.1f%% and %.1f%%", search, cpu, waiting, trueCPU, trueWaiting)
	require.InDelta(t, 75, trueCPU, 1)
	assert.InDelta(t, trueCPU, cpu, 3)
	assert.InDelta(t, 75, share(a.WaitingByCause[model.CauseSleep], b.WaitingByCause[model.CauseSleep]), 3)
	if *full {
		// On a loaded machine a short run also waits for a CPU outside the method, which the service does not time.
		assert.InDelta(t, trueWaiting, waiting, 3)
	}
	assert.InEpsilon(t, a.Costs[query.CPUTime].Total/1e9, lastCPUSeconds(t, c, search), 0.01, "the metric")
	assert.Nil(t, a.Requests)
	assert.False(t, slices.ContainsFunc(answer.Rows, func(e query.Endpoint) bool { return strings.HasPrefix(e.Name, "GET /items/") && e.Name != item }))

	slowest := ask[query.Slowest](t, c, "--endpoint", search, "--slowest", "1").Requests
	require.Len(t, slowest, 1)
	assert.True(t, slowest[0].WaitsOnly)
	assert.True(t, slices.ContainsFunc(slowest[0].Spans, func(span store.Span) bool { return span.Name == "sleep Catalog.serve" }))
}

func testComparison(t *testing.T, first *service) {
	rounds, unit, pace := 26, 30*time.Millisecond, time.Millisecond
	if *full {
		rounds, unit, pace = 300, 50*time.Millisecond, 700*time.Millisecond
	}
	c := startCollector(t, takeSpans)
	// load returns what the service has measured of one request for an item.
	load := func(s *service, traffic int, itemCost time.Duration) time.Duration {
		s.warmUp(t, c)
		var items timing
		ticker := time.NewTicker(pace / time.Duration(traffic))
		defer ticker.Stop()
		for i := range traffic * rounds {
			s.get(t, new(timing), "/search", unit, 11*time.Millisecond)
			s.get(t, &items, fmt.Sprint("/items/", i), itemCost, 11*time.Millisecond)
			<-ticker.C
		}
		s.stop(t)
		return items.CPU / time.Duration(traffic*rounds)
	}
	before := load(first, 1, unit)
	after := load(startService(t, "2.0", "/health"), 2, 4*unit)
	c.Stop()

	ask[query.Endpoints](t, c)
	changes := ask[query.Comparison](t, c, "--compare", "1.0,2.0").Changes
	require.NotEmpty(t, changes)
	changed := changes[0]
	require.Equal(t, item, changed.Name)
	assert.Equal(t, []query.Measure{query.CPUTime}, changed.Changed)
	t.Logf("%s costs %.2f times as much; the service measured %.2f", item, changed.Ratios[query.CPUTime], float64(after)/float64(before))
	assert.InEpsilon(t, 4, changed.Ratios[query.CPUTime], 0.25)
	// A request also runs the framework and the tracer, which the service does not time.
	each := *changed.After.Costs[query.CPUTime].PerRequest
	assert.Greater(t, each, 0.9*float64(after))
	assert.Less(t, each, 1.1*float64(changed.After.Requests.Mean))
	for _, other := range changes[1:] {
		assert.Empty(t, other.Changed, other.Name)
	}
	busier := changes[slices.IndexFunc(changes, func(c query.Change) bool { return c.Name == search })]
	assert.True(t, busier.Judged)
	assert.InDelta(t, rounds, busier.Before.Requests.Count, 0.5)
	assert.InDelta(t, 2*rounds, busier.After.Requests.Count, 0.5)

	slowest := ask[query.Slowest](t, c, "--endpoint", item, "--service-version", "2.0", "--slowest", "1").Requests
	require.Len(t, slowest, 1)
	assert.Equal(t, changed.After.Requests.Max, slowest[0].Duration)
	var names []string
	for _, span := range slowest[0].Spans {
		names = append(names, span.Name)
	}
	assert.Subset(t, names, []string{item, "sleep Catalog.serve"})
	readComparisonOffThePage(t, c, rounds, slowest[0])
}
