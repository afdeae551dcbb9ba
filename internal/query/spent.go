package query

import (
	"cmp"
	"context"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

// SpentTypes are the profiles that Spent reads.
var SpentTypes = []model.ProfileType{model.CPU, model.OffCPU}

// Spent says where the threads' time went, in nanoseconds. Idle waits are left out.
type Spent struct {
	CPU Chart `json:"cpu"`
	// Waiting says when waits were observed, which may differ from when the CPU was.
	Waiting Coverage `json:"waiting"`
	// Causes has those that occurred, each with the cells of CPU.
	Causes map[model.WaitCause]index.Grid `json:"causes"`
	Damage Damage                         `json:"damage"`
}

// Spent reads only the files' indexes. Of q's filters it applies only the JVM.
func (r *Reader) Spent(ctx context.Context, q Query) (Spent, error) {
	step := stepFor(q.Range, r.detail.points)
	spent := Spent{CPU: Chart{Grid: index.NewGrid(q.Range, step)}, Causes: map[model.WaitCause]index.Grid{}, Damage: r.listing.Damage(q.Range)}
	err := r.indexes(ctx, Query{Type: model.CPU, Range: q.Range, JVM: q.JVM}, step, &spent.Damage, func(x index.Index) {
		observeAll(&spent.CPU.Coverage, x.Observed, q)
		x.Amounts(func(jvm model.JVMID, when index.Range, amount float64) {
			if q.JVM.Matches(jvm) {
				addWithin(spent.CPU.Grid, q.Range, when, amount)
			}
		})
	})
	if err != nil {
		return Spent{}, err
	}
	err = r.indexes(ctx, Query{Type: model.OffCPU, Range: q.Range, JVM: q.JVM}, step, &spent.Damage, func(x index.Index) {
		observeAll(&spent.Waiting, x.Observed, q)
		// The amounts of one cause come together.
		var grid index.Grid
		var causeOfGrid model.WaitCause
		x.AmountsByCause(func(jvm model.JVMID, cause model.WaitCause, when index.Range, amount float64) {
			if !q.JVM.Matches(jvm) || when.Overlap(q.Range) == 0 {
				return
			}
			if grid.Cells == nil || cause != causeOfGrid {
				grid, causeOfGrid = spent.gridOf(cmp.Or(cause, model.CauseOther), q.Range), cause
			}
			addWithin(grid, q.Range, when, amount)
		})
	})
	spent.CPU.Round()
	for _, grid := range spent.Causes {
		grid.Round()
	}
	return spent, err
}

func (s *Spent) gridOf(cause model.WaitCause, within index.Range) index.Grid {
	grid, known := s.Causes[cause]
	if !known {
		grid = index.NewGrid(within, s.CPU.Step)
		s.Causes[cause] = grid
	}
	return grid
}
