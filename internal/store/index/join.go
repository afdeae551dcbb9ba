package index

import (
	"cmp"
	"maps"
	"slices"

	"github.com/jvmtap/jvmtap/internal/model"
)

const (
	// untimedStep is fine enough for profiles that have only their intervals.
	untimedStep Millis = 2000
	// maxCells bounds a roll-up's index, whatever the number and length of its parts.
	maxCells = 1 << 18
)

// source is what a Series is of.
type source struct {
	jvm   model.JVMID
	cause model.WaitCause
}

func compareSources(a, b source) int {
	return cmp.Or(model.CompareJVMIDs(a.jvm, b.jvm), cmp.Compare(a.cause, b.cause))
}

// Join makes the index of a roll-up from those of its parts, with cells of the given step if there is room.
func Join(parts []Index, step Millis) Index {
	var x Index
	timed, lives := false, map[source]Range{}
	for _, part := range parts {
		x.Range, x.Unit, x.Bursts = x.Union(part.Range), part.Unit, append(x.Bursts, part.Bursts...)
		x.Untimed, x.Thinned, x.Damaged = x.Untimed || part.Untimed, x.Thinned || part.Thinned, x.Damaged+part.Damaged
		x.Freezes, x.Interval = append(x.Freezes, part.Freezes...), max(x.Interval, part.LongestInterval())
		timed, step = timed || part.Timed(), max(step, part.Step)
		part.AmountsByCause(func(jvm model.JVMID, cause model.WaitCause, when Range, _ float64) {
			of := source{jvm, cause}
			lives[of] = lives[of].Union(when.Within(part.Range))
		})
	}
	x.To, x.Bursts = min(x.To, x.From+longest), Longest(x.Bursts, maxJoinedBursts)
	x.Observed, x.Freezes = joinObservations(parts), JoinFreezes(x.Freezes)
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
	grids := map[source]Grid{}
	for of, life := range lives {
		grids[of] = NewGrid(life, step)
	}
	for _, part := range parts {
		part.AmountsByCause(func(jvm model.JVMID, cause model.WaitCause, when Range, amount float64) {
			grids[source{jvm, cause}].Add(when.Within(part.Range), amount)
		})
	}
	for _, of := range slices.SortedFunc(maps.Keys(grids), compareSources) {
		x.Series = append(x.Series, Series{of.jvm, of.cause, grids[of].Round()})
	}
	return x
}

// joinObservations joins each JVM's times that touch, and keeps the estimated ones apart from the exact ones.
func joinObservations(parts []Index) (joined []Observation) {
	var kinds []Observation
	times := map[Observation]Ranges{}
	for _, part := range parts {
		for _, o := range part.Observed {
			kind := Observation{JVMID: o.JVMID, Estimated: o.Estimated, Version: o.Version}
			if _, known := times[kind]; !known {
				kinds = append(kinds, kind)
			}
			times[kind] = times[kind].Add(o.Range)
		}
	}
	for _, kind := range kinds {
		for _, r := range times[kind] {
			joined = append(joined, Observation{kind.JVMID, r, kind.Estimated, kind.Version})
		}
	}
	return joined
}
