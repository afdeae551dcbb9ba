package hotspot

import "sync"

// ZGC moves objects while the program runs, and mends a reference only when the program next loads
// it, or in the next cycle. Until then its color is bad, and a forwarding table has the new place.

const (
	zGranuleShift = 21
	// A forwarding entry is a populated bit, 45 bits of new offset, and the object's index in its old page.
	zIndexShift, zOffsetMask = 46, 1<<45 - 1
	maxForwardingProbes      = 64
)

// zForwarding places ZGC's forwarding tables. It is zero under other collectors.
type zForwarding struct {
	// BadMask is where the JVM keeps the color bits that make a reference stale.
	BadMask    Address
	OffsetMask Address
	// Young and Old are arrays with a ZForwarding for each granule. Without generations only Old is set.
	Young, Old Address
	// YoungGood and OldGood hold the color bits of references that each generation's moves have not outdated.
	YoungGood, OldGood                      Address
	PageStart, Alignment, Length, EntriesAt Offset
}

type zState struct {
	once sync.Once
	zForwarding
}

// zPrefix begins the names of ZGC's types. JDK 21 to 23 have two collectors, and call the one without generations X.
func (vm *VM) zPrefix(need *requirements) string {
	if !vm.objects.ColoredLowBits && need.optional("XHeap::_forwarding_table") != absent {
		return "X"
	}
	return "Z"
}

func zHeap(r *reader, need *requirements, z string) Address {
	return r.pointer(need.static("Universe::_collectedHeap")).Add(need.offset(z + "CollectedHeap::_heap"))
}

func (vm *VM) readZForwarding() zForwarding {
	if !vm.Enabled("UseZGC") {
		return zForwarding{}
	}
	r, need := vm.reader(), vm.tables.require()
	z := vm.zPrefix(need)
	globals := r.pointer(need.static(z + "GlobalsForVMStructs::_instance_p"))
	global := func(name string) Address {
		return r.pointer(globals.Add(need.offset(z + "GlobalsForVMStructs::_" + z + name)))
	}
	f := zForwarding{
		OffsetMask: r.pointer(global("AddressOffsetMask")),
		PageStart:  need.offset(z+"Forwarding::_virtual") + need.offset(z+"VirtualMemory::_start"),
		Alignment:  need.offset(z + "Forwarding::_object_alignment_shift"),
		Length:     need.offset(z+"Forwarding::_entries") + need.offset(z+"AttachedArrayForForwarding::_length"),
		EntriesAt:  need.size(z + "Forwarding"),
	}
	if vm.objects.ColoredLowBits {
		f.BadMask = global("PointerLoadBadMask")
		f.Young, f.Old = vm.generationTable(r, "_ZN11ZGeneration6_youngE"), vm.generationTable(r, "_ZN11ZGeneration4_oldE")
		f.YoungGood, _ = vm.symbols.Lookup("ZPointerRemappedYoungMask")
		f.OldGood, _ = vm.symbols.Lookup("ZPointerRemappedOldMask")
	} else {
		f.BadMask = global("AddressBadMask")
		f.Old = r.pointer(zHeap(r, need, z).Add(
			need.offset(z+"Heap::_forwarding_table") + need.offset(z+"ForwardingTable::_map") + need.offset(z+"GranuleMapForForwarding::_map")))
	}
	if r.err != nil || need.err() != nil {
		return zForwarding{}
	}
	return f
}

// generationTable finds a ZGeneration's forwarding table, which is in no table, by the granule count before it.
func (vm *VM) generationTable(r *reader, symbol string) Address {
	end, _ := vm.symbols.Lookup("ZAddressOffsetMax")
	granules := r.pointer(end) >> zGranuleShift
	slot, _ := vm.symbols.Lookup(symbol)
	fields := r.upTo(r.pointer(slot), 16*wordSize)
	for at := Offset(0); int(at) < len(fields); at += wordSize {
		if fields.pointer(at) == granules {
			return fields.pointer(at + wordSize)
		}
	}
	r.fail("no forwarding table in %s", symbol)
	return 0
}

