package mempool

import (
	"errors"
	"slices"

	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
)

// The search for a collector's tables reads rootSpan bytes of the C++ objects that it starts from, and objectSpan bytes
// of those that they point to.
const (
	rootSpan, objectSpan = 4096, 512
	maxSearchDepth       = 3
	maxSearchedObjects   = 4096
)

// CollectorRanges returns the addresses that the collector has reserved beside the heap: card tables, offset tables and
// mark bitmaps. vmStructs lists few of those, so it searches the collector's C++ objects for pairs of words that
// describe a range of pages.
//
// It follows a pointer only if allocated says that it may point to malloc's memory, and returns only the ranges that
// unclaimed accepts. isStack reports whether a range is the stack of one of the collector's threads.
func (p *Pools) CollectorRanges(allocated func(remote.Address) bool, unclaimed, isStack func(remote.Range) bool) ([]remote.Range, error) {
	if p.objects.Format.ColoredLowBits {
		return nil, errors.New("generational ZGC's tables count as malloc and other")
	}
	r, need := p.vm.NewReader(), p.vm.Tables.Require()
	heap := r.Pointer(need.Static("Universe::_collectedHeap"))
	if err := need.Err(); err != nil {
		return nil, err
	}
	var found []remote.Range
	take := func(candidates ...remote.Range) {
		if i := slices.IndexFunc(candidates, func(c remote.Range) bool { return c.Start < c.End && remote.IsPageStart(c.End) && unclaimed(c) }); i >= 0 {
			found = append(found, candidates[i])
		}
	}
	level := []remote.Range{remote.RangeOf(heap, rootSpan)}
	switch p.vm.Collector() {
	case vmstructs.Parallel:
		for _, name := range []string{"_ZN17PSParallelCompact12_mark_bitmapE", "_ZN17PSParallelCompact13_summary_dataE"} {
			if address, ok := p.vm.Symbols.Lookup(name); ok {
				level = append(level, remote.RangeOf(address, 8*remote.WordSize))
			}
		}
		young, old := ParallelGenerations(r, need, heap)
		level = append(level, remote.RangeOf(young, objectSpan), remote.RangeOf(old, objectSpan))
		take(p.cardTable(heap))
	case vmstructs.CMS:
		if slot, ok := p.vm.Symbols.Lookup("_ZN29ConcurrentMarkSweepGeneration10_collectorE"); ok {
			level = append(level, remote.RangeOf(r.Pointer(slot), rootSpan))
		}
		take(p.cardTable(heap))
	case vmstructs.Serial:
		take(p.cardTable(heap))
	}
	seen := map[remote.Address]bool{heap: true}
	for range maxSearchDepth + 1 {
		var next []remote.Range
		for _, object := range level {
			fields := p.vm.NewReader().UpTo(object.Start, int(object.End-object.Start))
			for at := remote.Offset(0); int(at) < len(fields); at += remote.WordSize {
				word, following := fields.Pointer(at), fields.I64(at+remote.WordSize)
				// A Thread holds its stack's top and size. That pair must not be mistaken for the mapping above the
				// stack.
				if remote.IsPageStart(word) && !isStack(remote.Range{Start: word - remote.Address(following), End: word}) {
					// This may be a VirtualSpace, a MemRegion or a ReservedSpace.
					take(remote.Range{Start: word, End: remote.Address(following)}, remote.RangeOf(word, remote.WordSize*following), remote.RangeOf(word, following))
				}
				if word%remote.WordSize == 0 && !seen[word] && len(seen) < maxSearchedObjects && allocated(word) {
					seen[word], next = true, append(next, remote.RangeOf(word, objectSpan))
				}
			}
		}
		level = next
	}
	return found, r.Err
}

// cardTable returns the range of the card table. It is empty if vmStructs does not lead to it.
func (p *Pools) cardTable(heap remote.Address) remote.Range {
	r, need := p.vm.NewReader(), p.vm.Tables.Require()
	var table remote.Address
	if barriers := p.vm.StaticOrSymbol("BarrierSet::_barrier_set", "_ZN10BarrierSet12_barrier_setE"); barriers != 0 {
		table = r.Pointer(r.Pointer(barriers).Add(need.Offset("CardTableBarrierSet::_card_table")))
	} else {
		table = r.Pointer(heap.Add(need.Offset("CollectedHeap::_barrier_set")))
	}
	field := func(name string) remote.Address {
		return table.Add(need.Offset("CardTable::"+name, "CardTableModRefBS::"+name))
	}
	cards := remote.WholePages(r.Pointer(field("_byte_map")), r.I64(field("_byte_map_size")))
	if need.Err() != nil || r.Err != nil {
		return remote.Range{}
	}
	return cards
}
