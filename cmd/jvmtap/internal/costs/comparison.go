package costs

import (
	"fmt"
	"io"
	"slices"

	"github.com/jvmtap/jvmtap/internal/query"
)

// WriteComparison names the endpoints whose cost has changed, and then writes a table of up to limit endpoints.
func WriteComparison(w io.Writer, service string, before, after query.Query, answer query.Comparison, limit int) error {
	p := page{w: w}
	if before.Range == after.Range {
		p.line("%s %s against %s, %s", service, after.Version, before.Version, Period(after.Range))
	} else {
		p.line("%s, %s, against %s", service, sideName(after), sideName(before))
	}
	p.line("")
	switch {
	case !slices.ContainsFunc(answer.Changes, func(c query.Change) bool { return c.Judged }):
		p.line("No endpoint has enough counted requests on both sides, so more traffic cannot be told from slower code.")
	case len(answer.Changes[0].Changed) == 0:
		p.line("No endpoint's CPU time, allocation or I/O for each request has changed beyond the error of sampling.")
	}
	rows := [][]string{{"TRAFFIC", "CPU/REQ", "ALLOC/REQ", "IO/REQ", "WAIT/REQ", "P50", "COST", "ENDPOINT"}}
	for _, c := range answer.Changes {
		for _, measure := range c.Changed {
			p.line("%s: %s for each request went from %s to %s%s", c.Name, measureNames[measure],
				amount(measure, *c.Before.Costs[measure].PerRequest), amount(measure, *c.After.Costs[measure].PerRequest), inWords(c, measure))
		}
		if c.WaitsLonger && len(c.Changed) == 0 {
			p.line("%s: waiting for each request went from %s to %s%s, mostly under %s. A slower peer or more load can do that.", c.Name,
				duration(*c.Before.Costs[query.Waiting].PerRequest), duration(*c.After.Costs[query.Waiting].PerRequest), inWords(c, query.Waiting), mainCause(*c.After))
		}
		row := []string{unknown}
		if c.Traffic != nil {
			row[0] = times(*c.Traffic)
		}
		for _, measure := range query.Measures {
			row = append(row, ratioCell(c, measure))
		}
		rows = append(rows, append(row, latencyCell(c), verdict(c), c.Name))
	}
	p.table(rows, limit)
	p.line("Ratios are estimates, and ~ marks one from few samples. Waiting is no change of cost, since load alone can raise it.")
	p.notes(answer.Notes)
	return p.err
}

func sideName(q query.Query) string {
	if q.Version == "" {
		return Period(q.Range)
	}
	return q.Version + " " + Period(q.Range)
}

func times(ratio float64) string { return fmt.Sprintf("%.2fx", ratio) }

func inWords(c query.Change, measure query.Measure) string {
	if ratio, known := c.Ratios[measure]; known {
		return " (" + times(ratio) + ")"
	}
	return ""
}

func ratioCell(c query.Change, measure query.Measure) string {
	ratio, known := c.Ratios[measure]
	if !known {
		return unknown
	}
	for _, cost := range []query.Cost{c.Before.Costs[measure], c.After.Costs[measure]} {
		if cost.Error >= roughShare**cost.PerRequest {
			return "~" + times(ratio)
		}
	}
	return times(ratio)
}

func latencyCell(c query.Change) string {
	if c.Traffic == nil || c.Before.Requests.P50 == 0 {
		return unknown
	}
	return times(float64(c.After.Requests.P50) / float64(c.Before.Requests.P50))
}

func verdict(c query.Change) string {
	switch {
	case len(c.Changed) > 0:
		return "changed"
	case c.WaitsLonger:
		return "waits longer"
	case c.Judged:
		return "no change seen"
	case c.Before == nil:
		return "new"
	case c.After == nil:
		return "gone"
	}
	return "unknown"
}
