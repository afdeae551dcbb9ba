package hotspot

import (
	"fmt"
	"strings"
)

// maxCodeHeaps is the most that a segmented code cache has.
const maxCodeHeaps = 4

// CodeHeap is one part of the code cache.
type CodeHeap struct {
	// Low and High bound the reserved space, which is not all committed.
	Low, High    Address
	SegmentMap   Address
	SegmentShift uint8
}

// Relative is a field of a CodeBlob that holds an address in one of two ways.
type Relative struct {
	Offset Offset
	// Size is 8 for an address, and 4 for a distance from the blob.
	Size uint8
}

func (f Relative) in(header block, blob Address) Address {
	if f.Size == wordSize {
		return header.pointer(f.Offset)
	}
	return blob.Add(Offset(header.i32(f.Offset)))
}

type codeLayout struct {
	BlobLayout
	heap, heaps                      Address
	heapsLength, heapsData           Offset
	memory, segmentMap, segmentShift Offset
	low, lowBoundary, highBoundary   Offset
	blockUsed                        Offset

	method, level Offset
	// The debug data is inside the blob, unless immutableData and mutableData are present.
	immutableData, immutableSize, mutableData, mutableSize Offset
	pcs, pcsEnd, scopesEnd, metadata                       Offset
	scopes                                                 Relative
}

// relative finds a field that is an address under one name and a distance under the others.
func relative(need *requirements, address string, distances ...string) Relative {
	if offset := need.optional(address); offset != absent {
		return Relative{Offset: offset, Size: wordSize}
	}
	return Relative{Offset: need.offset(distances...), Size: 4}
}

func newBlobLayout(need *requirements) BlobLayout {
	return BlobLayout{
		BlockSize: need.size("HeapBlock"), HeaderSize: need.size("nmethod"), Name: need.offset("CodeBlob::_name"), Size: need.offset("CodeBlob::_size"),
		Code: relative(need, "CodeBlob::_code_begin", "CodeBlob::_code_offset"), CompileID: need.offset("nmethod::_compile_id"),
	}
}

func newCodeLayout(need *requirements) codeLayout {
	l := codeLayout{
		BlobLayout: newBlobLayout(need),
		memory:     need.offset("CodeHeap::_memory"), segmentMap: need.offset("CodeHeap::_segmap"),
		segmentShift: need.offset("CodeHeap::_log2_segment_size"), low: need.offset("VirtualSpace::_low"),
		lowBoundary: need.offset("VirtualSpace::_low_boundary"), highBoundary: need.offset("VirtualSpace::_high_boundary"),
		blockUsed:     need.offset("HeapBlock::Header::_used"),
		method:        need.offset("nmethod::_method", "CompiledMethod::_method"),
		level:         need.offset("nmethod::_comp_level"),
		pcs:           need.offset("nmethod::_scopes_pcs_offset"),
		scopes:        relative(need, "CompiledMethod::_scopes_data_begin", "nmethod::_scopes_data_offset"),
		immutableData: need.optional("nmethod::_immutable_data"), mutableData: need.optional("CodeBlob::_mutable_data"),
	}
	if l.heap = need.optionalStatic("CodeCache::_heap"); l.heap == 0 {
		l.heaps = need.static("CodeCache::_heaps")
		l.heapsLength = need.offset("GrowableArrayBase::_len", "GenericGrowableArray::_len")
		l.heapsData = need.offset("GrowableArray<int>::_data")
	}
	if l.immutableData == absent {
		l.pcsEnd, l.scopesEnd = need.offset("nmethod::_dependencies_offset"), l.pcs
	} else {
		l.immutableSize = need.offset("nmethod::_immutable_data_size")
	}
	if l.mutableData == absent {
		l.metadata = need.offset("nmethod::_metadata_offset")
	} else {
		l.metadata, l.mutableSize = need.offset("CodeBlob::_relocation_size"), need.offset("CodeBlob::_mutable_data_size")
	}
	return l
}