// forwarded returns where an object is now, given a reference to it and the address in that reference.
func (vm *VM) forwarded(r *reader, reference Address, object Object) Object {
	vm.z.once.Do(func() { vm.z.zForwarding = vm.readZForwarding() })
	z := &vm.z.zForwarding
	if z.BadMask == 0 || object == 0 || reference&r.pointer(z.BadMask) == 0 {
		return object
	}
	// Both remembered bits are set only in a reference from an old object to an old object.
	const remembered = 3 << 4
	switch {
	case z.Young == 0:
		return z.relocated(r, object)
	case reference&r.pointer(z.OldGood) != 0:
		return z.relocatedIn(r, z.pageIn(r, z.Young, object), object)
	case reference&r.pointer(z.YoungGood) != 0 || reference&remembered == remembered:
		return z.relocatedIn(r, z.pageIn(r, z.Old, object), object)
	default:
		return z.relocated(r, object)
	}
}

// pageIn returns the ZForwarding of an object's page, or 0 if that page is not being emptied.
func (z *zForwarding) pageIn(r *reader, table Address, object Object) Address {
	if table == 0 {
		return 0
	}
	return r.pointer(table.word(int(Address(object) & z.OffsetMask >> zGranuleShift)))
}

// relocated looks for an object's new place in both generations.
func (z *zForwarding) relocated(r *reader, object Object) Object {
	page := z.pageIn(r, z.Young, object)
	if page == 0 {
		page = z.pageIn(r, z.Old, object)
	}
	return z.relocatedIn(r, page, object)
}

func (z *zForwarding) relocatedIn(r *reader, page Address, object Object) Object {
	if page == 0 {
		return object
	}
	offset := Address(object) & z.OffsetMask
	index := (offset - r.pointer(page.Add(z.PageStart))) >> r.u8(page.Add(z.Alignment))
	mask := r.u32(page.Add(z.Length)) - 1
	for probe := range uint32(maxForwardingProbes) {
		entry := r.pointer(page.Add(z.EntriesAt).word(int((wangHash(uint32(index)) + probe) & mask)))
		if entry&1 == 0 {
			// It has not been moved yet.
			return object
		}
		if entry>>zIndexShift == index {
			return Object(Address(object) - offset + entry>>1&zOffsetMask)
		}
	}
	r.fail("no end to the forwarding entries of %s", Address(object))
	return 0
}

// zPages places ZGC's table of the pages that are in use. It is zero where that cannot be found.
type zPages struct {
	table Address
	top   Offset
}

func (vm *VM) readZPages() zPages {
	if !vm.Enabled("UseZGC") {
		return zPages{}
	}
	r, need := vm.reader(), vm.tables.require()
	z := vm.zPrefix(need)
	pages := zPages{top: need.offset(z + "Page::_top"), table: r.pointer(zHeap(r, need, z).Add(
		need.offset(z+"Heap::_page_table") + need.offset(z+"PageTable::_map") + need.offset(z+"GranuleMapForPageTable::_map")))}
	if r.err != nil || need.err() != nil {
		return zPages{}
	}
	return pages
}

// isFree reports whether the bytes at an offset in the heap begin in no page, or end past what that has given out.
func (p zPages) isFree(r *reader, offset Address, bytes int64) bool {
	if p.table == 0 {
		return false
	}
	page := r.pointer(p.table.word(int(offset >> zGranuleShift)))
	return page == 0 || offset+Address(bytes) > r.pointer(page.Add(p.top))
}

// wangHash is Thomas Wang's 32-bit integer hash, by which the tables are filled.
func wangHash(key uint32) uint32 {
	key = key<<15 + ^key
	key ^= key >> 12
	key *= 5
	key ^= key >> 4
	key *= 2057
	return key ^ key>>16
}
