package query

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/jvmtap/jvmtap/internal/model"
)

// A cost has changed if it differs by more than minChange even after allowing for minErrors standard errors, with at
// least minRequests on each side.
const (
	minChange   = 1.2
	minErrors   = 3
	minRequests = 20
)

var unrouted = regexp.MustCompile(`^[A-Z]+( /\*)?$`)

// Side is one of the two things that a comparison compares.
type Side struct {
	*Reader
	Query Query
}

// Comparison is how each endpoint differs between two versions or ranges.
type Comparison struct {
	// Changes has the endpoints whose cost has changed first.
	Changes []Change `json:"endpoints"`
	Notes   []string `json:"notes"`
}

// Change is one endpoint, before and after.
type Change struct {
	Name string `json:"name"`
	// Changed lists the costs for each request that differ beyond doubt. It never has Waiting, which more traffic alone
	// can raise.
	Changed []Measure `json:"changed"`
	// Judged means that both sides have enough counted requests for Changed to say anything.
	Judged bool `json:"judged"`
	// WaitsLonger means that a request waits longer beyond doubt, and that the mean latency has risen too. Slower peers do
	// that, but so can more load.
	WaitsLonger bool `json:"waits_longer"`
	// Traffic is the ratio of the requests a second, and Ratios are those of the costs for each request. Each is missing
	// if it is not known, or would divide by zero.
	Traffic *float64            `json:"traffic_ratio,omitempty"`
	Ratios  map[Measure]float64 `json:"ratios"`
	// Before and After are nil on a side that does not have the endpoint.
	Before *Endpoint `json:"before,omitempty"`
	After  *Endpoint `json:"after,omitempty"`
}

// Compare compares the cost for each request of every endpoint.
func Compare(ctx context.Context, before, after Side) (Comparison, error) {
	answer := Comparison{Changes: []Change{}, Notes: []string{}}
	sides, pairs := [2]Side{before, after}, map[string][2]*tally{}
	for i, side := range sides {
		l, err := side.ledger(ctx, side.Query)
		if err != nil {
			return Comparison{}, err
		}
		if len(l.tallies) == 0 {
			return Comparison{}, fmt.Errorf("%w match the %s side of the comparison", ErrNoProfiles, [2]string{"first", "second"}[i])
		}
		for key, t := range l.tallies {
			pair := pairs[key.endpoint]
			pair[i] = cmp.Or(pair[i], newTally())
			pair[i].add(t)
			pairs[key.endpoint] = pair
		}
		for _, note := range l.notes() {
			if !slices.Contains(answer.Notes, note) {
				answer.Notes = append(answer.Notes, note)
			}
		}
	}
	delete(pairs, model.NoEndpoint)
	for name, pair := range pairs {
		change := changeOf(name, pair[0], pair[1])
		if pair[0] != nil {
			change.Before = new(pair[0].row(endpointKey{before.Query.Version, name}))
		}
		if pair[1] != nil {
			change.After = new(pair[1].row(endpointKey{after.Query.Version, name}))
		}
		if change.Before != nil && change.After != nil && change.Before.Requests != nil && change.After.Requests != nil {
			change.Traffic = new(change.After.Requests.PerSecond / change.Before.Requests.PerSecond)
		}
		answer.Changes = append(answer.Changes, change)
	}
	if slices.ContainsFunc(answer.Changes, func(c Change) bool { return c.Judged }) {
		// Beside counted requests, a name without any is a stray sample, such as one from before a route was known.
		answer.Changes = slices.DeleteFunc(answer.Changes, func(c Change) bool { return pairs[c.Name][0].uncounted() && pairs[c.Name][1].uncounted() })
	}
	// These names are of samples from before a route was known.
	answer.Changes = slices.DeleteFunc(answer.Changes, func(c Change) bool {
		return !c.Judged && (c.Before == nil || c.After == nil) && unrouted.MatchString(c.Name)
	})
	slices.SortFunc(answer.Changes, func(a, b Change) int {
		return cmp.Or(cmp.Compare(min(len(b.Changed), 1), min(len(a.Changed), 1)), costliestFirst(*cmp.Or(a.After, a.Before), *cmp.Or(b.After, b.Before)))
	})
	return answer, nil
}

func changeOf(name string, before, after *tally) Change {
	change := Change{Name: name, Changed: []Measure{}, Ratios: map[Measure]float64{}}
	if before == nil || after == nil {
		return change
	}
	for _, measure := range Measures {
		a, b := before.costs[measure], after.costs[measure]
		if a == nil || b == nil || a.requests == 0 || b.requests == 0 {
			continue
		}
		if a.counted > 0 {
			change.Ratios[measure] = b.counted / b.requests / (a.counted / a.requests)
		}
		if min(a.requests, b.requests) < minRequests {
			continue
		}
		if measure == Waiting {
			change.WaitsLonger = exceeds(*b, *a) && after.latency.Sum/after.requests > minChange*before.latency.Sum/before.requests
			continue
		}
		change.Judged = true
		if exceeds(*a, *b) || exceeds(*b, *a) {
			change.Changed = append(change.Changed, measure)
		}
	}
	return change
}

// exceeds reports whether one cost for each request is beyond doubt higher than another.
func exceeds(high, low costTally) bool {
	// A side that happened to get few samples understates its own variance, so it has at least its share of both sides'.
	pooled := (high.variance + low.variance) / (high.requests + low.requests)
	variance := func(c costTally) float64 { return max(c.variance/c.requests, pooled) / c.requests }
	margin := minErrors * math.Sqrt(variance(high)+minChange*minChange*variance(low))
	return high.counted/high.requests-minChange*low.counted/low.requests > margin
}
