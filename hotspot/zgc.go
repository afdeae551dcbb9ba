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
	// badMask is where the JVM keeps the color bits that make a reference stale.
	badMask    Address
	offsetMask Address
	// young and old are arrays with a ZForwarding for each granule. Without generations only old is set.
	young, old Address
	// youngGood and oldGood hold the color bits of references that each generation's moves have not outdated.
	youngGood, oldGood                      Address
	pageStart, alignment, length, entriesAt Offset
}

type zState struct {
	once sync.Once
	zForwarding
}

func (vm *VM) readZForwarding() zForwarding {
	if !vm.Enabled("UseZGC") {
		return zForwarding{}
	}
	r, need, z := vm.reader(), vm.tables.require(), "Z"
	if !vm.objects.ColoredLowBits && need.optional("XHeap::_forwarding_table") != absent {
		z = "X"
	}
	globals := r.pointer(need.static(z + "GlobalsForVMStructs::_instance_p"))
	global := func(name string) Address {
		return r.pointer(globals.Add(need.offset(z + "GlobalsForVMStructs::_" + z + name)))
	}
	f := zForwarding{
		offsetMask: r.pointer(global("AddressOffsetMask")),
		pageStart:  need.offset(z+"Forwarding::_virtual") + need.offset(z+"VirtualMemory::_start"),
		alignment:  need.offset(z + "Forwarding::_object_alignment_shift"),
		length:     need.offset(z+"Forwarding::_entries") + need.offset(z+"AttachedArrayForForwarding::_length"),
		entriesAt:  need.size(z + "Forwarding"),
	}
	if vm.objects.ColoredLowBits {
		f.badMask = global("PointerLoadBadMask")
		f.young, f.old = vm.generationTable(r, "_ZN11ZGeneration6_youngE"), vm.generationTable(r, "_ZN11ZGeneration4_oldE")
		f.youngGood, _ = vm.symbols.Lookup("ZPointerRemappedYoungMask")
		f.oldGood, _ = vm.symbols.Lookup("ZPointerRemappedOldMask")
	} else {
		f.badMask = global("AddressBadMask")
		f.old = r.pointer(r.pointer(need.static("Universe::_collectedHeap")).Add(need.offset(z+"CollectedHeap::_heap") +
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
	if z.badMask == 0 || object == 0 || reference&r.pointer(z.badMask) == 0 {
		return object
	}
	offset := Address(object) & z.offsetMask
	pageIn := func(table Address) Address { return r.pointer(table.word(int(offset >> zGranuleShift))) }
	var page Address
	// Both remembered bits are set only in a reference from an old object to an old object.
	const remembered = 3 << 4
	switch {
	case z.young == 0:
		page = pageIn(z.old)
	case reference&r.pointer(z.oldGood) != 0:
		page = pageIn(z.young)
	case reference&r.pointer(z.youngGood) != 0 || reference&remembered == remembered:
		page = pageIn(z.old)
	default:
		if page = pageIn(z.young); page == 0 {
			page = pageIn(z.old)
		}
	}
	if page == 0 {
		return object
	}
	index := (offset - r.pointer(page.Add(z.pageStart))) >> r.u8(page.Add(z.alignment))
	mask := r.u32(page.Add(z.length)) - 1
	for probe := range uint32(maxForwardingProbes) {
		entry := r.pointer(page.Add(z.entriesAt).word(int((wangHash(uint32(index)) + probe) & mask)))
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

// wangHash is Thomas Wang's 32-bit integer hash, by which the tables are filled.
func wangHash(key uint32) uint32 {
	key = key<<15 + ^key
	key ^= key >> 12
	key *= 5
	key ^= key >> 4
	key *= 2057
	return key ^ key>>16
}
