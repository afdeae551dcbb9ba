package viewer

import (
	"context"
	"errors"
	"net/url"

	"github.com/jvmtap/jvmtap/internal/query"
	"github.com/jvmtap/jvmtap/internal/query/activity"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

func answerThreads(ctx context.Context, v *Viewer, values url.Values) ([]byte, error) {
	service, q, err := parseQuery(values)
	if err != nil {
		return nil, err
	}
	// The lanes need the samples' own times, which the roll-ups that query.Screen prefers do not have.
	reader, err := query.Open(v.catalog, service, query.Download, q.Range, activity.Types...)
	if err != nil {
		return nil, err
	}
	return encode(activity.ReadThreads(ctx, reader, q))
}

// answerRequest takes a trace id. A service and a range only say where to look first.
func answerRequest(ctx context.Context, v *Viewer, values url.Values) ([]byte, error) {
	s, err := parseSelection(values)
	if err != nil {
		return nil, err
	}
	if s.TraceID == "" {
		return nil, errors.New("no request is named; paste a trace id")
	}
	var near index.Range
	if !s.Range.isZero() {
		near = s.Range.bounds()
	}
	return encode(activity.ReadRequest(ctx, v.catalog, s.Service, s.TraceID, near))
}

// comparison is a query.Comparison, with the versions that were compared.
type comparison struct {
	query.Comparison
	Before string `json:"before"`
	After  string `json:"after"`
}

// answerCompare compares the endpoints of a range with those of a baseline. Without a baseline it compares version with
// base_version, which by default are the two newest.
func answerCompare(ctx context.Context, v *Viewer, values url.Values) ([]byte, error) {
	service, after, err := parseQuery(values)
	if err != nil {
		return nil, err
	}
	before := after
	if s, _ := parseSelection(values); s.Compares() { // parseQuery has checked it.
		before.Range = s.Base.bounds()
	} else {
		before.Version = values.Get("base_version")
	}
	reader, err := query.Open(v.catalog, service, query.Screen, after.Union(before.Range), query.EndpointTypes...)
	if err != nil {
		return nil, err
	}
	if before.Range == after.Range && (before.Version == "" || after.Version == "") {
		versions, err := reader.Versions(ctx, after)
		if err != nil {
			return nil, err
		}
		if len(versions) < 2 {
			return nil, errors.New("the range has no two versions to compare; widen it, or drag a baseline over the timeline")
		}
		before.Version, after.Version = versions[len(versions)-2], versions[len(versions)-1]
	}
	changes, err := query.Compare(ctx, query.Side{Reader: reader, Query: before}, query.Side{Reader: reader, Query: after})
	return encode(comparison{changes, before.Version, after.Version}, err)
}
