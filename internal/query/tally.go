package query

import (
	"math"
	"time"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store/index"
	"github.com/jvmtap/jvmtap/internal/store/latency"
)

const (
	// minSought is how many sought requests say whether an endpoint's traces are all exported. With fewer, those of the
	// whole version decide.
	minSought = 20
	// longRequest is the latency from which a span may come after the search for it has ended.
	longRequest = 15 * time.Second
)

type endpointKey struct{ version, endpoint string }

// tally adds up one endpoint.
type tally struct {
	exports
	failed  float64
	latency latency.Histogram
	// estimated means that requests was scaled up.
	estimated bool
	// observed is the time that a rate of requests divides by.
	observed index.Ranges
	costs    map[Measure]*costTally
	byCause  map[model.WaitCause]float64
}

// costTally adds up one measure. counted is the part of total that belongs to requests, and variance is that part's.
type costTally struct{ total, counted, variance, requests float64 }

// exports says how many of some requests had their spans exported. See store.Count.
type exports struct{ spans, requests, sought, found float64 }

func (e *exports) add(other exports, share float64) {
	*e = exports{e.spans + share*other.spans, e.requests + share*other.requests, e.sought + share*other.sought, e.found + share*other.found}
}

// shortfall returns what the count of requests must be multiplied by, because fewer spans were found than the
// application's tracestate says it exports, and that factor's relative variance. It is 1 unless that is beyond chance,
// and 0 if no span was found at all.
func (e exports) shortfall() (factor, variance float64) {
	if e.requests == 0 {
		return 1, 0
	}
	stated := e.spans / e.requests
	expected := stated * e.sought
	switch {
	case e.found >= 0.95*expected || expected-e.found <= 3*math.Sqrt(expected*(1-stated)+1):
		return 1, 0
	case e.found == 0:
		return 0, 0
	}
	return expected / e.found, (1 - e.found/e.sought) / e.found
}

func newTally() *tally {
	return &tally{costs: map[Measure]*costTally{}, byCause: map[model.WaitCause]float64{}}
}

func (t *tally) cost(measure Measure) *costTally {
	if t.costs[measure] == nil {
		t.costs[measure] = &costTally{}
	}
	return t.costs[measure]
}

// uncounted reports whether a tally, which may be nil, has no requests.
func (t *tally) uncounted() bool { return t == nil || t.requests == 0 }

// scale corrects for the requests whose spans were not exported. version is the sum of all its endpoints.
func (t *tally) scale(version exports) {
	if t.requests == 0 {
		t.forgetCounted()
		return
	}
	evidence := t.exports
	if t.sought < minSought || t.latency.Quantile(0.99) >= longRequest {
		evidence = version
	}
	factor, variance := evidence.shortfall()
	t.estimated = factor != 1 || t.requests > 1.001*t.spans
	if factor > 0 {
		var scaled latency.Histogram
		scaled.Add(t.latency, factor)
		t.requests, t.failed, t.latency = factor*t.requests, factor*t.failed, scaled
	}
	variance += (1 - t.spans/t.requests) / t.spans
	for _, c := range t.costs {
		c.requests, c.variance = factor*c.requests, c.variance+max(variance, 0)*c.counted*c.counted
	}
	t.forgetCounted()
}

// forgetCounted leaves the cost of requests that were not counted out of any sum with those that were.
func (t *tally) forgetCounted() {
	for _, c := range t.costs {
		if c.requests == 0 {
			c.counted, c.variance = 0, 0
		}
	}
}

// add adds the same endpoint of another version.
func (t *tally) add(other *tally) {
	t.exports.add(other.exports, 1)
	t.latency.Add(other.latency, 1)
	t.failed, t.estimated = t.failed+other.failed, t.estimated || other.estimated
	for _, when := range other.observed {
		t.observed = t.observed.Add(when)
	}
	for measure, c := range other.costs {
		sum := t.cost(measure)
		*sum = costTally{sum.total + c.total, sum.counted + c.counted, sum.variance + c.variance, sum.requests + c.requests}
	}
	for cause, waited := range other.byCause {
		t.byCause[cause] += waited
	}
}
