package heapscan

import (
	"github.com/jvmtap/jvmtap/hotspot/mempool"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
)

// spanKind says how a span is walked, and for how long its objects stay in place.
type spanKind uint8

const (
	// oldSpan stays in place during a young collection. No other kind does.
	oldSpan spanKind = iota
	survivorSpan
	// humongousSpan holds one object.
	humongousSpan
	// edenSpan was allocated since the last GC. TLABs that are in use leave gaps in it, so it cannot be walked.
	edenSpan
	// initialEdenSpan is eden before the first GC, when those gaps are still zero.
	initialEdenSpan
)

// heapSpan is a range of the heap that is filled with consecutive objects.
type heapSpan struct {
	kind        spanKind
	bottom, top remote.Address
	// owner is the region or space that the span lies in.
	owner remote.Address
	// marks, unless 0, is a bitmap with a bit set for each live object.
	marks remote.Address
}

// heapSpaces is a collector's way of dividing the heap.
type heapSpaces interface {
	// spans lists the memory in use. afterFull says that the last collection was a full one. exact says that the spans
	// that can be walked hold all survivors of that collection and no garbage.
	spans(r *remote.Reader, afterFull bool) (spans []heapSpan, exact bool)
	// holds reports whether an old span is still old and in use.
	holds(r *remote.Reader, span heapSpan) bool
}

// generations is the heap of Serial and Parallel: eden, two survivor spaces and one old space.
type generations struct {
	young, old     remote.Address
	eden, from, to remote.Offset
	oldSpace       remote.Offset
	bottom, top    remote.Offset
	// compactedTop returns where eden's top was when the last full GC ended, or 0.
	compactedTop func(eden remote.Address) remote.Address
}

func (h *Heap) serialSpaces(r *remote.Reader, need *vmstructs.Requirements, heap remote.Address) *generations {
	g := &generations{
		eden: need.Offset("DefNewGeneration::_eden_space"), from: need.Offset("DefNewGeneration::_from_space"),
		to:       need.Offset("DefNewGeneration::_to_space"),
		oldSpace: need.Offset("TenuredGeneration::_the_space", "OneContigSpaceCardGeneration::_the_space"),
		bottom:   need.Offset("ContiguousSpace::_bottom", "Space::_bottom"), top: need.Offset("ContiguousSpace::_top"),
	}
	if array := need.Optional("GenCollectedHeap::_gens"); array != vmstructs.Absent {
		g.young, g.old = r.Pointer(heap.Add(array)), r.Pointer(heap.Add(array).Word(1))
	} else {
		g.young = r.Pointer(heap.Add(need.Offset("SerialHeap::_young_gen", "GenCollectedHeap::_young_gen")))
		g.old = r.Pointer(heap.Add(need.Offset("SerialHeap::_old_gen", "GenCollectedHeap::_old_gen")))
	}
	compactionTop := need.Optional("ContiguousSpace::_compaction_top", "CompactibleSpace::_compaction_top")
	sampled := h.vm.HasFlag("PerfDataSamplingInterval")
	g.compactedTop = func(eden remote.Address) remote.Address {
		r := h.vm.NewReader()
		if compactionTop != vmstructs.Absent {
			return r.Pointer(eden.Add(compactionTop))
		}
		// Only a GC updates this counter, unless the JVM has a thread that samples its counters.
		if used, err := h.vm.PerfCounter("sun.gc.generation.0.space.0.used"); err == nil && !sampled {
			return r.Pointer(eden.Add(g.bottom)) + remote.Address(used)
		}
		return 0
	}
	return g
}

func (h *Heap) parallelSpaces(r *remote.Reader, need *vmstructs.Requirements, heap remote.Address) *generations {
	young, old := mempool.ParallelGenerations(r, need, heap)
	g := &generations{
		young: young, old: old,
		eden: need.Offset("PSYoungGen::_eden_space"), from: need.Offset("PSYoungGen::_from_space"), to: need.Offset("PSYoungGen::_to_space"),
		oldSpace: need.Offset("PSOldGen::_object_space"),
		bottom:   need.Offset("MutableSpace::_bottom", "ImmutableSpace::_bottom"), top: need.Offset("MutableSpace::_top"),
		compactedTop: h.parallelCompactedTop,
	}
	// In releases where the generations share one reservation, a full GC moves their boundary so that all survivors are
	// in the old one.
	if need.Optional("PSOldGen::_heap_vs") != vmstructs.Absent {
		g.compactedTop = func(eden remote.Address) remote.Address { return h.vm.NewReader().Pointer(eden.Add(g.bottom)) }
	}
	return g
}

// parallelCompactedTop returns eden's top after the last full GC of Parallel, or 0. It searches that collector's record
// for each space, which starts with the space's address and its new top. The old space's record comes first, then
// eden's.
func (h *Heap) parallelCompactedTop(eden remote.Address) remote.Address {
	const searched = 32 * remote.WordSize
	table, _ := h.vm.Symbols.Lookup("_ZN17PSParallelCompact11_space_infoE")
	records := h.vm.NewReader().Block(table, searched, searched)
	for at := remote.Offset(0); at < searched; at += remote.WordSize {
		if records.Pointer(at) == eden {
			return records.Pointer(at + remote.WordSize)
		}
	}
	return 0
}

func (g *generations) span(r *remote.Reader, kind spanKind, space remote.Address) heapSpan {
	return heapSpan{kind: kind, bottom: r.Pointer(space.Add(g.bottom)), top: r.Pointer(space.Add(g.top)), owner: space}
}

func (g *generations) spans(r *remote.Reader, afterFull bool) ([]heapSpan, bool) {
	spans := []heapSpan{
		g.span(r, oldSpan, r.Pointer(g.old.Add(g.oldSpace))),
		g.span(r, survivorSpan, r.Pointer(g.young.Add(g.from))), g.span(r, survivorSpan, r.Pointer(g.young.Add(g.to))),
	}
	eden := g.span(r, edenSpan, r.Pointer(g.young.Add(g.eden)))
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

func (g *generations) holds(r *remote.Reader, span heapSpan) bool {
	now := g.span(r, oldSpan, span.owner)
	return now.bottom == span.bottom && now.top >= span.top
}
