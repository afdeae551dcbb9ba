package hotspot

import (
	"errors"
	"slices"
)

// The search for a collector's tables reads this much of the first objects, and of those that they lead to.
const (
	rootSpan, objectSpan = 4096, 512
	maxSearchDepth       = 3
	maxSearchedObjects   = 4096
)

// CollectorRanges returns the addresses that the collector has reserved beside the heap: card tables, offset
// tables and mark bitmaps. Few of those are in vmStructs, so it searches the collector's objects for pairs of
// words that describe a range of pages. It reads only where allocated says that malloc's objects may be, and
// takes only the ranges that unclaimed accepts. isStack knows the stacks of the collector's threads.
func (vm *VM) CollectorRanges(allocated func(Address) bool, unclaimed, isStack func(Range) bool) ([]Range, error) {
	if vm.objects.ColoredLowBits {
		return nil, errors.New("generational ZGC's tables count as malloc and other")
	}
	r, need := vm.reader(), vm.tables.require()
	heap := r.pointer(need.static("Universe::_collectedHeap"))
	if err := need.err(); err != nil {
		return nil, err
	}
	var found []Range
	take := func(candidates ...Range) {
		if i := slices.IndexFunc(candidates, func(c Range) bool { return c.Start < c.End && isPage(c.End) && unclaimed(c) }); i >= 0 {
			found = append(found, candidates[i])
		}
	}
	level := []Range{sized(heap, rootSpan)}
	switch vm.Collector() {
	case Parallel:
		for _, name := range []string{"_ZN17PSParallelCompact12_mark_bitmapE", "_ZN17PSParallelCompact13_summary_dataE"} {
			if address, ok := vm.symbols.Lookup(name); ok {
				level = append(level, sized(address, 8*wordSize))
			}
		}
		young, old := parallelGenerations(r, need, heap)
		level = append(level, sized(young, objectSpan), sized(old, objectSpan))
		take(vm.cardTable(heap))
	case CMS:
		if slot, ok := vm.symbols.Lookup("_ZN29ConcurrentMarkSweepGeneration10_collectorE"); ok {
			level = append(level, sized(r.pointer(slot), rootSpan))
		}
		take(vm.cardTable(heap))
	case Serial:
		take(vm.cardTable(heap))
	}
	seen := map[Address]bool{heap: true}
	for range maxSearchDepth + 1 {
		var next []Range
		for _, object := range level {
			fields := vm.reader().upTo(object.Start, int(object.End-object.Start))
			for at := Offset(0); int(at) < len(fields); at += wordSize {
				word, following := fields.pointer(at), fields.i64(at+wordSize)
				// A thread has its stack's top and size, which would describe whatever is mapped above that stack.
				if isPage(word) && !isStack(Range{word - Address(following), word}) {
					// This may be a VirtualSpace, a MemRegion or a ReservedSpace.
					take(Range{word, Address(following)}, sized(word, wordSize*following), sized(word, following))
				}
				if word%wordSize == 0 && !seen[word] && len(seen) < maxSearchedObjects && allocated(word) {
					seen[word], next = true, append(next, sized(word, objectSpan))
				}
			}
		}
		level = next
	}
	return found, r.err
}

// cardTable is empty if the tables do not lead to it.
func (vm *VM) cardTable(heap Address) Range {
	r, need := vm.reader(), vm.tables.require()
	var table Address
	if barriers := vm.static("BarrierSet::_barrier_set", "_ZN10BarrierSet12_barrier_setE"); barriers != 0 {
		table = r.pointer(r.pointer(barriers).Add(need.offset("CardTableBarrierSet::_card_table")))
	} else {
		table = r.pointer(heap.Add(need.offset("CollectedHeap::_barrier_set")))
	}
	field := func(name string) Address {
		return table.Add(need.offset("CardTable::"+name, "CardTableModRefBS::"+name))
	}
	cards := wholePages(r.pointer(field("_byte_map")), r.i64(field("_byte_map_size")))
	if need.err() != nil || r.err != nil {
		return Range{}
	}
	return cards
}
