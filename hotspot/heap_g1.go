package hotspot

// maxHeapRegions is 64 times the number of regions that G1 aims for.
const maxHeapRegions = 1 << 17

type regionTag int64

// g1Regions is G1's heap: a table of regions, each with a tag that says what it is used for.
type g1Regions struct {
	table, length    Address
	size             Offset
	bottom, top, tag Offset
	// index is where a region has its own number. It is checked when the place of the tag is inferred.
	index Offset

	free, eden, survivor, humongous, continued regionTag
	// marks is nil unless a full GC may leave dead objects that look like live ones.
	marks *g1Marks
}

func newG1Regions(need *requirements, heap Address) *g1Regions {
	region := "HeapRegion"
	if _, ok := need.sizes["G1HeapRegion"]; ok {
		region = "G1HeapRegion"
	}
	table := heap.Add(need.offset("G1CollectedHeap::_hrm")).Add(need.offset(region + "Manager::_regions"))
	g := &g1Regions{
		table: table.Add(need.offset("G1HeapRegionTable::_base")), length: table.Add(need.offset("G1HeapRegionTable::_length")),
		size: need.size(region), bottom: need.offset(region+"::_bottom", "Space::_bottom"),
		top:   need.offset(region+"::_top", "G1ContiguousSpace::_top", "G1OffsetTableContigSpace::_top"),
		index: absent,
	}
	if typeAt := need.optional(region + "::_type"); typeAt != absent {
		tag := func(name string) regionTag { return regionTag(need.constant(region + "Type::" + name + "Tag")) }
		g.tag = typeAt + need.offset(region+"Type::_tag")
		g.free, g.eden, g.survivor = tag("Free"), tag("Eden"), tag("Surv")
		g.humongous, g.continued = tag("StartsHumongous"), tag("ContinuesHumongous")
		return g
	}
	// JDK 8 exports neither the tag nor its values. A region's own fields start with a pointer, its
	// number, one byte and the tag.
	g.index = need.size("G1OffsetTableContigSpace") + wordSize
	g.tag = g.index + wordSize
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

func (g *g1Regions) spans(r *reader, afterFull bool) ([]heapSpan, bool) {
	length := r.i64(g.length)
	if length < 0 || length > maxHeapRegions {
		r.fail("%d heap regions, where the limit is %d", length, maxHeapRegions)
		return nil, false
	}
	table := r.block(r.pointer(g.table), int(length)*wordSize, maxHeapRegions*wordSize)
	var spans []heapSpan
	region, exact := make(block, g.size), true
	for i := Offset(0); int64(i) < length && r.err == nil; i++ {
		owner := table.pointer(i * wordSize)
		if owner == 0 {
			continue
		}
		r.fill(region, owner)
		if g.index != absent && Offset(region.i32(g.index)) != i {
			r.fail("heap region %d does not have its number where JDK 8 has", i)
		}
		tag, last := regionTag(region.i32(g.tag)), len(spans)-1
		switch kind, inUse := g.kind(tag); {
		case tag == g.continued:
			if last >= 0 && spans[last].kind == humongousSpan {
				spans[last].top = max(spans[last].top, region.pointer(g.top))
			}
		case inUse:
			span := heapSpan{kind: kind, bottom: region.pointer(g.bottom), top: region.pointer(g.top), owner: owner}
			if afterFull && kind == oldSpan && g.marks != nil {
				exact = g.marks.attach(r, &span, region[min(g.tag&^(wordSize-1)+wordSize, g.size):]) && exact
			}
			spans = append(spans, span)
		}
	}
	return spans, exact
}

func (g *g1Regions) holds(r *reader, span heapSpan) bool {
	region := r.block(span.owner, int(g.size), maxStructSize)
	kind, inUse := g.kind(regionTag(region.i32(g.tag)))
	return inUse && kind == oldSpan && region.pointer(g.top) >= span.top &&
		(span.marks == 0 || span.marks == g.marks.of(r, span.bottom))
}
