package viewer

import (
	"cmp"
	"math"
	"slices"

	"github.com/google/pprof/profile"
)

// pageSampleCost is what a sample adds to a page besides its frames, in frames.
const pageSampleCost = 8

// thin cuts a profile down to about budget frames, and reports whether it had to. pprof needs some
// 300 bytes a frame to draw a page. Stacks above a threshold stay exact. Of the lighter ones, one
// is kept for each threshold's worth of value and stands for it all, as at a lower sampling rate.
func thin(p *profile.Profile, budget int) bool {
	column := mainColumn(p)
	weight := func(s *profile.Sample) float64 { return math.Abs(float64(s.Value[column])) }
	costs, whole := make([]int, len(p.Sample)), 0
	for i, s := range p.Sample {
		costs[i] = pageSampleCost + depth(s)
		whole += costs[i]
	}
	if whole <= budget {
		return false
	}
	threshold := 1.0
	for ; ; threshold *= 1.25 {
		expected := 0.0
		for i, s := range p.Sample {
			expected += float64(costs[i]) * min(1, weight(s)/threshold)
		}
		if expected <= float64(budget) {
			break
		}
	}

	// With like stacks side by side, the errors within a box of the flame graph cancel.
	slices.SortFunc(p.Sample, func(a, b *profile.Sample) int {
		return cmp.Or(cmp.Compare(len(a.Label[baseLabel]), len(b.Label[baseLabel])), compareFromRoot(a.Location, b.Location))
	})
	owed := threshold / 2
	p.Sample = slices.DeleteFunc(p.Sample, func(s *profile.Sample) bool {
		w := weight(s)
		if w >= threshold {
			return false
		}
		if owed += w; owed < threshold {
			return true
		}
		owed -= threshold
		for i, value := range s.Value {
			s.Value[i] = int64(math.Round(float64(value) * threshold / w))
		}
		return false
	})
	return true
}

func compareFromRoot(a, b []*profile.Location) int {
	for i := 1; i <= min(len(a), len(b)); i++ {
		if order := cmp.Compare(a[len(a)-i].ID, b[len(b)-i].ID); order != 0 {
			return order
		}
	}
	return cmp.Compare(len(a), len(b))
}

// depth counts a sample's frames, the inlined ones too.
func depth(s *profile.Sample) (frames int) {
	for _, location := range s.Location {
		frames += max(1, len(location.Line))
	}
	return frames
}
