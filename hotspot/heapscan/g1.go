package heapscan

import (
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
)

// maxHeapRegions is 64 times the number of regions that G1 aims for.
const maxHeapRegions = 1 << 17

type regionTag int64

// g1Regions is G1's heap: a table of regions, each with a tag that says what it is used for.
type g1Regions struct {
	table, length    remote.Address
	size             remote.Offset
	bottom, top, tag remote.Offset
	// index is the offset of a region's own number. It is set only where the tag's offset is inferred, to check that.
	index remote.Offset

	free, eden, survivor, humongous, continued regionTag
	// marks is nil unless a full GC may leave dead objects that look like live ones.
	marks *g1Marks
}

func newG1Regions(need *vmstructs.Requirements, heap remote.Address) *g1Regions {
	region := "HeapRegion"
	if _, ok := need.Sizes["G1HeapRegion"]; ok {
		region = "G1HeapRegion"
	}
	table := heap.Add(need.Offset("G1CollectedHeap::_hrm")).Add(need.Offset(region + "Manager::_regions"))
	g := &g1Regions{
		table: table.Add(need.Offset("G1HeapRegionTable::_base")), length: table.Add(need.Offset("G1HeapRegionTable::_length")),
		size: need.Size(region), bottom: need.Offset(region+"::_bottom", "Space::_bottom"),
		top:   need.Offset(region+"::_top", "G1ContiguousSpace::_top", "G1OffsetTableContigSpace::_top"),
		index: vmstructs.Absent,
	}
	if typeAt := need.Optional(region + "::_type"); typeAt != vmstructs.Absent {
		tag := func(name string) regionTag { return regionTag(need.Constant(region + "Type::" + name + "Tag")) }
		g.tag = typeAt + need.Offset(region+"Type::_tag")
		g.free, g.eden, g.survivor = tag("Free"), tag("Eden"), tag("Surv")
		g.humongous, g.continued = tag("StartsHumongous"), tag("ContinuesHumongous")
		return g
	}
	// JDK 8 exports neither the tag's offset nor its values. There, the fields that HeapRegion adds to its superclass
	// start with a pointer, the region's number, one byte and the tag.
	g.index = need.Size("G1OffsetTableContigSpace") + remote.WordSize
	g.tag = g.index + remote.WordSize
	g.free, g.eden, g.survivor, g.humongous, g.continued = 0, 2, 3, 4, 5
	return g
}

func (g *g1Regions) kind(tag regionTag) (kind spanKind, inUse bool) {
	switch tag {
	case g.eden:
		return edenSpan, true
	case g.survivor:
		return survivorSpan, true
	case g.humongous, g.continued:
		return humongousSpan, true
	default:
		return oldSpan, tag != g.free
	}
}

func (g *g1Regions) spans(r *remote.Reader, afterFull bool) ([]heapSpan, bool) {
	length := r.I64(g.length)
	if length < 0 || length > maxHeapRegions {
		r.Fail("%d heap regions, where the limit is %d", length, maxHeapRegions)
		return nil, false
	}
	table := r.Block(r.Pointer(g.table), int(length)*remote.WordSize, maxHeapRegions*remote.WordSize)
	var spans []heapSpan
	region, exact := make(remote.Block, g.size), true
	for i := remote.Offset(0); int64(i) < length && r.Err == nil; i++ {
		owner := table.Pointer(i * remote.WordSize)
		if owner == 0 {
			continue
		}
		r.Fill(region, owner)
		if g.index != vmstructs.Absent && remote.Offset(region.I32(g.index)) != i {
			r.Fail("heap region %d does not have its number where JDK 8 has", i)
		}
		tag, last := regionTag(region.I32(g.tag)), len(spans)-1
		switch kind, inUse := g.kind(tag); {
		case tag == g.continued:
			if last >= 0 && spans[last].kind == humongousSpan {
				spans[last].top = max(spans[last].top, region.Pointer(g.top))
			}
		case inUse:
			span := heapSpan{kind: kind, bottom: region.Pointer(g.bottom), top: region.Pointer(g.top), owner: owner}
			if afterFull && kind == oldSpan && g.marks != nil {
				exact = g.marks.attach(r, &span, region[min(g.tag&^(remote.WordSize-1)+remote.WordSize, g.size):]) && exact
			}
			spans = append(spans, span)
		}
	}
	return spans, exact
}

func (g *g1Regions) holds(r *remote.Reader, span heapSpan) bool {
	region := r.Block(span.owner, int(g.size), vmstructs.MaxStructSize)
	kind, inUse := g.kind(regionTag(region.I32(g.tag)))
	return inUse && kind == oldSpan && region.Pointer(g.top) >= span.top &&
		(span.marks == 0 || span.marks == g.marks.of(r, span.bottom))
}
