package activity

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net"
	"slices"
	"time"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/query"
	"github.com/jvmtap/jvmtap/internal/store"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

const (
	// A request that touches a range is looked for within nearMargin of it, and followed to farMargin if it goes on.
	nearMargin, farMargin index.Millis = 20_000, 5 * 60_000
	maxSpans                           = 200
)

// anyTime is the range of a search that has no hint.
var anyTime = index.Range{To: 1 << 48}

// Request is all that is stored of one trace in one service.
type Request struct {
	Service  string `json:"service"`
	TraceID  string `json:"trace"`
	Endpoint string `json:"endpoint"`
	// Start and Duration are those of the application's root span if Timed is set. Otherwise they reach from the first
	// wait or sample to the last, and the request took longer.
	Start    index.Millis  `json:"start"`
	Duration time.Duration `json:"duration_ns"`
	Timed    bool          `json:"timed"`
	// Unfinished means that its last wait went on when its JVM was last observed.
	Unfinished bool `json:"unfinished"`
	// Spans are the application's own. OmittedSpans counts the shortest, which are left out.
	Spans        []Span `json:"spans"`
	OmittedSpans int    `json:"omitted_spans"`
	// Threads has the range that holds the spans and all the stretches.
	Threads Threads `json:"threads"`
	// Stacks has those of cpu and of off_cpu, with the causes in their labels.
	Stacks []query.Stacks `json:"stacks"`
}

// Span is one of the application's spans.
type Span struct {
	Name string `json:"name"`
	// Start is in milliseconds since 1970.
	Start    float64       `json:"start"`
	Duration time.Duration `json:"duration_ns"`
	// Depth counts the spans above it.
	Depth  int    `json:"depth"`
	Failed bool   `json:"failed,omitempty"`
	Peer   string `json:"peer,omitempty"`
}

// ReadRequest finds a trace, and reads all of its time. It looks first in the given service and around the given range,
// which may both be empty, and then anywhere.
func ReadRequest(ctx context.Context, c *store.Catalog, service, traceID string, near index.Range) (Request, error) {
	if near.Length() <= 0 {
		near = anyTime
	}
	place, err := query.Place{}, query.ErrNoProfiles
	if service != "" {
		place, err = findIn(ctx, c, service, query.Query{TraceID: traceID, Range: near})
	}
	if errors.Is(err, query.ErrNoProfiles) {
		place, err = Find(ctx, c, traceID)
	}
	if err != nil {
		return Request{}, err
	}
	r, err := query.Open(c, place.Service, query.Saved, place.Range, Types...)
	if err != nil {
		return Request{}, err
	}
	request, q := Request{Service: place.Service, TraceID: traceID, Spans: []Span{}}, query.Query{Range: place.Range, TraceID: traceID}
	request.Threads, err = readThreads(ctx, r, q)
	if err != nil {
		return Request{}, err
	}
	stored, err := r.Slowest(ctx, q, 1)
	if err != nil {
		return Request{}, err
	}
	request.describe(stored.Requests)
	for _, q.Type = range []model.ProfileType{model.CPU, model.OffCPU} {
		stacks, err := r.Stacks(ctx, q)
		if err != nil {
			return Request{}, err
		}
		request.Stacks = append(request.Stacks, stacks)
	}
	return request, nil
}

// findAround returns the place of a trace's samples that lie in or around a range.
func findAround(ctx context.Context, c *store.Catalog, service string, q query.Query) (place query.Place, err error) {
	near := q.Range
	for _, margin := range []index.Millis{nearMargin, farMargin} {
		q.Range = index.Range{From: near.From - margin, To: near.To + margin}
		place, err = query.FindTrace(ctx, c, service, q)
		if err != nil || q.From < place.From && place.To < q.To {
			break
		}
	}
	return place, err
}

// Find returns the place of a trace in any service. One without a sample may still be among the slowest requests.
func Find(ctx context.Context, c *store.Catalog, traceID string) (query.Place, error) {
	q := query.Query{TraceID: traceID, Range: anyTime}
	place, notFound := query.FindTrace(ctx, c, "", q)
	if !errors.Is(notFound, query.ErrNoProfiles) {
		return place, notFound
	}
	services, _, err := query.Services(c)
	if err != nil {
		return query.Place{}, err
	}
	for _, service := range services {
		when, err := storedTime(ctx, c, service.Name, q)
		if err != nil {
			return query.Place{}, err
		}
		if when.Length() > 0 {
			return query.Place{Service: service.Name, Type: model.CPU, Range: when}, nil
		}
	}
	return query.Place{}, notFound
}

