package oops

import (
	"sync"

	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
)

// ZGC moves objects while the program runs, and updates a reference only when the program next loads it, or in the next
// cycle. Until then the reference's color bits are "bad", and a forwarding table has the object's new address.

const (
	zGranuleShift = 21
	// From its lowest bit, a forwarding entry holds an "in use" bit, 45 bits of new offset, and the object's index in
	// its old page.
	zIndexShift, zOffsetMask = 46, 1<<45 - 1
	maxForwardingProbes      = 64
)

// ZForwarding locates ZGC's forwarding tables. It is zero under other collectors.
type ZForwarding struct {
	// BadMask is the address of the mask of color bits that mark a reference as stale.
	BadMask    remote.Address
	OffsetMask remote.Address
	// Young and Old are arrays with a pointer to a C++ ZForwarding for each 2 MiB granule of the heap. Without
	// generations only Old is set.
	Young, Old remote.Address
	// YoungGood and OldGood are the addresses of the color masks of references that are up to date for that generation.
	YoungGood, OldGood                      remote.Address
	PageStart, Alignment, Length, EntriesAt remote.Offset
}

type zState struct {
	once sync.Once
	ZForwarding
}

// zPrefix returns the first letter of ZGC's type names. JDK 21 to 23 have two versions of ZGC, and use X for the one
// without generations.
func (o *Objects) zPrefix(need *vmstructs.Requirements) string {
	if !o.Format.ColoredLowBits && need.Optional("XHeap::_forwarding_table") != vmstructs.Absent {
		return "X"
	}
	return "Z"
}

func zHeap(r *remote.Reader, need *vmstructs.Requirements, z string) remote.Address {
	return r.Pointer(need.Static("Universe::_collectedHeap")).Add(need.Offset(z + "CollectedHeap::_heap"))
}

// ReadZForwarding finds ZGC's forwarding tables. The result is zero under another collector, or if they are not found.
func (o *Objects) ReadZForwarding() ZForwarding {
	if !o.vm.Enabled("UseZGC") {
		return ZForwarding{}
	}
	r, need := o.vm.NewReader(), o.vm.Tables.Require()
	z := o.zPrefix(need)
	globals := r.Pointer(need.Static(z + "GlobalsForVMStructs::_instance_p"))
	global := func(name string) remote.Address {
		return r.Pointer(globals.Add(need.Offset(z + "GlobalsForVMStructs::_" + z + name)))
	}
	f := ZForwarding{
		OffsetMask: r.Pointer(global("AddressOffsetMask")),
		PageStart:  need.Offset(z+"Forwarding::_virtual") + need.Offset(z+"VirtualMemory::_start"),
		Alignment:  need.Offset(z + "Forwarding::_object_alignment_shift"),
		Length:     need.Offset(z+"Forwarding::_entries") + need.Offset(z+"AttachedArrayForForwarding::_length"),
		EntriesAt:  need.Size(z + "Forwarding"),
	}
	if o.Format.ColoredLowBits {
		f.BadMask = global("PointerLoadBadMask")
		f.Young, f.Old = o.generationTable(r, "_ZN11ZGeneration6_youngE"), o.generationTable(r, "_ZN11ZGeneration4_oldE")
		f.YoungGood, _ = o.vm.Symbols.Lookup("ZPointerRemappedYoungMask")
		f.OldGood, _ = o.vm.Symbols.Lookup("ZPointerRemappedOldMask")
	} else {
		f.BadMask = global("AddressBadMask")
		f.Old = r.Pointer(zHeap(r, need, z).Add(
			need.Offset(z+"Heap::_forwarding_table") + need.Offset(z+"ForwardingTable::_map") + need.Offset(z+"GranuleMapForForwarding::_map")))
	}
	if r.Err != nil || need.Err() != nil {
		return ZForwarding{}
	}
	return f
}

// generationTable finds a ZGeneration's forwarding table. vmStructs does not list it, so this searches for the number of
// granules, which precedes it.
func (o *Objects) generationTable(r *remote.Reader, symbol string) remote.Address {
	end, _ := o.vm.Symbols.Lookup("ZAddressOffsetMax")
	granules := r.Pointer(end) >> zGranuleShift
	slot, _ := o.vm.Symbols.Lookup(symbol)
	fields := r.UpTo(r.Pointer(slot), 16*remote.WordSize)
	for at := remote.Offset(0); int(at) < len(fields); at += remote.WordSize {
		if fields.Pointer(at) == granules {
			return fields.Pointer(at + remote.WordSize)
		}
	}
	r.Fail("no forwarding table in %s", symbol)
	return 0
}

