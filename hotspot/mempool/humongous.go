package mempool

import (
	"cmp"

	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
)

// Humongous reads G1's humongous regions. An object of half a region or more gets whole regions to itself, and nothing
// else can use the rest of its last one.
type Humongous struct {
	pools      *Pools
	regions    G1Regions
	regionSize int64
	// count is the address of the number of such regions. JDK 8 has capacity instead, that of their size.
	count, capacity remote.Address
}

// Humongous returns a reader of humongous regions. It is nil under any collector but G1.
func (p *Pools) Humongous() (*Humongous, error) {
	if p.vm.Collector() != vmstructs.G1 {
		return nil, nil
	}
	r, need := p.vm.NewReader(), p.vm.Tables.Require()
	heap, region := r.Pointer(need.Static("Universe::_collectedHeap")), regionType(need)
	h := &Humongous{pools: p, regions: NewG1Regions(need, heap), regionSize: r.I64(need.Static(region + "::GrainBytes"))}
	set := heap.Add(need.Offset("G1CollectedHeap::_humongous_set"))
	if counts := need.Optional("HeapRegionSetBase::_count"); counts != vmstructs.Absent {
		h.capacity = set.Add(counts + need.Offset("HeapRegionSetCount::_capacity"))
	} else {
		h.count = set.Add(need.Offset(region+"SetBase::_length", region+"SetBase::_num_regions"))
	}
	const smallest, largest = 1 << 20, 1 << 30
	if h.regionSize < smallest || h.regionSize > largest {
		r.Fail("heap regions of %d bytes", h.regionSize)
	}
	if err := cmp.Or(need.Err(), r.Err); err != nil {
		return nil, err
	}
	return h, nil
}

// Size returns the bytes of all humongous regions, or Unknown. It costs one read.
func (h *Humongous) Size() remote.Size {
	if h.capacity != 0 {
		return gaugeAt(h.capacity).read(h.pools.vm.Memory)
	}
	return gauge(func(r *remote.Reader) int64 { return int64(r.U32(h.count)) * h.regionSize }).read(h.pools.vm.Memory)
}

// EndsCountAsUsed reports whether the heap's used size includes the unusable ends. It does from JDK 9, which fills them.
func (h *Humongous) EndsCountAsUsed() bool { return h.capacity == 0 }

// Unusable returns the bytes between the end of each humongous array and that of its last region, or Unknown. It costs a
// read for each region of the heap. An array that is being allocated or freed meanwhile is left out.
func (h *Humongous) Unusable() remote.Size {
	r, g := h.pools.vm.NewReader(), &h.regions
	// left is what the current array needs of the regions that follow. It is negative once the array has ended.
	var total, left int64
	for _, region := range g.All(r) {
		switch tag := g.TagOf(region); {
		case tag == g.Humongous:
			left = h.arraySize(region.Pointer(g.Bottom))
		case tag != g.Continued:
			left = 0
		}
		if left > 0 {
			left -= h.regionSize
			total += max(-left, 0)
		}
	}
	if r.Err != nil {
		return remote.Unknown
	}
	return remote.Size(total)
}

// arraySize returns the size of the humongous array at an address, or 0 if there is none.
func (h *Humongous) arraySize(at remote.Address) int64 {
	const headerBytes = 3 * remote.WordSize
	r, objects := h.pools.vm.NewReader(), h.pools.objects
	header := r.Block(at, headerBytes, headerBytes)
	// A layout helper holds an array's header size in its third byte and log2 of its element size in its first.
	helper := r.I32(remote.Address(objects.Format.KlassIn(header)).Add(objects.Classes.LayoutHelper))
	size := int64(uint8(helper>>16)) + int64(header.I32(objects.Format.ArrayLength))<<(helper&0x1f)
	size = (size + remote.WordSize - 1) &^ (remote.WordSize - 1)
	if helper >= 0 || size < h.regionSize/2 {
		return 0
	}
	return size
}

// UnusableInUse returns how much of HeapUsed is the unusable ends of humongous regions. It is 0 if that is not known.
func (p *Pools) UnusableInUse() remote.Size {
	h, _ := p.Humongous() // It is nil after an error.
	if h == nil || !h.EndsCountAsUsed() || h.Size() <= 0 {
		return 0
	}
	return max(h.Unusable(), 0)
}
