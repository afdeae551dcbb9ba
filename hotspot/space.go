package hotspot

import (
	"cmp"
	"errors"
)

// Range is the addresses from Start up to End.
type Range struct{ Start, End Address }

func sized(start Address, bytes int64) Range { return Range{start, start + Address(bytes)} }

func wholePages(start Address, bytes int64) Range {
	return Range{start &^ (pageSize - 1), (start + Address(bytes) + pageSize - 1) &^ (pageSize - 1)}
}

// HeapRanges returns the addresses that are reserved for the Java heap. ZGC has none: its heap is a file in memory.
func (vm *VM) HeapRanges() ([]Range, error) {
	if vm.Collector() == ZGC {
		return nil, nil
	}
	r, need := vm.reader(), vm.tables.require()
	reserved := r.pointer(need.static("Universe::_collectedHeap")).Add(need.offset("CollectedHeap::_reserved"))
	heap := wholePages(r.pointer(reserved.Add(need.offset("MemRegion::_start"))), wordSize*r.i64(reserved.Add(need.offset("MemRegion::_word_size"))))
	return []Range{heap}, cmp.Or(need.err(), r.err)
}

// CodeRanges returns the addresses that are reserved for the code cache and its maps.
func (vm *VM) CodeRanges() ([]Range, error) {
	heaps, err := vm.codeHeaps()
	var ranges []Range
	for _, heap := range heaps {
		ranges = append(ranges, Range{heap.Low, heap.High}, wholePages(heap.SegmentMap, int64(heap.High-heap.Low)>>heap.SegmentShift))
	}
	return ranges, err
}

// StackRanges returns the stacks of the Java threads.
func (vm *VM) StackRanges() ([]Range, error) {
	const maxStackBytes = 1 << 30 // as -Xss allows
	threads, err := vm.Threads()
	ranges := make([]Range, 0, len(threads))
	for _, thread := range threads {
		r := vm.reader()
		top, size := r.pointer(Address(thread).Add(vm.threads.StackBase)), r.i64(Address(thread).Add(vm.threads.StackSize))
		// A thread may have ended meanwhile.
		if r.err == nil && top%pageSize == 0 && size > 0 && size <= maxStackBytes {
			ranges = append(ranges, wholePages(top-Address(size), size))
		}
	}
	return ranges, err
}

// errSpacesStripped means that libjvm lacks the symbols that lead to the metaspace.
var errSpacesStripped = errors.New("libjvm has no symbol table; install its debug package")

// MetaspaceRanges returns the addresses that are reserved for classes' metadata, the shared archive's included.
func (vm *VM) MetaspaceRanges() ([]Range, error) {
	const maxNodes = 1 << 16
	r := vm.reader()
	var ranges []Range
	for _, symbols := range [][2]string{
		{"_ZN9metaspace16MetaspaceContext23_nonclass_space_contextE", "_ZN9Metaspace11_space_listE"},
		{"_ZN9metaspace16MetaspaceContext20_class_space_contextE", "_ZN9Metaspace17_class_space_listE"},
	} {
		// A context has a name and then its list, and that list has a vtable, a name and its first node. An older list
		// starts with the node. Without compressed class pointers there is no class space.
		var node Address
		if context, ok := vm.symbols.Lookup(symbols[0]); ok {
			if context = r.pointer(context); context != 0 {
				node = r.pointer(r.pointer(context.word(1)).word(2))
			}
		} else if list, ok := vm.symbols.Lookup(symbols[1]); !ok {
			return nil, errSpacesStripped
		} else if list = r.pointer(list); list != 0 {
			node = r.pointer(list)
		}
		for node != 0 && r.err == nil {
			fields := r.block(node, 6*wordSize, 6*wordSize)
			reserved := reservedByNode(fields)
			if reserved.Start == 0 || len(ranges) == maxNodes {
				r.fail("the metaspace's node %d, at %s", len(ranges), node)
			}
			ranges, node = append(ranges, reserved), fields.pointer(0)
		}
	}
	if base := vm.tables.optionalStatic("MetaspaceObj::_shared_metaspace_base", "MetaspaceObj::_aot_metaspace_base"); base != 0 {
		start, end := r.pointer(base), r.pointer(vm.tables.optionalStatic("MetaspaceObj::_shared_metaspace_top", "MetaspaceObj::_aot_metaspace_top"))
		ranges = append(ranges, wholePages(start, int64(end-start)))
	}
	return ranges, r.err
}

// reservedByNode finds a VirtualSpaceNode's ReservedSpace, which is a base and a size. Before it there is the next
// node, and in older releases a flag and the same range in words.
func reservedByNode(fields block) (reserved Range) {
	for at := Offset(wordSize); int(at+2*wordSize) <= len(fields); at += wordSize {
		start, size := fields.pointer(at), fields.i64(at+wordSize)
		if isPage(start) && size > 0 && size < maxSize && (reserved.Start == 0 || reserved.Start == start) {
			reserved = sized(start, size)
		}
	}
	return reserved
}

func isPage(address Address) bool { return address != 0 && address%pageSize == 0 && address < maxSize }
