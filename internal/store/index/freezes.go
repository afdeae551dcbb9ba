package index

import (
	"cmp"
	"slices"

	"github.com/jvmtap/jvmtap/internal/model"
)

const (
	maxFreezes = 100
	// freezeGap joins the parts of a freeze that an interval's end has cut. They are timed by separate readings.
	freezeGap Millis = 100
)

// Freeze is a time in which a JVM's threads were held by SIGSTOP, a debugger or a frozen cgroup.
type Freeze struct {
	model.JVMID
	Range
}

func findFreezes(x *Index) []Freeze {
	var waits []Freeze
	for i := range x.Ticks.Causes {
		if x.Ticks.cause(i) == model.CauseStopped {
			when, _ := x.Tick(i)
			waits = append(waits, Freeze{x.Ticks.JVMID, when})
		}
	}
	return JoinFreezes(waits)
}

// JoinFreezes joins those of one JVM that overlap or nearly touch, and keeps the longest. It reuses the memory of its argument.
func JoinFreezes(parts []Freeze) []Freeze {
	slices.SortFunc(parts, func(a, b Freeze) int {
		return cmp.Or(model.CompareJVMIDs(a.JVMID, b.JVMID), cmp.Compare(a.From, b.From))
	})
	joined := parts[:0]
	for _, part := range parts {
		if last := len(joined) - 1; last >= 0 && joined[last].JVMID == part.JVMID && part.From <= joined[last].To+freezeGap {
			joined[last].Range = joined[last].Union(part.Range)
		} else {
			joined = append(joined, part)
		}
	}
	slices.SortStableFunc(joined, func(a, b Freeze) int { return cmp.Compare(b.Length(), a.Length()) })
	return joined[:min(len(joined), maxFreezes)]
}
