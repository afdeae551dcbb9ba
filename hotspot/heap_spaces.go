package hotspot

// spanKind says how a span is walked, and for how long its objects stay in place.
type spanKind uint8

const (
	// oldSpan outlasts a young collection. No other kind does.
	oldSpan spanKind = iota
	survivorSpan
	// humongousSpan holds one object.
	humongousSpan
	// edenSpan was allocated since the last GC. Threads' open buffers leave gaps in it, so it cannot be walked.
	edenSpan
	// virginSpan is eden before the first GC, when those gaps are still zero.
	virginSpan
)

// heapSpan is a run of objects.
type heapSpan struct {
	kind        spanKind
	bottom, top Address
	// owner is the region or space that the span lies in.
	owner Address
	// marks, unless 0, is a bitmap with a bit set for each live object.
	marks Address
}

// heapSpaces is a collector's way of dividing the heap.
type heapSpaces interface {
	// spans lists the memory in use. afterFull says that the last collection was a full one, and
	// exact that the spans which can be walked hold its survivors and no garbage.
	spans(r *reader, afterFull bool) (spans []heapSpan, exact bool)
	// holds reports whether an old span is still old and in use.
	holds(r *reader, span heapSpan) bool
}

// generations is the heap of Serial and Parallel: eden, two survivor spaces and one old space.
type generations struct {
	young, old     Address
	eden, from, to Offset
	oldSpace       Offset
	bottom, top    Offset
	// compactedTop returns where eden's top was when the last full GC ended, or 0.
	compactedTop func(eden Address) Address
}

func (vm *VM) serialSpaces(r *reader, need *requirements, heap Address) *generations {
	g := &generations{
		eden: need.offset("DefNewGeneration::_eden_space"), from: need.offset("DefNewGeneration::_from_space"),
		to:       need.offset("DefNewGeneration::_to_space"),
		oldSpace: need.offset("TenuredGeneration::_the_space", "OneContigSpaceCardGeneration::_the_space"),
		bottom:   need.offset("ContiguousSpace::_bottom", "Space::_bottom"), top: need.offset("ContiguousSpace::_top"),
	}
	if array := need.optional("GenCollectedHeap::_gens"); array != absent {
		g.young, g.old = r.pointer(heap.Add(array)), r.pointer(heap.Add(array).word(1))
	} else {
		g.young = r.pointer(heap.Add(need.offset("SerialHeap::_young_gen", "GenCollectedHeap::_young_gen")))
		g.old = r.pointer(heap.Add(need.offset("SerialHeap::_old_gen", "GenCollectedHeap::_old_gen")))
	}
	compactionTop := need.optional("ContiguousSpace::_compaction_top", "CompactibleSpace::_compaction_top")
	sampled := vm.hasFlag("PerfDataSamplingInterval")
	g.compactedTop = func(eden Address) Address {
		r := vm.reader()
		if compactionTop != absent {
			return r.pointer(eden.Add(compactionTop))
		}
		// Without the sampling thread, only a GC updates this counter.
		if used, err := vm.PerfCounter("sun.gc.generation.0.space.0.used"); err == nil && !sampled {
			return r.pointer(eden.Add(g.bottom)) + Address(used)
		}
		return 0
	}
	return g
}

// parallelGenerations reads two fields that were static before JDK 27.
func parallelGenerations(r *reader, need *requirements, heap Address) (young, old Address) {
	read := func(name string) Address {
		if static := need.optionalStatic(name); static != 0 {
			return r.pointer(static)
		}
		return r.pointer(heap.Add(need.offset(name)))
	}
	return read("ParallelScavengeHeap::_young_gen"), read("ParallelScavengeHeap::_old_gen")
}

func (vm *VM) parallelSpaces(r *reader, need *requirements, heap Address) *generations {
	young, old := parallelGenerations(r, need, heap)
	g := &generations{
		young: young, old: old,
		eden: need.offset("PSYoungGen::_eden_space"), from: need.offset("PSYoungGen::_from_space"), to: need.offset("PSYoungGen::_to_space"),
		oldSpace: need.offset("PSOldGen::_object_space"),
		bottom:   need.offset("MutableSpace::_bottom", "ImmutableSpace::_bottom"), top: need.offset("MutableSpace::_top"),
		compactedTop: vm.parallelCompactedTop,
	}
	// Where the generations share one reservation, a full GC moves their boundary until all survivors are old.
	if need.optional("PSOldGen::_heap_vs") != absent {
		g.compactedTop = func(eden Address) Address { return vm.reader().pointer(eden.Add(g.bottom)) }
	}
	return g
}

// parallelCompactedTop searches the full collector's record of each space, which starts with the
// space and its new top. The old space's record comes first, then eden's.
func (vm *VM) parallelCompactedTop(eden Address) Address {
	const searched = 32 * wordSize
	table, _ := vm.symbols.Lookup("_ZN17PSParallelCompact11_space_infoE")
	records := vm.reader().block(table, searched, searched)
	for at := Offset(0); at < searched; at += wordSize {
		if records.pointer(at) == eden {
			return records.pointer(at + wordSize)
		}
	}
	return 0
}

func (g *generations) span(r *reader, kind spanKind, space Address) heapSpan {
	return heapSpan{kind: kind, bottom: r.pointer(space.Add(g.bottom)), top: r.pointer(space.Add(g.top)), owner: space}
}

func (g *generations) spans(r *reader, afterFull bool) ([]heapSpan, bool) {
	spans := []heapSpan{
		g.span(r, oldSpan, r.pointer(g.old.Add(g.oldSpace))),
		g.span(r, survivorSpan, r.pointer(g.young.Add(g.from))), g.span(r, survivorSpan, r.pointer(g.young.Add(g.to))),
	}
	eden := g.span(r, edenSpan, r.pointer(g.young.Add(g.eden)))
	if !afterFull {
		return append(spans, eden), true
	}
	// A full GC leaves what does not fit the old space at the bottom of eden.
	top := g.compactedTop(eden.owner)
	if top < eden.bottom || top > eden.top {
		return append(spans, eden), false
	}
	survivors := heapSpan{kind: survivorSpan, bottom: eden.bottom, top: top, owner: eden.owner}
	eden.bottom = top
	return append(spans, survivors, eden), true
}

func (g *generations) holds(r *reader, span heapSpan) bool {
	now := g.span(r, oldSpan, span.owner)
	return now.bottom == span.bottom && now.top >= span.top
}