// codeHeapAddresses returns the address of each CodeHeap structure.
func (vm *VM) codeHeapAddresses(r *reader) []Address {
	l := &vm.code
	if l.heap != 0 {
		return []Address{r.pointer(l.heap)}
	}
	array := r.pointer(l.heaps)
	data := r.block(r.pointer(array.Add(l.heapsData)), int(r.i32(array.Add(l.heapsLength)))*wordSize, maxCodeHeaps*wordSize)
	heaps := make([]Address, len(data)/wordSize)
	for i := range heaps {
		heaps[i] = data.pointer(Offset(i * wordSize))
	}
	return heaps
}

func (vm *VM) codeHeaps() ([]CodeHeap, error) {
	r, l := vm.reader(), &vm.code
	var heaps []CodeHeap
	for _, at := range vm.codeHeapAddresses(r) {
		heap := CodeHeap{
			Low: r.pointer(at.Add(l.memory + l.lowBoundary)), High: r.pointer(at.Add(l.memory + l.highBoundary)),
			SegmentMap: r.pointer(at.Add(l.segmentMap + l.low)), SegmentShift: r.u8(at.Add(l.segmentShift)),
		}
		if heap.SegmentShift > 12 || heap.High < heap.Low {
			r.fail("code heap %+v", heap)
		}
		heaps = append(heaps, heap)
	}
	return heaps, r.err
}

// blobAt finds the CodeBlob that holds a pc. Each byte of a segment map says how many segments to go back.
func (c *Code) blobAt(r *reader, pc Address) Address {
	const free, maxHops = 0xff, 512
	for _, heap := range c.heaps {
		if pc < heap.Low || pc >= heap.High {
			continue
		}
		segment := (pc - heap.Low) >> heap.SegmentShift
		for range maxHops {
			back := Address(r.u8(heap.SegmentMap + segment))
			if back == 0 {
				return (heap.Low + segment<<heap.SegmentShift).Add(c.vm.code.BlockSize)
			}
			if back == free || back > segment {
				break
			}
			segment -= back
		}
	}
	r.fail("no code at %s", pc)
	return 0
}

// StubName names generated code that belongs to no method.
func (c *Code) StubName(pc Address) (string, error) {
	r := c.vm.reader()
	name := r.cString(r.pointer(c.blobAt(r, pc).Add(c.vm.code.Name)))
	if r.err != nil {
		return "", fmt.Errorf("%w: %w", ErrStale, r.err)
	}
	if name == "nmethod" {
		return "", ErrStale
	}
	if routine := c.stubRoutineAt(pc); routine != "" {
		return routine, nil
	}
	return name, nil
}

type stubRoutine struct {
	begin, end Address
	name       string
}

// stubRoutineAt names one of the many routines that share a blob. It needs libjvm's symbol table.
func (c *Code) stubRoutineAt(pc Address) string {
	const maxRoutines = 2048
	r := c.vm.reader()
	list, _ := c.vm.symbols.Lookup("_ZN12StubCodeDesc5_listE")
	// New routines go to the front, and some are generated long after start-up.
	if head := r.pointer(list); head != c.stubHead {
		c.stubHead, c.stubs = head, nil
		for at := head; at != 0 && r.err == nil && len(c.stubs) < maxRoutines; {
			// A StubCodeDesc is {next, group, name, begin, end}, with a small index before begin in JDK 8.
			desc := r.block(at, 6*wordSize, 6*wordSize)
			begin := Offset(3 * wordSize)
			if !c.contains(desc.pointer(begin)) {
				begin += wordSize
			}
			c.stubs = append(c.stubs, stubRoutine{desc.pointer(begin), desc.pointer(begin + wordSize), routineName(r.cString(desc.pointer(2 * wordSize)))})
			at = desc.pointer(0)
		}
	}
	for _, stub := range c.stubs {
		if pc >= stub.begin && pc < stub.end {
			return stub.name
		}
	}
	return ""
}

// routineName drops what JDK 26 and later add to a routine's name, so that it is the same in every release.
func routineName(name string) string {
	if plain := strings.TrimSuffix(strings.TrimPrefix(name, "Stub Generator "), " (stub gen)"); plain != name {
		name = strings.TrimSuffix(plain, "_stub")
	}
	return intern(name)
}

func (c *Code) contains(pc Address) bool {
	for _, heap := range c.heaps {
		if pc >= heap.Low && pc < heap.High {
			return true
		}
	}
	return false
}
