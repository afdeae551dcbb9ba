package mempool

import (
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
)

// heapPoolSources locates the sizes of the heap's pools through vmStructs, which even a stripped libjvm has.
func (p *Pools) heapPoolSources() ([]poolSource, error) {
	r, need := p.vm.NewReader(), p.vm.Tables.Require()
	heap, limit := r.Pointer(need.Static("Universe::_collectedHeap")), fixed(r.I64(p.vm.Flags["MaxHeapSize"]))
	var sources []poolSource
	switch collector := p.vm.Collector(); collector {
	case vmstructs.G1:
		sources = g1Pools(r, need, heap, limit)
	case vmstructs.Parallel:
		sources = parallelPools(r, need, heap)
	case vmstructs.Serial, vmstructs.CMS:
		sources = p.generationPools(r, need, heap, collector)
	case vmstructs.ZGC:
		sources = p.zPools(need, heap, limit)
	case vmstructs.Shenandoah:
		sources = p.shenandoahPools(r, need, heap, limit)
	case vmstructs.Epsilon, vmstructs.UnknownCollector:
	}
	if err := need.Err(); err != nil {
		return nil, err
	}
	if r.Err != nil {
		return nil, r.Err
	}
	for i := range sources {
		sources[i].heap = true
	}
	return sources, nil
}

func g1Pools(r *remote.Reader, need *vmstructs.Requirements, heap remote.Address, limit gauge) []poolSource {
	support := r.Pointer(heap.Add(need.Offset("G1CollectedHeap::_monitoring_support", "G1CollectedHeap::_g1mm")))
	pool := func(name, newer, older string, limit gauge) poolSource {
		size := func(kind string) gauge {
			return gaugeAt(support.Add(need.Offset("G1MonitoringSupport::"+newer+kind, "G1MonitoringSupport::"+older+kind)))
		}
		return poolSource{name: name, used: size("_used"), committed: size("_committed"), limit: limit}
	}
	return []poolSource{
		pool("G1 Eden Space", "_eden_space", "_eden", nil), pool("G1 Survivor Space", "_survivor_space", "_survivor", nil),
		pool("G1 Old Gen", "_old_gen", "_old", limit),
	}
}

// spaceLayout holds the offsets of the bounds of a contiguous space.
type spaceLayout struct{ bottom, top, end remote.Offset }

// pool describes the space that a slot points to. The slot is read each time, since a young GC swaps the two survivor
// spaces.
func (l spaceLayout) pool(name string, slot remote.Address) poolSource {
	upTo := func(bound remote.Offset) gauge {
		return func(r *remote.Reader) int64 {
			space := r.Pointer(slot)
			return int64(r.Pointer(space.Add(bound)) - r.Pointer(space.Add(l.bottom)))
		}
	}
	return poolSource{name: name, used: upTo(l.top), committed: upTo(l.end)}
}

func parallelPools(r *remote.Reader, need *vmstructs.Requirements, heap remote.Address) []poolSource {
	young, old := ParallelGenerations(r, need, heap)
	space := spaceLayout{
		bottom: need.Offset("MutableSpace::_bottom", "ImmutableSpace::_bottom"), top: need.Offset("MutableSpace::_top"),
		end: need.Offset("MutableSpace::_end", "ImmutableSpace::_end"),
	}
	eden := space.pool("PS Eden Space", young.Add(need.Offset("PSYoungGen::_eden_space")))
	from := space.pool("PS Survivor Space", young.Add(need.Offset("PSYoungGen::_from_space")))
	to := space.pool("", young.Add(need.Offset("PSYoungGen::_to_space")))
	tenured := space.pool("PS Old Gen", old.Add(need.Offset("PSOldGen::_object_space")))
	from.limit = from.committed
	// If vmStructs lacks the limits, withListedPools adds them.
	if limitAt := need.Optional("PSYoungGen::_max_gen_size"); limitAt != vmstructs.Absent {
		youngLimit := r.I64(young.Add(limitAt))
		eden.limit = func(r *remote.Reader) int64 { return youngLimit - from.committed(r) - to.committed(r) }
		tenured.limit = fixed(r.I64(old.Add(need.Offset("PSOldGen::_max_gen_size"))))
	}
	return []poolSource{eden, from, tenured}
}

