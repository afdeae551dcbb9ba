package query

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/query/handlers"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

// EndpointTypes are the profiles that the costs of endpoints come from.
var EndpointTypes = []model.ProfileType{model.CPU, model.Alloc, model.OffCPU}

// Measure is one kind of cost. Its values are keys in JSON.
type Measure string

// The measures.
const (
	CPUTime   Measure = "cpu_ns"
	Allocated Measure = "allocated_bytes"
	// IOTime is the part of Waiting that a request asks for itself: sockets, files and sleep.
	IOTime  Measure = "io_ns"
	Waiting Measure = "waiting_ns"
)

// Measures lists them in the order in which they are shown.
var Measures = []Measure{CPUTime, Allocated, IOTime, Waiting}

// Endpoints is what each endpoint of a service did in a range.
type Endpoints struct {
	index.Range
	// Rows has each endpoint of each version, those with the most CPU time first.
	Rows []Endpoint `json:"endpoints"`
	// Notes are sentences on what the figures lack.
	Notes []string `json:"notes"`
}

// Endpoint is the requests of one name.
type Endpoint struct {
	// Name is model.NoEndpoint for the work outside requests.
	Name    string `json:"name"`
	Version string `json:"version,omitempty"`
	// ByMethod means that Name is a guess from the stacks.
	ByMethod bool `json:"by_method,omitempty"`
	// Requests is nil unless the application's spans were stored.
	Requests *Requests `json:"requests,omitempty"`
	// Costs lacks a measure whose profile was not observed. All are estimates from samples.
	Costs          map[Measure]Cost            `json:"costs"`
	WaitingByCause map[model.WaitCause]float64 `json:"waiting_ns_by_cause,omitempty"`
}

// Requests is the number and the latency of an endpoint's requests.
type Requests struct {
	Count     float64 `json:"count"`
	PerSecond float64 `json:"per_second"`
	Failed    float64 `json:"failed"`
	// Estimated means that the application exports only some of its traces, and that the counts are scaled up.
	Estimated bool          `json:"estimated,omitempty"`
	Mean      time.Duration `json:"mean_ns"`
	P50       time.Duration `json:"p50_ns"`
	P99       time.Duration `json:"p99_ns"`
	Max       time.Duration `json:"max_ns"`
}

// Cost is an amount of one measure.
type Cost struct {
	Total float64 `json:"total"`
	// PerRequest is nil if requests were not counted while the profile was observed. Error is its standard error.
	PerRequest *float64 `json:"per_request,omitempty"`
	Error      float64  `json:"per_request_error,omitempty"`
}

// Endpoints groups a range by endpoint and version. Of q's filters it applies the JVM, the endpoint and the version.
func (r *Reader) Endpoints(ctx context.Context, q Query) (Endpoints, error) {
	l, err := r.ledger(ctx, q)
	if err != nil {
		return Endpoints{}, err
	}
	answer := Endpoints{Range: q.Range, Rows: []Endpoint{}, Notes: l.notes()}
	for key, t := range l.tallies {
		answer.Rows = append(answer.Rows, t.row(key))
	}
	slices.SortFunc(answer.Rows, costliestFirst)
	return answer, nil
}

func costliestFirst(a, b Endpoint) int {
	return cmp.Or(cmp.Compare(b.Costs[CPUTime].Total, a.Costs[CPUTime].Total), cmp.Compare(b.Costs[Waiting].Total, a.Costs[Waiting].Total),
		cmp.Compare(a.Name, b.Name), cmp.Compare(a.Version, b.Version))
}

func (t *tally) row(key endpointKey) Endpoint {
	e := Endpoint{
		Name: key.endpoint, Version: key.version, ByMethod: strings.HasPrefix(key.endpoint, handlers.MethodPrefix),
		Costs: map[Measure]Cost{}, WaitingByCause: maps.Clone(t.byCause),
	}
	if t.requests > 0 {
		e.Requests = &Requests{
			Count: t.requests, PerSecond: 1000 * t.requests / float64(max(t.observed.Length(), 1)), Failed: t.failed, Estimated: t.estimated,
			Mean: time.Duration(t.latency.Sum / t.requests), P50: t.latency.Quantile(0.5), P99: t.latency.Quantile(0.99), Max: t.latency.Max,
		}
	}
	for measure, c := range t.costs {
		cost := Cost{Total: c.total}
		if c.requests > 0 {
			cost.PerRequest, cost.Error = new(c.counted/c.requests), math.Sqrt(c.variance)/c.requests
		}
		e.Costs[measure] = cost
	}
	return e
}
