package mempool

import (
	"iter"

	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
)

// maxHeapRegions is 64 times the number of regions that G1 aims for.
const maxHeapRegions = 1 << 17

// RegionTag says what one of G1's regions is used for.
type RegionTag int64

// G1Regions is the layout of G1's heap: a table of regions, each with a tag.
type G1Regions struct {
	Table, Length    remote.Address
	Size             remote.Offset
	Bottom, Top, Tag remote.Offset
	// Index is the offset of a region's own number. It is set only where the tag's offset is inferred, to check that.
	Index remote.Offset

	Free, Eden, Survivor, Humongous, Continued RegionTag
}

// regionType returns the name of the C++ type of G1's regions.
func regionType(need *vmstructs.Requirements) string {
	if _, ok := need.Sizes["G1HeapRegion"]; ok {
		return "G1HeapRegion"
	}
	return "HeapRegion"
}

// NewG1Regions looks up the layout of a G1CollectedHeap, and records in need the fields that the JVM lacks.
func NewG1Regions(need *vmstructs.Requirements, heap remote.Address) G1Regions {
	region := regionType(need)
	table := heap.Add(need.Offset("G1CollectedHeap::_hrm")).Add(need.Offset(region + "Manager::_regions"))
	g := G1Regions{
		Table: table.Add(need.Offset("G1HeapRegionTable::_base")), Length: table.Add(need.Offset("G1HeapRegionTable::_length")),
		Size: need.Size(region), Bottom: need.Offset(region+"::_bottom", "Space::_bottom"),
		Top:   need.Offset(region+"::_top", "G1ContiguousSpace::_top", "G1OffsetTableContigSpace::_top"),
		Index: vmstructs.Absent,
	}
	if typeAt := need.Optional(region + "::_type"); typeAt != vmstructs.Absent {
		tag := func(name string) RegionTag { return RegionTag(need.Constant(region + "Type::" + name + "Tag")) }
		g.Tag = typeAt + need.Offset(region+"Type::_tag")
		g.Free, g.Eden, g.Survivor = tag("Free"), tag("Eden"), tag("Surv")
		g.Humongous, g.Continued = tag("StartsHumongous"), tag("ContinuesHumongous")
		return g
	}
	// JDK 8 exports neither the tag's offset nor its values. There, the fields that HeapRegion adds to its superclass
	// start with a pointer, the region's number, one byte and the tag.
	g.Index = need.Size("G1OffsetTableContigSpace") + remote.WordSize
	g.Tag = g.Index + remote.WordSize
	g.Free, g.Eden, g.Survivor, g.Humongous, g.Continued = 0, 2, 3, 4, 5
	return g
}

// TagOf returns the tag in a region's structure.
func (g *G1Regions) TagOf(region remote.Block) RegionTag { return RegionTag(region.I32(g.Tag)) }

// All yields the address of each region's structure, and a copy that is valid until the next, in the heap's order.
func (g *G1Regions) All(r *remote.Reader) iter.Seq2[remote.Address, remote.Block] {
	return func(yield func(remote.Address, remote.Block) bool) {
		length := r.I64(g.Length)
		if length < 0 || length > maxHeapRegions {
			r.Fail("%d heap regions, where the limit is %d", length, maxHeapRegions)
			return
		}
		table := r.Block(r.Pointer(g.Table), int(length)*remote.WordSize, maxHeapRegions*remote.WordSize)
		region := make(remote.Block, g.Size)
		for i := remote.Offset(0); int64(i) < length && r.Err == nil; i++ {
			at := table.Pointer(i * remote.WordSize)
			if at == 0 {
				continue
			}
			r.Fill(region, at)
			if g.Index != vmstructs.Absent && remote.Offset(region.I32(g.Index)) != i {
				r.Fail("heap region %d does not have its number where JDK 8 has", i)
			}
			if !yield(at, region) {
				return
			}
		}
	}
}
