package mempool

import (
	"cmp"
	"errors"

	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
)

// HeapRanges returns the addresses that are reserved for the Java heap. ZGC has none: its heap is a file in memory.
func (p *Pools) HeapRanges() ([]remote.Range, error) {
	if p.vm.Collector() == vmstructs.ZGC {
		return nil, nil
	}
	r, need := p.vm.NewReader(), p.vm.Tables.Require()
	reserved := r.Pointer(need.Static("Universe::_collectedHeap")).Add(need.Offset("CollectedHeap::_reserved"))
	heap := remote.WholePages(r.Pointer(reserved.Add(need.Offset("MemRegion::_start"))), remote.WordSize*r.I64(reserved.Add(need.Offset("MemRegion::_word_size"))))
	return []remote.Range{heap}, cmp.Or(need.Err(), r.Err)
}

// errSpacesStripped means that libjvm lacks the symbols that lead to the metaspace.
var errSpacesStripped = errors.New("libjvm has no symbol table; install its debug package")

// MetaspaceRanges returns the addresses that are reserved for classes' metadata, the shared archive's included.
func (p *Pools) MetaspaceRanges() ([]remote.Range, error) {
	const maxNodes = 1 << 16
	r := p.vm.NewReader()
	var ranges []remote.Range
	for _, symbols := range [][2]string{
		{"_ZN9metaspace16MetaspaceContext23_nonclass_space_contextE", "_ZN9Metaspace11_space_listE"},
		{"_ZN9metaspace16MetaspaceContext20_class_space_contextE", "_ZN9Metaspace17_class_space_listE"},
	} {
		// A MetaspaceContext holds a name and then its VirtualSpaceList, which holds a vtable, a name and its first
		// node. In older releases the list starts with the node. Without compressed class pointers there is no class
		// space.
		var node remote.Address
		if context, ok := p.vm.Symbols.Lookup(symbols[0]); ok {
			context = r.Pointer(context)
			if context != 0 {
				node = r.Pointer(r.Pointer(context.Word(1)).Word(2))
			}
		} else if list, ok := p.vm.Symbols.Lookup(symbols[1]); !ok {
			return nil, errSpacesStripped
		} else {
			list = r.Pointer(list)
			if list != 0 {
				node = r.Pointer(list)
			}
		}
		for node != 0 && r.Err == nil {
			fields := r.Block(node, 6*remote.WordSize, 6*remote.WordSize)
			reserved := reservedByNode(fields)
			if reserved.Start == 0 || len(ranges) == maxNodes {
				r.Fail("the metaspace's node %d, at %s", len(ranges), node)
			}
			ranges, node = append(ranges, reserved), fields.Pointer(0)
		}
	}
	if base := p.vm.Tables.OptionalStatic("MetaspaceObj::_shared_metaspace_base", "MetaspaceObj::_aot_metaspace_base"); base != 0 {
		start, end := r.Pointer(base), r.Pointer(p.vm.Tables.OptionalStatic("MetaspaceObj::_shared_metaspace_top", "MetaspaceObj::_aot_metaspace_top"))
		ranges = append(ranges, remote.WholePages(start, int64(end-start)))
	}
	return ranges, r.Err
}

// reservedByNode returns the range that a VirtualSpaceNode has reserved, by searching its fields for a ReservedSpace: a
// base and a size. Before that come the pointer to the next node and, in older releases, a flag and the same range in
// words.
func reservedByNode(fields remote.Block) (reserved remote.Range) {
	for at := remote.Offset(remote.WordSize); int(at+2*remote.WordSize) <= len(fields); at += remote.WordSize {
		start, size := fields.Pointer(at), fields.I64(at+remote.WordSize)
		if remote.IsPageStart(start) && size > 0 && size < remote.MaxSize && (reserved.Start == 0 || reserved.Start == start) {
			reserved = remote.RangeOf(start, size)
		}
	}
	return reserved
}
