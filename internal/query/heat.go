package query

import (
	"context"
	"errors"
	"slices"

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
	Untimed bool          `json:"untimed"`
	Bursts  []index.Burst `json:"bursts"`
	Damage  Damage        `json:"damage"`
}

// Heat returns a range's heat map. Of q's filters it applies only the JVM.
func (r *Reader) Heat(ctx context.Context, q Query) (Heat, error) {
	heat, err := r.heat(ctx, q, stepFor(q.Range, r.detail.cells))
	if errors.Is(err, errTooManyFiles) && heat.Step < store.FinestStep {
		return r.heat(ctx, q, store.FinestStep)
	}
	return heat, err
}

func (r *Reader) heat(ctx context.Context, q Query, step index.Millis) (Heat, error) {
	heat := Heat{Chart: Chart{Grid: index.NewGrid(q.Range, step)}, Bursts: []index.Burst{}}
	err := r.indexes(ctx, q, heat.Step, &heat.Damage, func(x index.Index) {
		heat.Unit, heat.Untimed = x.Unit, heat.Untimed || x.Untimed
		heat.addAll(x.Observed, q)
		x.Amounts(func(jvm model.JVMID, when index.Range, amount float64) {
			if q.JVM.Matches(jvm) {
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
	heat.Round()
	return heat, err
}

// indexes visits the file indexes that cover a range and are fine enough for cells of the given step.
func (r *Reader) indexes(ctx context.Context, q Query, step index.Millis, damage *Damage, visit func(index.Index)) error {
	files, err := r.files(q, func(x index.Index) bool { return x.Step == 0 || step%x.Step == 0 })
	for _, f := range files {
		if err := ctx.Err(); err != nil {
			return err
		}
		x, err := r.catalog.Index(f)
		damage.note(err)
		if err == nil {
			x.Observed = r.observations(f, x)
			damage.Files += x.Damaged
			visit(x)
		}
	}
	return err
}
