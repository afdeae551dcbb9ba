package pprof

import (
	"sync"

	"github.com/google/pprof/profile"
)

// flatMemory is what a Flat's lists are cut from. A question reads dozens of files of about one size, so it is used again.
type flatMemory struct {
	texts     slab[string]
	functions slab[profile.Function]
	locations slab[profile.Location]
	lines     slab[profile.Line]
	samples   slab[FlatSample]
	stacks    slab[Place]
	values    slab[int64]
	labels    slab[flatLabel]
}

var spareMemory = sync.Pool{New: func() any { return new(flatMemory) }}

func takeMemory() *flatMemory {
	m := spareMemory.Get().(*flatMemory)
	m.texts.reset()
	m.functions.reset()
	m.locations.reset()
	m.lines.reset()
	m.samples.reset()
	m.stacks.reset()
	m.values.reset()
	m.labels.reset()
	return m
}

// slab cuts many short slices from a few allocations.
type slab[Item any] struct {
	block []Item
	// used is of the block, and taken of all blocks since the last reset.
	used, taken int
}

// reset makes one block with room for as much as was taken last, and a little more.
func (s *slab[Item]) reset() {
	if s.taken > len(s.block) {
		s.block = make([]Item, s.taken+s.taken/4)
	} else {
		clear(s.block[:s.used])
	}
	s.used, s.taken = 0, 0
}

// take returns items that are zero.
func (s *slab[Item]) take(count int) []Item {
	const maxGrowth = 8192
	if count > len(s.block)-s.used {
		s.block, s.used = make([]Item, max(count, min(2*len(s.block), maxGrowth))), 0
	}
	s.used, s.taken = s.used+count, s.taken+count
	return s.block[s.used-count : s.used : s.used]
}

func (s *slab[Item]) clone(items []Item) []Item {
	taken := s.take(len(items))
	copy(taken, items)
	return taken
}
