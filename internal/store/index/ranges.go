package index

import (
	"encoding/json"
	"slices"
	"sort"
)

// Ranges is a set of times, as ranges that are in order and do not touch.
type Ranges []Range

// Add returns the set with one more range. It may reuse the receiver's memory.
func (rs Ranges) Add(r Range) Ranges {
	if r.Length() <= 0 {
		return rs
	}
	first := sort.Search(len(rs), func(i int) bool { return rs[i].To >= r.From })
	end := first
	for ; end < len(rs) && rs[end].From <= r.To; end++ {
		r = r.Union(rs[end])
	}
	return slices.Replace(rs, first, end, r)
}

// Length returns the total time in the set.
func (rs Ranges) Length() (total Millis) {
	for _, r := range rs {
		total += r.Length()
	}
	return total
}

// Overlap returns how much of a range is in the set.
func (rs Ranges) Overlap(r Range) (total Millis) {
	for i := sort.Search(len(rs), func(i int) bool { return rs[i].To > r.From }); i < len(rs) && rs[i].From < r.To; i++ {
		total += rs[i].Overlap(r)
	}
	return total
}

// MarshalJSON writes an empty set as a list, and not as null.
func (rs Ranges) MarshalJSON() ([]byte, error) { return json.Marshal(append([]Range{}, rs...)) }
