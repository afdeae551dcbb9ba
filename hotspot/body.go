package hotspot

import "slices"

// Body is the machine code of a compilation, with the places in it that the JVM describes.
type Body struct {
	Start        Address
	Instructions []byte
	// Records are the pcs, in order, that have scopes. Safepoints are those of them that do whatever the JVM's
	// flags: the return address of each call that may stop the thread, and each poll.
	Records, Safepoints []Address
	// NullChecks leads from each access that may fault on null to the code that then runs.
	NullChecks map[Address]Address
}

const (
	maxInstructionBytes = 1 << 20
	maxSafepoints       = 1 << 15
)

// oopMapCount returns the number of a compilation's safepoints, each of which has an oop map.
func (vm *VM) oopMapCount(header block) (maps Address, count int, ok bool) {
	r := vm.reader()
	mapsAt, countAt := vm.tables.optional("CodeBlob::_oop_maps"), vm.tables.optional("ImmutableOopMapSet::_count", "OopMapSet::_om_count")
	if mapsAt == absent || countAt == absent {
		return 0, 0, false
	}
	if maps = header.pointer(mapsAt); maps != 0 {
		count = int(r.i32(maps.Add(countAt)))
	}
	return maps, count, r.err == nil && count >= 0 && count <= maxSafepoints
}

// Body reads a compilation's code, or returns ErrStale.
func (c *Code) Body(n *NMethod) (Body, error) {
	r := c.vm.reader()
	header := r.block(n.blob, int(c.vm.code.HeaderSize), maxStructSize)
	end := n.blob.Add(Offset(header.i32(c.vm.tables.optional("nmethod::_stub_offset"))))
	body := Body{
		Start: n.code, Instructions: r.block(n.code, int(int64(end-n.code)), maxInstructionBytes),
		NullChecks: c.vm.nullChecks(r, n, header), Records: make([]Address, len(n.records)),
	}
	for i, record := range n.records {
		body.Records[i] = n.code.Add(Offset(record.offset))
	}
	if body.Safepoints = body.Records; n.Exact {
		mapped := c.vm.oopMapPCs(r, n, header)
		body.Safepoints = slices.DeleteFunc(slices.Clone(body.Records), func(pc Address) bool { return !mapped[pc] })
	}
	if r.err != nil || !c.alive(n) {
		return Body{}, ErrStale
	}
	return body, nil
}

func (vm *VM) oopMapPCs(r *reader, n *NMethod, header block) map[Address]bool {
	maps, count, ok := vm.oopMapCount(header)
	if !ok {
		r.fail("the oop maps of %s", n.blob)
		return nil
	}
	mapped := make(map[Address]bool, count)
	if setSize, immutable := vm.tables.sizes["ImmutableOopMapSet"]; immutable {
		// The set is followed by pairs of ints: a pc's offset, and its map's.
		pairs := r.block(maps.Add(setSize), count*wordSize, maxSafepoints*wordSize)
		for at := 0; at < len(pairs); at += wordSize {
			mapped[n.code.Add(Offset(pairs.i32(Offset(at))))] = true
		}
	} else {
		list, offsetAt := r.pointer(maps.Add(vm.tables.optional("OopMapSet::_om_data"))), vm.tables.optional("OopMap::_pc_offset")
		for i := range count {
			mapped[n.code.Add(Offset(r.i32(r.pointer(list.word(i)).Add(offsetAt))))] = true
		}
	}
	return mapped
}

// nullChecks reads a table that is a count, and as many pairs of offsets. An empty one lacks even the count.
func (vm *VM) nullChecks(r *reader, n *NMethod, header block) map[Address]Address {
	offset := func(name string) Offset {
		f, _ := vm.tables.find(name)
		if f.typeName == "int" {
			return Offset(header.i32(f.offset))
		}
		return Offset(header.u16(f.offset))
	}
	base, begin, end := n.blob, offset("nmethod::_nul_chk_table_offset"), offset("nmethod::_nmethod_end_offset")
	if vm.code.immutableData != absent {
		base, end = header.pointer(vm.code.immutableData), offset("nmethod::_handler_table_offset")
	}
	table := r.block(base.Add(begin), max(int(end-begin), 0), maxSafepoints*wordSize)
	checks := map[Address]Address{}
	for i := range min(int(table.u32(0)), len(table)/wordSize) {
		pair := Offset(4 + i*wordSize)
		checks[n.code.Add(Offset(table.i32(pair)))] = n.code.Add(Offset(table.i32(pair + 4)))
	}
	return checks
}