// forwarded returns where an object is now, given a reference to it and the address in that reference.
func (o *Objects) forwarded(r *remote.Reader, reference remote.Address, object Object) Object {
	o.z.once.Do(func() { o.z.ZForwarding = o.ReadZForwarding() })
	z := &o.z.ZForwarding
	if z.BadMask == 0 || object == 0 || reference&r.Pointer(z.BadMask) == 0 {
		return object
	}
	// Both remembered bits are set only in a reference from an old object to an old object.
	const remembered = 3 << 4
	switch {
	case z.Young == 0:
		return z.Relocated(r, object)
	case reference&r.Pointer(z.OldGood) != 0:
		return z.relocatedIn(r, z.pageIn(r, z.Young, object), object)
	case reference&r.Pointer(z.YoungGood) != 0 || reference&remembered == remembered:
		return z.relocatedIn(r, z.pageIn(r, z.Old, object), object)
	default:
		return z.Relocated(r, object)
	}
}

// pageIn returns the C++ ZForwarding of an object's page, or 0 if that page is not being evacuated.
func (z *ZForwarding) pageIn(r *remote.Reader, table remote.Address, object Object) remote.Address {
	if table == 0 {
		return 0
	}
	return r.Pointer(table.Word(int(remote.Address(object) & z.OffsetMask >> zGranuleShift)))
}

// Relocated returns an object's new address from the tables of either generation, or the same address if it has not
// moved.
func (z *ZForwarding) Relocated(r *remote.Reader, object Object) Object {
	page := z.pageIn(r, z.Young, object)
	if page == 0 {
		page = z.pageIn(r, z.Old, object)
	}
	return z.relocatedIn(r, page, object)
}

func (z *ZForwarding) relocatedIn(r *remote.Reader, page remote.Address, object Object) Object {
	if page == 0 {
		return object
	}
	offset := remote.Address(object) & z.OffsetMask
	index := (offset - r.Pointer(page.Add(z.PageStart))) >> r.U8(page.Add(z.Alignment))
	mask := r.U32(page.Add(z.Length)) - 1
	for probe := range uint32(maxForwardingProbes) {
		entry := r.Pointer(page.Add(z.EntriesAt).Word(int((wangHash(uint32(index)) + probe) & mask)))
		if entry&1 == 0 {
			// It has not been moved yet.
			return object
		}
		if entry>>zIndexShift == index {
			return Object(remote.Address(object) - offset + entry>>1&zOffsetMask)
		}
	}
	r.Fail("no end to the forwarding entries of %s", remote.Address(object))
	return 0
}

// ZPages locates ZGC's table of the pages that are in use. It is zero if that cannot be found.
type ZPages struct {
	table remote.Address
	top   remote.Offset
}

// ReadZPages finds ZGC's page table. The result is zero under another collector, or if it is not found.
func (o *Objects) ReadZPages() ZPages {
	if !o.vm.Enabled("UseZGC") {
		return ZPages{}
	}
	r, need := o.vm.NewReader(), o.vm.Tables.Require()
	z := o.zPrefix(need)
	pages := ZPages{top: need.Offset(z + "Page::_top"), table: r.Pointer(zHeap(r, need, z).Add(
		need.Offset(z+"Heap::_page_table") + need.Offset(z+"PageTable::_map") + need.Offset(z+"GranuleMapForPageTable::_map")))}
	if r.Err != nil || need.Err() != nil {
		return ZPages{}
	}
	return pages
}

// IsFree reports whether a range of bytes, at an offset in the heap, cannot be an object: it begins in no page, or ends
// past the allocated part of its page.
func (p ZPages) IsFree(r *remote.Reader, offset remote.Address, bytes int64) bool {
	if p.table == 0 {
		return false
	}
	page := r.Pointer(p.table.Word(int(offset >> zGranuleShift)))
	return page == 0 || offset+remote.Address(bytes) > r.Pointer(page.Add(p.top))
}

// wangHash is Thomas Wang's 32-bit integer hash, which the forwarding tables use.
func wangHash(key uint32) uint32 {
	key = key<<15 + ^key
	key ^= key >> 12
	key *= 5
	key ^= key >> 4
	key *= 2057
	return key ^ key>>16
}
