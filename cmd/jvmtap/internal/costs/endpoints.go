package costs

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/query"
)

// roughShare is the relative standard error from which a cost is marked.
const roughShare = 0.2

// WriteEndpoints writes a table of up to limit endpoints.
func WriteEndpoints(w io.Writer, service string, answer query.Endpoints, limit int) error {
	versioned := slices.ContainsFunc(answer.Rows, func(e query.Endpoint) bool { return e.Version != "" })
	counted := slices.ContainsFunc(answer.Rows, func(e query.Endpoint) bool { return e.Requests != nil })
	rows := [][]string{{"CPU", "ALLOC", "WAITING", "MOSTLY"}}
	if counted {
		rows[0] = append(rows[0], "REQUESTS", "FAILED", "P50", "P99", "CPU/REQ", "ALLOC/REQ", "WAIT/REQ")
	}
	if versioned {
		rows[0] = append(rows[0], "VERSION")
	}
	rows[0] = append(rows[0], "ENDPOINT")
	for _, e := range answer.Rows {
		row := []string{total(e, query.CPUTime), total(e, query.Allocated), total(e, query.Waiting), mainCause(e)}
		if counted {
			row = append(append(row, requestCells(e.Requests)...), perRequest(e, query.CPUTime), perRequest(e, query.Allocated), perRequest(e, query.Waiting))
		}
		if versioned {
			row = append(row, cmp.Or(e.Version, unknown))
		}
		rows = append(rows, append(row, e.Name))
	}
	p := page{w: w}
	p.line("%s, %s", service, Period(answer.Range))
	p.table(rows, limit)
	p.line("Costs are estimates from samples, and add up all the threads of a request.")
	if counted {
		p.line("~ marks a count that is scaled up, or a cost for each request from few samples.")
	}
	p.notes(answer.Notes)
	return p.err
}

func total(e query.Endpoint, measure query.Measure) string {
	cost, observed := e.Costs[measure]
	if !observed {
		return unknown
	}
	return amount(measure, cost.Total)
}

func perRequest(e query.Endpoint, measure query.Measure) string {
	cost := e.Costs[measure]
	switch {
	case cost.PerRequest == nil:
		return unknown
	case cost.Error >= roughShare**cost.PerRequest:
		return "~" + amount(measure, *cost.PerRequest)
	}
	return amount(measure, *cost.PerRequest)
}

func requestCells(r *query.Requests) []string {
	if r == nil {
		return []string{unknown, unknown, unknown, unknown}
	}
	count := fmt.Sprintf("%.0f", r.Count)
	if r.Estimated {
		count = "~" + count
	}
	return []string{count, fmt.Sprintf("%.1f%%", 100*r.Failed/r.Count), duration(r.P50), duration(r.P99)}
}

// mainCause returns the cause with the largest share of an endpoint's waiting.
func mainCause(e query.Endpoint) string {
	waited := e.Costs[query.Waiting].Total
	if waited <= 0 {
		return unknown
	}
	cause := slices.MaxFunc(slices.Sorted(maps.Keys(e.WaitingByCause)), func(a, b model.WaitCause) int {
		return cmp.Compare(e.WaitingByCause[a], e.WaitingByCause[b])
	})
	return fmt.Sprintf("%s %.0f%%", cause, 100*e.WaitingByCause[cause]/waited)
}
