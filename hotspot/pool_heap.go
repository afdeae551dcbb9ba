package hotspot

// heapPoolSources places the heap's pools by vmStructs, which even a stripped libjvm has.
func (vm *VM) heapPoolSources() ([]poolSource, error) {
	r, need := vm.reader(), vm.tables.require()
	heap, limit := r.pointer(need.static("Universe::_collectedHeap")), fixed(r.i64(vm.flags["MaxHeapSize"]))
	var sources []poolSource
	switch collector := vm.Collector(); collector {
	case G1:
		sources = g1Pools(r, need, heap, limit)
	case Parallel:
		sources = parallelPools(r, need, heap)
	case Serial, CMS:
		sources = vm.generationPools(r, need, heap, collector)
	case ZGC:
		sources = vm.zPools(need, heap, limit)
	case Shenandoah:
		sources = vm.shenandoahPools(r, need, heap, limit)
	case Epsilon, UnknownCollector:
	}
	if err := need.err(); err != nil {
		return nil, err
	}
	if r.err != nil {
		return nil, r.err
	}
	for i := range sources {
		sources[i].heap = true
	}
	return sources, nil
}

func g1Pools(r *reader, need *requirements, heap Address, limit gauge) []poolSource {
	support := r.pointer(heap.Add(need.offset("G1CollectedHeap::_monitoring_support", "G1CollectedHeap::_g1mm")))
	pool := func(name, newer, older string, limit gauge) poolSource {
		size := func(kind string) gauge {
			return gaugeAt(support.Add(need.offset("G1MonitoringSupport::"+newer+kind, "G1MonitoringSupport::"+older+kind)))
		}
		return poolSource{name: name, used: size("_used"), committed: size("_committed"), limit: limit}
	}
	return []poolSource{
		pool("G1 Eden Space", "_eden_space", "_eden", nil), pool("G1 Survivor Space", "_survivor_space", "_survivor", nil),
		pool("G1 Old Gen", "_old_gen", "_old", limit),
	}
}

// spaceLayout places the bounds of a contiguous space.
type spaceLayout struct{ bottom, top, end Offset }

// pool describes the space that a slot points to. A young GC swaps the survivor spaces' slots.
func (l spaceLayout) pool(name string, slot Address) poolSource {
	upTo := func(bound Offset) gauge {
		return func(r *reader) int64 {
			space := r.pointer(slot)
			return int64(r.pointer(space.Add(bound)) - r.pointer(space.Add(l.bottom)))
		}
	}
	return poolSource{name: name, used: upTo(l.top), committed: upTo(l.end)}
}

func parallelPools(r *reader, need *requirements, heap Address) []poolSource {
	young, old := parallelGenerations(r, need, heap)
	space := spaceLayout{
		bottom: need.offset("MutableSpace::_bottom", "ImmutableSpace::_bottom"), top: need.offset("MutableSpace::_top"),
		end: need.offset("MutableSpace::_end", "ImmutableSpace::_end"),
	}
	eden := space.pool("PS Eden Space", young.Add(need.offset("PSYoungGen::_eden_space")))
	from := space.pool("PS Survivor Space", young.Add(need.offset("PSYoungGen::_from_space")))
	to := space.pool("", young.Add(need.offset("PSYoungGen::_to_space")))
	tenured := space.pool("PS Old Gen", old.Add(need.offset("PSOldGen::_object_space")))
	from.limit = from.committed
	// Where the tables lack the limits, the list of pools gives them.
	if limitAt := need.optional("PSYoungGen::_max_gen_size"); limitAt != absent {
		youngLimit := r.i64(young.Add(limitAt))
		eden.limit = func(r *reader) int64 { return youngLimit - from.committed(r) - to.committed(r) }
		tenured.limit = fixed(r.i64(old.Add(need.offset("PSOldGen::_max_gen_size"))))
	}
	return []poolSource{eden, from, tenured}
}

