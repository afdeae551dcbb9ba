package index

import (
	"maps"
	"slices"
)

const (
	// untimedStep is fine enough for profiles that have only their intervals.
	untimedStep Millis = 2000
	// maxCells bounds a roll-up's index, whatever the number and length of its parts.
	maxCells = 1 << 18
)

// Join makes the index of a roll-up from those of its parts, with cells of the given step if there is room.
func Join(parts []Index, step Millis) Index {
	var x Index
	timed, lives := false, map[int64]Range{}
	for _, part := range parts {
		x.Range, x.Unit, x.Bursts = x.Union(part.Range), part.Unit, append(x.Bursts, part.Bursts...)
		x.Untimed, x.Thinned, x.Damaged = x.Untimed || part.Untimed, x.Thinned || part.Thinned, x.Damaged+part.Damaged
		timed, step = timed || part.Timed(), max(step, part.Step)
		part.Amounts(func(pid int64, when Range, _ float64) {
			lives[pid] = lives[pid].Union(when.Within(part.Range))
		})
	}
	x.To, x.Bursts = min(x.To, x.From+longest), Longest(x.Bursts, maxJoinedBursts)
	if !timed {
		step = max(step, untimedStep)
	}
	var lived Millis
	for _, life := range lives {
		lived += life.Length()
	}
	for lived/step > maxCells {
		step *= 2
	}
	if timed {
		x.Step = step
	}
	grids := map[int64]Grid{}
	for pid, life := range lives {
		grids[pid] = NewGrid(life, step)
	}
	for _, part := range parts {
		part.Amounts(func(pid int64, when Range, amount float64) {
			grids[pid].Add(when.Within(part.Range), amount)
		})
	}
	for _, pid := range slices.Sorted(maps.Keys(grids)) {
		x.Series = append(x.Series, Series{pid, grids[pid].Round()})
	}
	return x
}