func (p *Pools) generationPools(r *remote.Reader, need *vmstructs.Requirements, heap remote.Address, collector vmstructs.Collector) []poolSource {
	youngAt := need.Offset("SerialHeap::_young_gen", "GenCollectedHeap::_young_gen", "GenCollectedHeap::_gens")
	oldAt := need.Optional("SerialHeap::_old_gen", "GenCollectedHeap::_old_gen")
	if oldAt == vmstructs.Absent {
		oldAt = youngAt + remote.WordSize
	}
	young, old := r.Pointer(heap.Add(youngAt)), r.Pointer(heap.Add(oldAt))
	space := spaceLayout{
		bottom: need.Offset("ContiguousSpace::_bottom", "Space::_bottom"), top: need.Offset("ContiguousSpace::_top"),
		end: need.Offset("ContiguousSpace::_end", "Space::_end"),
	}
	prefix := ""
	if p.vm.Uses(vmstructs.ParNew) {
		prefix = "Par "
	}
	tenured := space.pool("Tenured Gen", old.Add(need.Offset("TenuredGeneration::_the_space", "OneContigSpaceCardGeneration::_the_space")))
	if collector == vmstructs.CMS {
		// CMS allocates from free lists and has no top, so the used size comes from the pool's getter.
		tenured = poolSource{name: "CMS Old Gen", committed: committedSize(need, old.Add(need.Offset("Generation::_virtual_space")))}
	}
	tenured.limit = fixed(remote.WordSize * r.I64(old.Add(need.Offset("Generation::_reserved")+need.Offset("MemRegion::_word_size"))))
	return []poolSource{
		space.pool(prefix+"Eden Space", young.Add(need.Offset("DefNewGeneration::_eden_space"))),
		space.pool(prefix+"Survivor Space", young.Add(need.Offset("DefNewGeneration::_from_space"))), tenured,
	}
}

// committedSize returns a gauge of the committed bytes of a VirtualSpace.
func committedSize(need *vmstructs.Requirements, space remote.Address) gauge {
	low, high := space.Add(need.Offset("VirtualSpace::_low")), space.Add(need.Offset("VirtualSpace::_high"))
	return func(r *remote.Reader) int64 { return int64(r.Pointer(high) - r.Pointer(low)) }
}

func (p *Pools) zPools(need *vmstructs.Requirements, heap remote.Address, limit gauge) []poolSource {
	if p.objects.Format.ColoredLowBits {
		// The generations share the committed memory. The old one is assigned what it uses, and the young one the rest.
		zHeap := heap.Add(need.Offset("ZCollectedHeap::_heap"))
		capacity := p.getter(zHeap, "_ZNK5ZHeap8capacityEv")
		usedOld, usedYoung := p.getter(zHeap, "_ZNK5ZHeap8used_oldEv"), p.getter(zHeap, "_ZNK5ZHeap10used_youngEv")
		old := func(r *remote.Reader) int64 { return min(usedOld(r), capacity(r)) }
		rest := func(r *remote.Reader) int64 { return capacity(r) - old(r) }
		young := func(r *remote.Reader) int64 { return min(usedYoung(r), rest(r)) }
		return []poolSource{
			{name: "ZGC Young Generation", used: young, committed: rest, limit: limit},
			{name: "ZGC Old Generation", used: old, committed: old, limit: limit},
		}
	}
	// In releases with both modes of ZGC, the type names of the non-generational one begin with X.
	allocator := heap.Add(need.Offset("XCollectedHeap::_heap", "ZCollectedHeap::_heap") + need.Offset("XHeap::_page_allocator", "ZHeap::_page_allocator"))
	capacity := allocator.Add(need.Offset("XPageAllocator::_capacity", "ZPageAllocator::_capacity", "ZPhysicalMemoryManager::_capacity") +
		max(need.Optional("ZPageAllocator::_physical"), 0))
	used := allocator.Add(need.Offset("XPageAllocator::_used", "ZPageAllocator::_used"))
	return []poolSource{{name: "ZHeap", used: gaugeAt(used), committed: gaugeAt(capacity), limit: limit}}
}

func (p *Pools) shenandoahPools(r *remote.Reader, need *vmstructs.Requirements, heap remote.Address, limit gauge) []poolSource {
	if mode := p.vm.NewReader(); mode.CString(mode.Pointer(p.vm.Flags["ShenandoahGCMode"])) == "generational" || mode.Err != nil {
		// The pools of generational Shenandoah come from withListedPools.
		return nil
	}
	used := heap.Add(need.Optional("ShenandoahHeap::_used"))
	if need.Optional("ShenandoahHeap::_used") == vmstructs.Absent {
		counter := r.Pointer(heap.Add(need.Offset("ShenandoahHeap::_global_generation", "ShenandoahHeap::_free_set")))
		used = counter.Add(need.Offset("ShenandoahGeneration::_used", "ShenandoahFreeSet::_total_global_used"))
	}
	committed := heap.Add(need.Offset("ShenandoahHeap::_committed"))
	return []poolSource{{name: "Shenandoah", used: gaugeAt(used), committed: gaugeAt(committed), limit: limit}}
}

// ParallelGenerations returns the addresses of the Parallel collector's generations. Their fields were static before JDK
// 27.
func ParallelGenerations(r *remote.Reader, need *vmstructs.Requirements, heap remote.Address) (young, old remote.Address) {
	read := func(name string) remote.Address {
		if static := need.OptionalStatic(name); static != 0 {
			return r.Pointer(static)
		}
		return r.Pointer(heap.Add(need.Offset(name)))
	}
	return read("ParallelScavengeHeap::_young_gen"), read("ParallelScavengeHeap::_old_gen")
}