func (vm *VM) generationPools(r *reader, need *requirements, heap Address, collector Collector) []poolSource {
	youngAt := need.offset("SerialHeap::_young_gen", "GenCollectedHeap::_young_gen", "GenCollectedHeap::_gens")
	oldAt := need.optional("SerialHeap::_old_gen", "GenCollectedHeap::_old_gen")
	if oldAt == absent {
		oldAt = youngAt + wordSize
	}
	young, old := r.pointer(heap.Add(youngAt)), r.pointer(heap.Add(oldAt))
	space := spaceLayout{
		bottom: need.offset("ContiguousSpace::_bottom", "Space::_bottom"), top: need.offset("ContiguousSpace::_top"),
		end: need.offset("ContiguousSpace::_end", "Space::_end"),
	}
	prefix := ""
	if vm.uses(parNew) {
		prefix = "Par "
	}
	tenured := space.pool("Tenured Gen", old.Add(need.offset("TenuredGeneration::_the_space", "OneContigSpaceCardGeneration::_the_space")))
	if collector == CMS {
		// Its free lists have no top, so the pool's getter gives what is used.
		tenured = poolSource{name: "CMS Old Gen", committed: committedSize(need, old.Add(need.offset("Generation::_virtual_space")))}
	}
	tenured.limit = fixed(wordSize * r.i64(old.Add(need.offset("Generation::_reserved")+need.offset("MemRegion::_word_size"))))
	return []poolSource{
		space.pool(prefix+"Eden Space", young.Add(need.offset("DefNewGeneration::_eden_space"))),
		space.pool(prefix+"Survivor Space", young.Add(need.offset("DefNewGeneration::_from_space"))), tenured,
	}
}

// committedSize reads a VirtualSpace.
func committedSize(need *requirements, space Address) gauge {
	low, high := space.Add(need.offset("VirtualSpace::_low")), space.Add(need.offset("VirtualSpace::_high"))
	return func(r *reader) int64 { return int64(r.pointer(high) - r.pointer(low)) }
}

func (vm *VM) zPools(need *requirements, heap Address, limit gauge) []poolSource {
	if vm.objects.ColoredLowBits {
		// The generations share what is committed: the old one has what it uses, and the young one the rest.
		zHeap := heap.Add(need.offset("ZCollectedHeap::_heap"))
		capacity := vm.getter(zHeap, "_ZNK5ZHeap8capacityEv")
		usedOld, usedYoung := vm.getter(zHeap, "_ZNK5ZHeap8used_oldEv"), vm.getter(zHeap, "_ZNK5ZHeap10used_youngEv")
		old := func(r *reader) int64 { return min(usedOld(r), capacity(r)) }
		rest := func(r *reader) int64 { return capacity(r) - old(r) }
		young := func(r *reader) int64 { return min(usedYoung(r), rest(r)) }
		return []poolSource{
			{name: "ZGC Young Generation", used: young, committed: rest, limit: limit},
			{name: "ZGC Old Generation", used: old, committed: old, limit: limit},
		}
	}
	// Where there are two modes, the older one's types begin with X.
	allocator := heap.Add(need.offset("XCollectedHeap::_heap", "ZCollectedHeap::_heap") + need.offset("XHeap::_page_allocator", "ZHeap::_page_allocator"))
	capacity := allocator.Add(need.offset("XPageAllocator::_capacity", "ZPageAllocator::_capacity", "ZPhysicalMemoryManager::_capacity") +
		max(need.optional("ZPageAllocator::_physical"), 0))
	used := allocator.Add(need.offset("XPageAllocator::_used", "ZPageAllocator::_used"))
	return []poolSource{{name: "ZHeap", used: gaugeAt(used), committed: gaugeAt(capacity), limit: limit}}
}

func (vm *VM) shenandoahPools(r *reader, need *requirements, heap Address, limit gauge) []poolSource {
	if mode := vm.reader(); mode.cString(mode.pointer(vm.flags["ShenandoahGCMode"])) == "generational" || mode.err != nil {
		// Only the list of pools has these.
		return nil
	}
	used := heap.Add(need.optional("ShenandoahHeap::_used"))
	if need.optional("ShenandoahHeap::_used") == absent {
		counter := r.pointer(heap.Add(need.offset("ShenandoahHeap::_global_generation", "ShenandoahHeap::_free_set")))
		used = counter.Add(need.offset("ShenandoahGeneration::_used", "ShenandoahFreeSet::_total_global_used"))
	}
	committed := heap.Add(need.offset("ShenandoahHeap::_committed"))
	return []poolSource{{name: "Shenandoah", used: gaugeAt(used), committed: gaugeAt(committed), limit: limit}}
}
