package incident

import (
	"context"
	"maps"
	"slices"

	"github.com/jvmtap/jvmtap/internal/pprof/convert"
	"github.com/jvmtap/jvmtap/internal/pprof/index"
	"github.com/jvmtap/jvmtap/internal/pprof/reduce"
)

const (
	glanceCells = 90
	maxGlanced  = 50
	// glanceStep is the finest step. Below it, a chart would show only which moments had a sample.
	glanceStep  index.Millis = 1000
	pausedChart              = "paused"
)

// GlanceTypes are the profiles that have a chart.
var GlanceTypes = []string{"cpu", "lock", "alloc"}

// Glance is a service's small charts.
type Glance struct {
	All Charts `json:"all"`
	// JVMs has those that were seen last, and Omitted counts the others, which are in All.
	JVMs    []Charts `json:"jvms"`
	Omitted int      `json:"omitted"`
	Damage  Damage   `json:"damage"`
}

// Charts has cpu, paused, lock and alloc, where there is any.
type Charts struct {
	PID    int64                 `json:"pid"`
	Charts map[string]index.Grid `json:"charts"`
	// Alarms are the kinds of event that mean harm.
	Alarms []convert.EventKind `json:"alarms"`
	// Observed is the part of the range that has any data, and Exited the time of an exit in it, or 0.
	Observed index.Range  `json:"observed"`
	Exited   index.Millis `json:"exited"`
}

func newCharts(pid int64) *Charts {
	return &Charts{PID: pid, Charts: map[string]index.Grid{}, Alarms: []convert.EventKind{}}
}

// Glance draws a range.
func (r *Reader) Glance(ctx context.Context, within index.Range) (Glance, error) {
	g, step := Glance{All: *newCharts(0), JVMs: []Charts{}}, max(stepFor(within, glanceCells), glanceStep)
	jvms, omitted := map[int64]*Charts{}, map[int64]bool{}
	newest := reduce.Heaviest(r.listing.Seen, maxGlanced)
	rows := func(pid int64) []*Charts {
		if _, seen := r.listing.Seen[pid]; jvms[pid] == nil && !slices.Contains(newest, pid) && (seen || len(jvms) >= maxGlanced) {
			omitted[pid] = true
			return []*Charts{&g.All}
		}
		if jvms[pid] == nil {
			jvms[pid] = newCharts(pid)
		}
		return []*Charts{&g.All, jvms[pid]}
	}
	// owners notes that a JVM was observed at a time, and returns the rows that it counts in.
	owners := func(pid int64, when index.Range) []*Charts {
		list := rows(pid)
		for _, row := range list {
			row.Observed = row.Observed.Union(when.Within(within))
		}
		return list
	}
	add := func(chart string, pid int64, when index.Range, amount float64) {
		if when.Overlap(within) == 0 {
			return
		}
		for _, owner := range owners(pid, when) {
			if owner.Charts[chart].Cells == nil {
				owner.Charts[chart] = index.NewGrid(within, step)
			}
			addWithin(owner.Charts[chart], within, when, amount)
		}
	}
	for _, chart := range GlanceTypes {
		err := r.indexes(ctx, Query{Type: chart, Range: within}, step, &g.Damage, func(x index.Index) {
			x.Amounts(func(pid int64, when index.Range, amount float64) { add(chart, pid, when, amount) })
			if len(x.Ticks.Samples) > 0 && x.Overlap(within) > 0 {
				owners(x.Ticks.PID, x.Range)
			}
		})
		if err != nil {
			return g, err
		}
	}
	err := r.journal(ctx, Query{Range: within}, &g.Damage, func(e convert.Event, when index.Range) {
		switch e.Kind {
		case convert.Pause, convert.ShortPauses:
			add(pausedChart, e.PID, when, float64(e.Value))
		case convert.Deadlock, convert.OutOfMemory, convert.OOMKill:
			for _, owner := range owners(e.PID, when) {
				if !slices.Contains(owner.Alarms, e.Kind) {
					owner.Alarms = append(owner.Alarms, e.Kind)
				}
			}
		case convert.Exit:
			for _, owner := range owners(e.PID, when) {
				owner.Exited = max(owner.Exited, when.From)
			}
		case convert.HeapUsed:
			owners(e.PID, when) // An idle JVM has a row too.
		}
	})
	for _, pid := range slices.Sorted(maps.Keys(jvms)) {
		g.JVMs = append(g.JVMs, *jvms[pid])
	}
	g.Omitted = len(omitted)
	return g, err
}
