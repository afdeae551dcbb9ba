package pprof

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/google/pprof/profile"
)

// SampleCost is a sample's fixed cost when a profile is thinned, expressed in frames.
const SampleCost = 8

// Thinner cuts a list of weighted stacks down to a budget, as a lower sampling rate would. Items above a threshold
// stay exact. Each run of lighter ones is replaced by one of them, drawn by weight, which takes the value of all.
// So the total is exact, and no item gains or loses on average.
type Thinner[T any] struct {
	// Group keeps items apart: each group's total is exact.
	Group func(T) int64
	// Compare must put like stacks side by side, so that the errors within a box of a flame graph cancel.
	Compare func(a, b T) int
	Cost    func(T) int
	Weight  func(T) float64
	// Absorb returns kept with the value of both.
	Absorb func(kept, dropped T) T
}

// Thin returns items of about the budget's cost, or less, in the memory of the given ones.
func (t Thinner[T]) Thin(items []T, budget int) []T {
	items = t.sorted(items)
	threshold := t.threshold(items, budget)
	random := rand.New(rand.NewPCG(uint64(len(items)), math.Float64bits(threshold))) // The same question gets the same answer.
	kept, open, run := items[:0], -1, 0.0
	for _, item := range items {
		weight := t.Weight(item)
		switch {
		case weight >= threshold:
			kept = append(kept, item)
		case open < 0 || run >= threshold || t.Group(item) != t.Group(kept[open]):
			kept, open, run = append(kept, item), len(kept), weight
		default:
			run += weight
			if random.Float64()*run < weight {
				kept[open] = t.Absorb(item, kept[open])
			} else {
				kept[open] = t.Absorb(kept[open], item)
			}
		}
	}
	clear(items[len(kept):])
	return kept
}

// sorted orders items by group, and then by Compare. It asks for each one's group only once, since that can be dear.
func (t Thinner[T]) sorted(items []T) []T {
	type placed struct {
		group int64
		item  *T
	}
	copies, order := slices.Clone(items), make([]placed, len(items))
	for i := range copies {
		order[i] = placed{t.Group(copies[i]), &copies[i]}
	}
	slices.SortFunc(order, func(a, b placed) int {
		if a.group != b.group {
			return cmp.Compare(a.group, b.group)
		}
		return t.Compare(*a.item, *b.item)
	})
	for i, p := range order {
		items[i] = *p.item
	}
	return items
}

func (t Thinner[T]) threshold(items []T, budget int) float64 {
	costs, weights, weighted := make([]float64, len(items)), make([]float64, len(items)), 0.0
	for i, item := range items {
		costs[i], weights[i] = float64(t.Cost(item)), t.Weight(item)
		weighted += costs[i] * weights[i]
	}
	fits := func(threshold float64) bool {
		expected := 0.0
		for i, cost := range costs {
			expected += cost * min(1, weights[i]/threshold)
		}
		return expected <= float64(budget)
	}
	// This fits even if no item is above it.
	threshold := max(weighted/float64(budget), 1)
	for threshold > 1 && fits(threshold*0.8) {
		threshold *= 0.8
	}
	return threshold
}

// Thin reduces a merged profile to about the given number of frames, and reports whether it had to.
func Thin(p *profile.Profile, frames int, group func(*profile.Sample) int64) (*profile.Profile, bool) {
	if Frames(p, SampleCost) <= frames {
		return p, false
	}
	column := MainColumn(p)
	p.Sample = Thinner[*profile.Sample]{
		Group: group, Compare: compareFromRoot,
		Cost:   func(s *profile.Sample) int { return SampleCost + Depth(s) },
		Weight: func(s *profile.Sample) float64 { return math.Abs(float64(s.Value[column])) },
		Absorb: func(kept, dropped *profile.Sample) *profile.Sample {
			for i, value := range dropped.Value {
				kept.Value[i] += value
			}
			return kept
		},
	}.Thin(p.Sample, frames)
	return p.Compact(), true
}

func compareFromRoot(first, second *profile.Sample) int {
	a, b := first.Location, second.Location
	for i := 1; i <= min(len(a), len(b)); i++ {
		if order := cmp.Compare(a[len(a)-i].ID, b[len(b)-i].ID); order != 0 {
			return order
		}
	}
	return cmp.Compare(len(a), len(b))
}
