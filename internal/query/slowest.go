package query

import (
	"cmp"
	"context"
	"slices"

	"github.com/jvmtap/jvmtap/internal/store"
)

// Slowest is the slowest requests that were stored of a range.
type Slowest struct {
	// Requests has the slowest first.
	Requests []SlowRequest `json:"requests"`
	Damage   Damage        `json:"damage"`
}

// SlowRequest is one request, with its spans in the order of their starts.
type SlowRequest struct {
	store.SlowRequest
	Spans []store.Span `json:"spans"`
}

// Slowest returns up to count requests. Of q's filters it applies the JVM, the endpoint, the version and the trace.
func (r *Reader) Slowest(ctx context.Context, q Query, count int) (Slowest, error) {
	answer := Slowest{Requests: []SlowRequest{}}
	var found []store.SlowRequest
	trim := func() {
		slices.SortStableFunc(found, func(a, b store.SlowRequest) int { return cmp.Compare(b.Duration, a.Duration) })
		found = slices.Delete(found, min(len(found), count), len(found))
	}
	for _, f := range journalsOf(r.listing.Slowest, q.Range) {
		if err := ctx.Err(); err != nil {
			return Slowest{}, err
		}
		answer.Damage.Note(f.SlowRequests(func(request store.SlowRequest) {
			if q.wants(request) && (q.TraceID == "" || q.TraceID == request.TraceID) {
				found = append(found, request)
			}
			if len(found) > 2*count {
				trim()
			}
		}))
	}
	trim()
	for _, request := range found {
		spans, err := request.Spans()
		answer.Damage.Note(err)
		request.Packed = nil
		answer.Requests = append(answer.Requests, SlowRequest{request, append([]store.Span{}, spans...)})
	}
	return answer, nil
}

// SlowestOfEach returns the few slowest requests of each endpoint and version, slowest first and without their spans.
// It applies the filters that Slowest does, other than the trace.
func (r *Reader) SlowestOfEach(ctx context.Context, q Query) (Slowest, error) {
	const few = 5
	answer, found := Slowest{Requests: []SlowRequest{}}, map[endpointKey][]SlowRequest{}
	slowestFirst := func(a, b SlowRequest) int {
		return cmp.Or(cmp.Compare(b.Duration, a.Duration), cmp.Compare(a.TraceID, b.TraceID))
	}
	for _, f := range journalsOf(r.listing.Slowest, q.Range) {
		if err := ctx.Err(); err != nil {
			return Slowest{}, err
		}
		answer.Damage.Note(f.SlowRequests(func(request store.SlowRequest) {
			key := endpointKey{request.Version, request.Endpoint}
			if q.wants(request) && (found[key] != nil || len(found) < maxEndpointRows) {
				request.Packed = nil
				kept := append(found[key], SlowRequest{request, []store.Span{}})
				slices.SortFunc(kept, slowestFirst)
				found[key] = kept[:min(len(kept), few)]
			}
		}))
	}
	for _, requests := range found {
		answer.Requests = append(answer.Requests, requests...)
	}
	slices.SortFunc(answer.Requests, slowestFirst)
	return answer, nil
}

func (q Query) wants(request store.SlowRequest) bool {
	return request.When().Overlap(q.Range) > 0 && q.matchesOrigin(request.Origin) && (q.Endpoint == "" || q.Endpoint == request.Endpoint)
}
