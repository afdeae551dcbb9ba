package query

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/jvmtap/jvmtap/internal/format/pprof"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

const maxBursts = 100

// steps are the sizes of a cell. From 200 ms on, each is a multiple of some roll-up's.
var steps = []index.Millis{20, 40, 100, 200, 400, 1000, 2000, 4000, 10_000, 20_000, 60_000, 120_000, 600_000, 3_600_000}

// stepFor returns the finest step that cuts a range into at most the given number of cells.
func stepFor(r index.Range, cells index.Millis) index.Millis {
	if i := slices.IndexFunc(steps, func(step index.Millis) bool { return step*cells >= r.Length() }); i >= 0 {
		return steps[i]
	}
	coarsest := steps[len(steps)-1]
	return (r.Length()/cells + coarsest).Floor(coarsest)
}

// addWithin adds the part of an amount that lies in a range. A grid's first and last cells may reach beyond that.
func addWithin(g index.Grid, within, when index.Range, amount float64) {
	if part := when.Within(within); part.Length() > 0 {
		g.Add(part, amount*float64(part.Length())/float64(when.Length()))
	}
}

// Heat is a profile's amounts over time.
type Heat struct {
	Chart
	Unit string `json:"unit"`
	// Untimed means that some amounts are spread evenly over their intervals.
	Untimed bool `json:"untimed"`
	// Resolution is the time over which amounts are spread, or 0 if samples have their own times. Period is then what one
	// sample stands for, if that is the same for all.
	Resolution index.Millis  `json:"resolution"`
	Period     int64         `json:"period"`
	Bursts     []index.Burst `json:"bursts"`
	Damage     Damage        `json:"damage"`
}

// Heat returns a range's heat map, whose total is that of Stacks.
func (r *Reader) Heat(ctx context.Context, q Query) (Heat, error) {
	heat, err := r.heat(ctx, q, stepFor(q.Range, r.detail.cells))
	if errors.Is(err, errTooManyFiles) && heat.Step < store.FinestStep {
		heat, err = r.heat(ctx, q, store.FinestStep)
	}
	if err == nil && !q.isIndexed() {
		err = r.heatFromStacks(ctx, q, &heat)
	}
	heat.Round()
	return heat, err
}

// isIndexed reports whether the files' indexes have all that the filters need.
func (q Query) isIndexed() bool {
	byCause := q.Cause == "" || q.Type == model.OffCPU && q.Cause != AllCauses && q.Cause != model.CauseIdle
	return byCause && !q.Count && cmp.Or(q.Thread, q.State, q.TraceID, q.Endpoint, q.Version, q.Search) == ""
}

func (r *Reader) heat(ctx context.Context, q Query, step index.Millis) (Heat, error) {
	heat, timed := Heat{Chart: Chart{Grid: index.NewGrid(q.Range, step)}, Bursts: []index.Burst{}, Damage: r.listing.Damage(q.Range)}, false
	err := r.indexes(ctx, q, heat.Step, &heat.Damage, func(x index.Index) {
		heat.Unit, heat.Period, timed = x.Unit, max(heat.Period, x.Ticks.Weight), timed || x.Timed()
		if x.Untimed {
			heat.Untimed, heat.Resolution = true, max(heat.Resolution, x.LongestInterval())
		}
		observeAll(&heat.Coverage, x.Observed, q)
		x.AmountsByCause(func(jvm model.JVMID, cause model.WaitCause, when index.Range, amount float64) {
			if q.JVM.Matches(jvm) && (q.Cause == "" || q.Cause == cause) {
				addWithin(heat.Grid, q.Range, when, amount)
			}
		})
		for _, burst := range x.Bursts {
			if q.JVM.Matches(burst.JVMID) && burst.Overlap(q.Range) > 0 {
				heat.Bursts = append(heat.Bursts, burst)
			}
		}
		heat.Bursts = index.Longest(heat.Bursts, maxBursts)
	})
	if timed {
		heat.Resolution = 0
	}
	return heat, err
}

// heatFromStacks replaces a heat map's amounts by those that pass the filters. A roll-up's samples have no times, so
// each is spread over the time in which the roll-up observed its JVM.
func (r *Reader) heatFromStacks(ctx context.Context, q Query, heat *Heat) error {
	type part struct {
		jvm      string
		interval index.Range
	}
	untimed := map[part]float64{}
	clear(heat.Cells)
	q.overTime = true
	summary, err := r.scan(ctx, q, func(_ *pprof.Flat, matches []match) error {
		for _, m := range matches {
			for _, t := range m.times {
				heat.Add(t.when, t.amount)
			}
			if m.times == nil {
				untimed[part{m.label.JVM, m.interval}] += m.value
			}
		}
		return nil
	})
	for p, amount := range untimed {
		observed := summary.JVMs[p.jvm]
		if observed.Overlap(p.interval) == 0 {
			observed = index.Ranges{p.interval}
		}
		for _, when := range observed {
			if when.Overlap(p.interval) > 0 {
				heat.Add(when.Within(p.interval), amount*float64(when.Overlap(p.interval))/float64(observed.Overlap(p.interval)))
			}
		}
		heat.Resolution = max(heat.Resolution, p.interval.Length())
	}
	heat.Coverage, heat.Unit, heat.Damage = summary.Coverage, summary.Unit, summary.Damage
	if q.Count && summary.Countable {
		heat.Period = 0
	}
	return err
}

// indexes visits the file indexes that cover a range and are fine enough for cells of the given step.
func (r *Reader) indexes(ctx context.Context, q Query, step index.Millis, damage *Damage, visit func(index.Index)) error {
	files, err := r.files(q, func(x index.Index) bool { return x.Step == 0 || step%x.Step == 0 })
	for _, f := range files {
		if err := ctx.Err(); err != nil {
			return err
		}
		x, err := r.catalog.Index(f)
		damage.Note(err)
		if err == nil {
			x.Observed = r.observations(f, x)
			if f.IsRollup() {
				x.Interval = cmp.Or(x.Interval, usualInterval) // Format 2 does not record it.
			}
			damage.Files += x.Damaged
			visit(x)
		}
	}
	return err
}