// storedTime returns when a trace ran, if it is among a service's slowest requests.
func storedTime(ctx context.Context, c *store.Catalog, service string, q query.Query) (index.Range, error) {
	r, err := query.Open(c, service, query.Saved, q.Range, model.CPU)
	if err != nil {
		return index.Range{}, err
	}
	stored, err := r.Slowest(ctx, q, 1)
	if err != nil || len(stored.Requests) == 0 {
		return index.Range{}, err
	}
	return stored.Requests[0].When(), nil
}

// findIn returns the place of a trace in one service. A stored request says where to look, however old it is.
func findIn(ctx context.Context, c *store.Catalog, service string, q query.Query) (query.Place, error) {
	when, err := storedTime(ctx, c, service, q)
	if err != nil {
		return query.Place{}, err
	}
	if when.Length() == 0 {
		return findAround(ctx, c, service, q)
	}
	q.Range = when
	place, err := findAround(ctx, c, service, q)
	if err != nil && !errors.Is(err, query.ErrNoProfiles) {
		return query.Place{}, err
	}
	return query.Place{Service: service, Range: place.Union(when)}, nil
}

// describe sets the request's name and times from its lanes, and from its spans if those were stored.
func (r *Request) describe(stored []query.SlowRequest) {
	var extent index.Range
	byEndpoint := map[string]float64{}
	for _, lane := range r.Threads.Lanes {
		for _, stretch := range lane.Stretches {
			activity := r.Threads.Activities[stretch.Activity]
			extent = extent.Union(stretch.Range)
			byEndpoint[activity.Endpoint] += stretch.Amount
			if observed := r.Threads.JVMs[lane.JVM]; observed != nil && activity.Cause != Running && len(observed.Waits) > 0 {
				r.Unfinished = r.Unfinished || stretch.To >= observed.Waits[len(observed.Waits)-1].To-1
			}
		}
	}
	delete(byEndpoint, "")
	if len(byEndpoint) > 0 {
		r.Endpoint = slices.MaxFunc(slices.Sorted(maps.Keys(byEndpoint)), func(a, b string) int { return cmp.Compare(byEndpoint[a], byEndpoint[b]) })
	}
	r.Start, r.Duration = cmp.Or(extent.From, r.Threads.From), time.Duration(extent.Length())*time.Millisecond
	if len(stored) > 0 && !stored[0].WaitsOnly {
		root := stored[0]
		r.Endpoint, r.Start, r.Duration, r.Timed, r.Unfinished = root.Endpoint, index.At(root.Start), root.Duration, true, false
		r.addSpans(root)
		extent = extent.Union(root.When())
	}
	if extent.Length() > 0 {
		r.Threads.Range = extent
	}
	slices.SortStableFunc(r.Threads.Lanes, func(a, b *Lane) int { return cmp.Compare(a.start(), b.start()) })
}

func (l *Lane) start() index.Millis {
	if len(l.Stretches) == 0 {
		return anyTime.To
	}
	return l.Stretches[0].From
}

// addSpans keeps the longest of the application's spans. Those of waits are in the lanes already.
func (r *Request) addSpans(root query.SlowRequest) {
	depths := map[string]int{}
	for _, span := range root.Spans {
		if span.Attributes[model.WaitCauseKey] != "" || span.Attributes["jvm.wait.count"] != "" {
			continue
		}
		own := Span{Name: span.Name, Start: float64(root.Start.Add(span.Offset).UnixMicro()) / 1000, Duration: span.Duration, Failed: span.Failed}
		if depth, hasParent := depths[span.Parent]; hasParent {
			own.Depth = depth + 1
		}
		// A server's span has its own address under that key.
		if address := span.Attributes["server.address"]; address != "" && own.Depth > 0 {
			own.Peer = address
			if port := span.Attributes["server.port"]; port != "" {
				own.Peer = net.JoinHostPort(address, port)
			}
		}
		depths[span.ID], r.Spans = own.Depth, append(r.Spans, own)
	}
	r.OmittedSpans = root.OmittedSpans + max(len(r.Spans)-maxSpans, 0)
	if len(r.Spans) > maxSpans {
		slices.SortStableFunc(r.Spans, func(a, b Span) int { return cmp.Compare(b.Duration, a.Duration) })
		r.Spans = r.Spans[:maxSpans]
		slices.SortStableFunc(r.Spans, func(a, b Span) int { return cmp.Compare(a.Start, b.Start) })
	}
}
