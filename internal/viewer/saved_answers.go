package viewer

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/query"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

// The limits of the requests in a saved page; docs/viewer.md lists them.
const (
	maxSavedRequests = 100
	// maxUnlisted is how many of them are chosen by their samples, which needs no stored spans.
	maxUnlisted  = 10
	requestsTime = 10 * time.Second
)

// savedQuestion says which answers to a question a saved page holds: those for its range and for the dragged one, with
// and without the filters of its address.
type savedQuestion struct {
	name    string
	filters []string
	// whole means that the answer for the page's range serves every range in it. A chart's then has the finest cells.
	whole, chart bool
}

var savedQuestions = []savedQuestion{
	{name: "spent", whole: true, chart: true},
	{name: "events", whole: true, chart: true},
	{name: "findings", whole: true},
	{name: "versions"},
	{name: "endpoints"},
	{name: "slowest"},
	{name: "compare", filters: []string{"base_from", "base_to", "base_version", "version"}},
	{name: "threads", filters: []string{"thread", "endpoint", "version"}},
}

// savedAnswer is what the server answered, or its refusal. The page takes it only for exactly these filters.
type savedAnswer struct {
	Question string `json:"question"`
	// Range is left out if the answer serves any.
	Range   *index.Range      `json:"range,omitempty"`
	Filters map[string]string `json:"filters"`
	Answer  json.RawMessage   `json:"answer,omitempty"`
	Refusal string            `json:"refusal,omitempty"`
}

func (s *saver) addAnswers(ctx context.Context) error {
	for _, question := range savedQuestions {
		ranges := []index.Range{s.service.Range}
		if selected, found := s.dragged("select_"); found && !question.whole {
			ranges = append(ranges, selected)
		}
		for _, within := range ranges {
			s.addAnswer(ctx, question, within, map[string]string{})
			if filters := s.filters(question); len(filters) > 0 {
				s.addAnswer(ctx, question, within, filters)
			}
		}
	}
	s.addRequests(ctx)
	return ctx.Err()
}

// filters returns those of the address that a question takes.
func (s *saver) filters(question savedQuestion) map[string]string {
	filters := map[string]string{}
	for _, key := range question.filters {
		if value := s.state.Get(key); value != "" {
			filters[key] = value
		}
	}
	return filters
}

func (s *saver) addAnswer(ctx context.Context, question savedQuestion, within index.Range, filters map[string]string) {
	values := selection{Service: s.service.Name, Range: timeRangeOf(within), JVM: s.jvm}.values()
	values.Set("mark", s.state.Get("mark"))
	for key, value := range filters {
		values.Set(key, value)
	}
	asked, answer := s.viewer, savedAnswer{Question: question.name, Filters: filters}
	if question.chart {
		asked = &Viewer{catalog: s.viewer.catalog, detail: query.Saved}
	}
	if !question.whole {
		answer.Range = &within
	}
	var err error
	answer.Answer, err = questions[question.name].answer(ctx, asked, values)
	if err != nil {
		answer.Refusal = err.Error()
	}
	s.Answers = append(s.Answers, answer)
}

// addRequests adds the request that is open, then those that the table of endpoints lists, and then those with the most time.
func (s *saver) addRequests(ctx context.Context) {
	times, extents := s.traces()
	ids := slices.SortedFunc(maps.Keys(times), func(a, b string) int { return cmp.Or(cmp.Compare(times[b], times[a]), cmp.Compare(a, b)) })
	open, _ := parseTraceID(s.state.Get("trace_id"))
	added, began := map[string]bool{"": true}, time.Now()
	for _, id := range slices.Concat([]string{open}, s.listedTraces(), ids[:min(len(ids), maxUnlisted)]) {
		if len(added) > maxSavedRequests || time.Since(began) > requestsTime {
			return
		}
		if !added[id] {
			added[id] = true
			s.addAnswer(ctx, savedQuestion{name: "request", whole: true}, cmp.Or(extents[id], s.service.Range), map[string]string{"trace_id": id})
		}
	}
}

// traces returns how much time each trace has in the page's samples, and when.
func (s *saver) traces() (times map[string]float64, extents map[string]index.Range) {
	times, extents = map[string]float64{}, map[string]index.Range{}
	whole := s.Parts[len(s.Parts)-1]
	for _, state := range slices.Concat(whole.Stacks[model.CPU], whole.Stacks[model.OffCPU]) {
		for _, entry := range state.Entries {
			if id := state.Labels[entry.Label].TraceID; id != "" && entry.When != nil {
				times[id], extents[id] = times[id]+entry.Value, extents[id].Union(*entry.When)
			}
		}
	}
	return times, extents
}

// listedTraces returns those of the slowest requests that the page holds.
func (s *saver) listedTraces() (ids []string) {
	for _, answer := range s.Answers {
		var slowest query.Slowest
		if answer.Question == "slowest" && json.Unmarshal(answer.Answer, &slowest) == nil {
			for _, request := range slowest.Requests {
				ids = append(ids, request.TraceID)
			}
		}
	}
	return ids
}
