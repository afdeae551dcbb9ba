package incident

import (
	"context"
	"maps"
	"slices"

	"github.com/jvmtap/jvmtap/internal/pprof/convert"
	"github.com/jvmtap/jvmtap/internal/pprof/index"
)

const (
	glanceCells = 90
	maxGlanced  = 50
	// glanceStep is the finest step. Below it, a chart would show only which moments had a sample.
	glanceStep  index.Millis = 1000
	pausedChart              = "paused"
)

// Glance is a service's small charts.
type Glance struct {
	All Charts `json:"all"`
	// JVMs has the first few by pid, and Omitted counts the others, which are in All.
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
}

func newCharts(pid int64) *Charts {
	return &Charts{pid, map[string]index.Grid{}, []convert.EventKind{}}
}

// Glance draws a range.
func (r *Reader) Glance(ctx context.Context, within index.Range) (Glance, error) {
	g, step := Glance{All: *newCharts(0), JVMs: []Charts{}}, max(stepFor(within, glanceCells), glanceStep)
	jvms, omitted := map[int64]*Charts{}, map[int64]bool{}
	owners := func(pid int64) []*Charts {
		if jvms[pid] == nil && len(jvms) == maxGlanced {
			omitted[pid] = true
			return []*Charts{&g.All}
		}
		if jvms[pid] == nil {
			jvms[pid] = newCharts(pid)
		}
		return []*Charts{&g.All, jvms[pid]}
	}
	add := func(chart string, pid int64, when index.Range, amount float64) {
		if when.Overlap(within) == 0 {
			return
		}
		for _, owner := range owners(pid) {
			if owner.Charts[chart].Cells == nil {
				owner.Charts[chart] = index.NewGrid(within, step)
			}
			addWithin(owner.Charts[chart], within, when, amount)
		}
	}
	for _, chart := range []string{"cpu", "lock", "alloc"} {
		err := r.indexes(ctx, Query{Type: chart, Range: within}, step, &g.Damage, func(x index.Index) {
			x.Amounts(func(pid int64, when index.Range, amount float64) { add(chart, pid, when, amount) })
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
			for _, owner := range owners(e.PID) {
				if !slices.Contains(owner.Alarms, e.Kind) {
					owner.Alarms = append(owner.Alarms, e.Kind)
				}
			}
		default:
			owners(e.PID) // An idle JVM has a row too.
		}
	})
	for _, pid := range slices.Sorted(maps.Keys(jvms)) {
		g.JVMs = append(g.JVMs, *jvms[pid])
	}
	g.Omitted = len(omitted)
	return g, err
}
