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
		answer.Damage.note(f.SlowRequests(func(request store.SlowRequest) {
			if request.When().Overlap(q.Range) > 0 && q.matchesOrigin(request.Origin) &&
				(q.Endpoint == "" || q.Endpoint == request.Endpoint) && (q.TraceID == "" || q.TraceID == request.TraceID) {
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
		answer.Damage.note(err)
		request.Packed = nil
		answer.Requests = append(answer.Requests, SlowRequest{request, append([]store.Span{}, spans...)})
	}
	return answer, nil
}
