package viewer

import (
	"context"
	"net/url"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/query"
	"github.com/jvmtap/jvmtap/internal/query/activity"
	"github.com/jvmtap/jvmtap/internal/query/bursts"
)

// queue is a kind of request, of which the viewer serves one at a time. That limits its memory and CPU time.
type queue int

const (
	// forCharts reads no stacks.
	forCharts queue = iota
	forStacks
	// forFindings reads those of a few minutes, and so can go beside a flame graph.
	forFindings
	queues
)

// question is something that the page asks, as api/NAME.
type question struct {
	queue  queue
	answer answerer
}

// answerer returns the JSON for a question's parameters.
type answerer func(context.Context, *Viewer, url.Values) ([]byte, error)

var questions = map[string]question{
	"services":  {answer: answerServices},
	"glance":    {answer: fromReader(glance, query.GlanceTypes...)},
	"spent":     {answer: fromReader((*query.Reader).Spent, query.SpentTypes...)},
	"heat":      {answer: fromReader(heat)},
	"events":    {answer: fromReader((*query.Reader).Events, model.OffCPU)},
	"stacks":    {queue: forStacks, answer: fromReader((*query.Reader).Stacks)},
	"endpoints": {queue: forStacks, answer: fromReader((*query.Reader).Endpoints, query.EndpointTypes...)},
	"findings":  {queue: forFindings, answer: answerFindings},
	"slowest":   {answer: fromReader((*query.Reader).SlowestOfEach)},
	"versions":  {answer: fromReader((*query.Reader).Versions, model.CPU, model.OffCPU)},
	"compare":   {queue: forStacks, answer: answerCompare},
	"threads":   {queue: forStacks, answer: answerThreads},
	"request":   {queue: forStacks, answer: answerRequest},
	"trace":     {queue: forStacks, answer: answerTrace},
}

// fromReader answers a question about a range of one service. It lists the given types of profile, or else the query's
// and off_cpu, which confirms a burst.
func fromReader[Answer any](read func(*query.Reader, context.Context, query.Query) (Answer, error), types ...model.ProfileType) answerer {
	return func(ctx context.Context, v *Viewer, values url.Values) ([]byte, error) {
		service, q, err := parseQuery(values)
		if err != nil {
			return nil, err
		}
		listed := types
		if len(listed) == 0 {
			listed = []model.ProfileType{q.Type, model.OffCPU}
		}
		reader, err := query.Open(v.catalog, service, v.detail, q.Range, listed...)
		if err != nil {
			return nil, err
		}
		return encode(read(reader, ctx, q))
	}
}

func glance(r *query.Reader, ctx context.Context, q query.Query) (query.Glance, error) { //nolint:revive // The order is that of a method expression.
	return r.Glance(ctx, q.Range)
}

func heat(r *query.Reader, ctx context.Context, q query.Query) (query.Heat, error) { //nolint:revive // As for glance.
	return bursts.Heat(ctx, r, q)
}

func answerServices(_ context.Context, v *Viewer, _ url.Values) ([]byte, error) {
	return encode(v.services())
}

func answerTrace(ctx context.Context, v *Viewer, values url.Values) ([]byte, error) {
	s, err := parseSelection(url.Values{"trace_id": values["trace_id"]})
	if err != nil {
		return nil, err
	}
	return encode(activity.Find(ctx, v.catalog, s.TraceID))
}
