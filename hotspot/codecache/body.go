package codecache

import (
	"slices"

	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
)

// Body is the machine code of a compiled method, with the pcs for which the JVM has debug information.
type Body struct {
	Start        remote.Address
	Instructions []byte
	// Records are the pcs that have debug information, in order. Safepoints are those that have it regardless of the
	// JVM's flags: the return address of each call that may stop the thread, and each safepoint poll.
	Records, Safepoints []remote.Address
	// NullChecks maps each instruction that may fault on a null reference to the code that then runs.
	NullChecks map[remote.Address]remote.Address
}

const (
	maxInstructionBytes = 1 << 20
	maxSafepoints       = 1 << 15
)

// oopMapCount returns the address of a compilation's oop maps, and their number. Each safepoint has one.
func (cc *CodeCache) oopMapCount(header remote.Block) (maps remote.Address, count int, ok bool) {
	r := cc.vm.NewReader()
	mapsAt, countAt := cc.vm.Tables.Optional("CodeBlob::_oop_maps"), cc.vm.Tables.Optional("ImmutableOopMapSet::_count", "OopMapSet::_om_count")
	if mapsAt == vmstructs.Absent || countAt == vmstructs.Absent {
		return 0, 0, false
	}
	maps = header.Pointer(mapsAt)
	if maps != 0 {
		count = int(r.I32(maps.Add(countAt)))
	}
	return maps, count, r.Err == nil && count >= 0 && count <= maxSafepoints
}

// Body reads a compilation's code, or returns ErrStale.
func (c *Resolver) Body(n *NMethod) (Body, error) {
	r := c.vm.NewReader()
	header := r.Block(n.blob, int(c.code.Blobs.HeaderSize), vmstructs.MaxStructSize)
	end := n.blob.Add(remote.Offset(header.I32(c.vm.Tables.Optional("nmethod::_stub_offset"))))
	body := Body{
		Start: n.code, Instructions: r.Block(n.code, int(int64(end-n.code)), maxInstructionBytes),
		NullChecks: c.code.nullChecks(r, n, header), Records: make([]remote.Address, len(n.records)),
	}
	for i, record := range n.records {
		body.Records[i] = n.code.Add(remote.Offset(record.offset))
	}
	body.Safepoints = body.Records
	if n.Exact {
		mapped := c.code.oopMapPCs(r, n, header)
		body.Safepoints = slices.DeleteFunc(slices.Clone(body.Records), func(pc remote.Address) bool { return !mapped[pc] })
	}
	if r.Err != nil || !c.alive(n) {
		return Body{}, ErrStale
	}
	return body, nil
}

func (cc *CodeCache) oopMapPCs(r *remote.Reader, n *NMethod, header remote.Block) map[remote.Address]bool {
	maps, count, ok := cc.oopMapCount(header)
	if !ok {
		r.Fail("the oop maps of %s", n.blob)
		return nil
	}
	mapped := make(map[remote.Address]bool, count)
	if setSize, immutable := cc.vm.Tables.Sizes["ImmutableOopMapSet"]; immutable {
		// The set is followed by pairs of ints: the offset of a pc, and that of its oop map.
		pairs := r.Block(maps.Add(setSize), count*remote.WordSize, maxSafepoints*remote.WordSize)
		for at := 0; at < len(pairs); at += remote.WordSize {
			mapped[n.code.Add(remote.Offset(pairs.I32(remote.Offset(at))))] = true
		}
	} else {
		list, offsetAt := r.Pointer(maps.Add(cc.vm.Tables.Optional("OopMapSet::_om_data"))), cc.vm.Tables.Optional("OopMap::_pc_offset")
		for i := range count {
			mapped[n.code.Add(remote.Offset(r.I32(r.Pointer(list.Word(i)).Add(offsetAt))))] = true
		}
	}
	return mapped
}

// nullChecks reads the table of implicit null checks: a count, and that many pairs of offsets. An empty table has no
// count either.
func (cc *CodeCache) nullChecks(r *remote.Reader, n *NMethod, header remote.Block) map[remote.Address]remote.Address {
	offset := func(name string) remote.Offset {
		f, _ := cc.vm.Tables.Find(name)
		if f.TypeName == "int" {
			return remote.Offset(header.I32(f.Offset))
		}
		return remote.Offset(header.U16(f.Offset))
	}
	base, begin, end := n.blob, offset("nmethod::_nul_chk_table_offset"), offset("nmethod::_nmethod_end_offset")
	if cc.Blobs.immutableData != vmstructs.Absent {
		base, end = header.Pointer(cc.Blobs.immutableData), offset("nmethod::_handler_table_offset")
	}
	table := r.Block(base.Add(begin), max(int(end-begin), 0), maxSafepoints*remote.WordSize)
	checks := map[remote.Address]remote.Address{}
	for i := range min(int(table.U32(0)), len(table)/remote.WordSize) {
		pair := remote.Offset(4 + i*remote.WordSize)
		checks[n.code.Add(remote.Offset(table.I32(pair)))] = n.code.Add(remote.Offset(table.I32(pair + 4)))
	}
	return checks
}
