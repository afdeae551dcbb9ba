// Package codecache reads the JVM's generated code and its methods. It turns a pc or a Method pointer into Java
// frames, with inlined methods and line numbers.
package codecache

import (
	"fmt"
	"strings"

	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
)

// CodeCache reads the code and methods of one JVM. It is safe for concurrent use.
type CodeCache struct {
	Blobs   BlobFields
	Methods MethodFields

	vm      *vmstructs.VM
	objects *oops.Objects
}

// New looks up the layout of code and methods, and records in need the fields that the JVM lacks.
func New(vm *vmstructs.VM, objects *oops.Objects, need *vmstructs.Requirements) *CodeCache {
	return &CodeCache{vm: vm, objects: objects, Blobs: newBlobFields(need), Methods: newMethodFields(need)}
}

// maxCodeHeaps is the maximum number of heaps in a segmented code cache.
const maxCodeHeaps = 4

// Heap is one part of the code cache, which HotSpot calls a CodeHeap.
type Heap struct {
	// Low and High bound the reserved space, which is not all committed.
	Low, High    remote.Address
	SegmentMap   remote.Address
	SegmentShift uint8
}

// Relative is a field of a CodeBlob that is an absolute address in some releases, and an offset from the blob in others.
type Relative struct {
	Offset remote.Offset
	// Size is 8 for an address, and 4 for an offset from the blob.
	Size uint8
}

func (f Relative) in(header remote.Block, blob remote.Address) remote.Address {
	if f.Size == remote.WordSize {
		return header.Pointer(f.Offset)
	}
	return blob.Add(remote.Offset(header.I32(f.Offset)))
}

// BlobFields is BlobLayout, with the offsets of the code cache's heaps and of an nmethod's debug information.
type BlobFields struct {
	BlobLayout
	heap, Heaps                      remote.Address
	heapsLength, heapsData           remote.Offset
	Memory, segmentMap, segmentShift remote.Offset
	low, lowBoundary, highBoundary   remote.Offset
	blockUsed                        remote.Offset

	Method, Level remote.Offset
	// The debug data is inside the blob, unless immutableData and mutableData are present.
	immutableData, immutableSize, mutableData, mutableSize remote.Offset
	pcs, pcsEnd, scopesEnd, metadata                       remote.Offset
	scopes                                                 Relative
}

// relative looks up a field that is an address under its first name, and an offset under the others.
func relative(need *vmstructs.Requirements, address string, distances ...string) Relative {
	if offset := need.Optional(address); offset != vmstructs.Absent {
		return Relative{Offset: offset, Size: remote.WordSize}
	}
	return Relative{Offset: need.Offset(distances...), Size: 4}
}

func newBlobLayout(need *vmstructs.Requirements) BlobLayout {
	return BlobLayout{
		BlockSize: need.Size("HeapBlock"), HeaderSize: need.Size("nmethod"), Name: need.Offset("CodeBlob::_name"), Size: need.Offset("CodeBlob::_size"),
		Code: relative(need, "CodeBlob::_code_begin", "CodeBlob::_code_offset"), CompileID: need.Offset("nmethod::_compile_id"),
	}
}

func newBlobFields(need *vmstructs.Requirements) BlobFields {
	l := BlobFields{
		BlobLayout: newBlobLayout(need),
		Memory:     need.Offset("CodeHeap::_memory"), segmentMap: need.Offset("CodeHeap::_segmap"),
		segmentShift: need.Offset("CodeHeap::_log2_segment_size"), low: need.Offset("VirtualSpace::_low"),
		lowBoundary: need.Offset("VirtualSpace::_low_boundary"), highBoundary: need.Offset("VirtualSpace::_high_boundary"),
		blockUsed:     need.Offset("HeapBlock::Header::_used"),
		Method:        need.Offset("nmethod::_method", "CompiledMethod::_method"),
		Level:         need.Offset("nmethod::_comp_level"),
		pcs:           need.Offset("nmethod::_scopes_pcs_offset"),
		scopes:        relative(need, "CompiledMethod::_scopes_data_begin", "nmethod::_scopes_data_offset"),
		immutableData: need.Optional("nmethod::_immutable_data"), mutableData: need.Optional("CodeBlob::_mutable_data"),
	}
	l.heap = need.OptionalStatic("CodeCache::_heap")
	if l.heap == 0 {
		l.Heaps = need.Static("CodeCache::_heaps")
		l.heapsLength = need.Offset("GrowableArrayBase::_len", "GenericGrowableArray::_len")
		l.heapsData = need.Offset("GrowableArray<int>::_data")
	}
	if l.immutableData == vmstructs.Absent {
		l.pcsEnd, l.scopesEnd = need.Offset("nmethod::_dependencies_offset"), l.pcs
	} else {
		l.immutableSize = need.Offset("nmethod::_immutable_data_size")
	}
	if l.mutableData == vmstructs.Absent {
		l.metadata = need.Offset("nmethod::_metadata_offset")
	} else {
		l.metadata, l.mutableSize = need.Offset("CodeBlob::_relocation_size"), need.Offset("CodeBlob::_mutable_data_size")
	}
	return l
}

// HeapAddresses returns the address of each CodeHeap structure.
func (cc *CodeCache) HeapAddresses(r *remote.Reader) []remote.Address {
	l := &cc.Blobs
	if l.heap != 0 {
		return []remote.Address{r.Pointer(l.heap)}
	}
	array := r.Pointer(l.Heaps)
	data := r.Block(r.Pointer(array.Add(l.heapsData)), int(r.I32(array.Add(l.heapsLength)))*remote.WordSize, maxCodeHeaps*remote.WordSize)
	heaps := make([]remote.Address, len(data)/remote.WordSize)
	for i := range heaps {
		heaps[i] = data.Pointer(remote.Offset(i * remote.WordSize))
	}
	return heaps
}

// Heaps reads the bounds of the code cache's heaps.
func (cc *CodeCache) Heaps() ([]Heap, error) {
	r, l := cc.vm.NewReader(), &cc.Blobs
	var heaps []Heap
	for _, at := range cc.HeapAddresses(r) {
		heap := Heap{
			Low: r.Pointer(at.Add(l.Memory + l.lowBoundary)), High: r.Pointer(at.Add(l.Memory + l.highBoundary)),
			SegmentMap: r.Pointer(at.Add(l.segmentMap + l.low)), SegmentShift: r.U8(at.Add(l.segmentShift)),
		}
		if heap.SegmentShift > 12 || heap.High < heap.Low {
			r.Fail("code heap %+v", heap)
		}
		heaps = append(heaps, heap)
	}
	return heaps, r.Err
}

// blobAt finds the CodeBlob that holds a pc. Each byte of a segment map says how many segments to go back towards the
// blob's start.
func (c *Resolver) blobAt(r *remote.Reader, pc remote.Address) remote.Address {
	const free, maxHops = 0xff, 512
	for _, heap := range c.heaps {
		if pc < heap.Low || pc >= heap.High {
			continue
		}
		segment := (pc - heap.Low) >> heap.SegmentShift
		for range maxHops {
			back := remote.Address(r.U8(heap.SegmentMap + segment))
			if back == 0 {
				return (heap.Low + segment<<heap.SegmentShift).Add(c.code.Blobs.BlockSize)
			}
			if back == free || back > segment {
				break
			}
			segment -= back
		}
	}
	r.Fail("no code at %s", pc)
	return 0
}

// StubName returns the name of the generated code at a pc, which must belong to no Java method.
func (c *Resolver) StubName(pc remote.Address) (string, error) {
	r := c.vm.NewReader()
	name := r.CString(r.Pointer(c.blobAt(r, pc).Add(c.code.Blobs.Name)))
	if r.Err != nil {
		return "", fmt.Errorf("%w: %w", ErrStale, r.Err)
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
	begin, end remote.Address
	name       string
}

// stubRoutineAt returns the name of the routine at a pc, in a blob that holds many, or "". It needs libjvm's symbol
// table.
func (c *Resolver) stubRoutineAt(pc remote.Address) string {
	const maxRoutines = 2048
	r := c.vm.NewReader()
	list, _ := c.vm.Symbols.Lookup("_ZN12StubCodeDesc5_listE")
	// The list is read again if its head has changed, since some routines are generated long after start-up.
	if head := r.Pointer(list); head != c.stubHead {
		c.stubHead, c.stubs = head, nil
		for at := head; at != 0 && r.Err == nil && len(c.stubs) < maxRoutines; {
			// A StubCodeDesc is {next, group, name, begin, end}, with a small index before begin in JDK 8.
			desc := r.Block(at, 6*remote.WordSize, 6*remote.WordSize)
			begin := remote.Offset(3 * remote.WordSize)
			if !c.contains(desc.Pointer(begin)) {
				begin += remote.WordSize
			}
			c.stubs = append(c.stubs, stubRoutine{desc.Pointer(begin), desc.Pointer(begin + remote.WordSize), routineName(r.CString(desc.Pointer(2 * remote.WordSize)))})
			at = desc.Pointer(0)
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
	return remote.Intern(name)
}

func (c *Resolver) contains(pc remote.Address) bool {
	for _, heap := range c.heaps {
		if pc >= heap.Low && pc < heap.High {
			return true
		}
	}
	return false
}

// BlobLayout holds the offsets of the fields of CodeBlob and nmethod.
type BlobLayout struct {
	// BlockSize is the size of the HeapBlock before each blob, and HeaderSize that of an nmethod.
	BlockSize, HeaderSize           remote.Offset
	Name, Size, FrameSize           remote.Offset
	CompileID, OriginalPC, EntryBCI remote.Offset
	// FrameComplete is an int, or an int16 from JDK 23 to 27. Its low half is enough for either.
	FrameComplete                      remote.Offset
	Code, DeoptHandler, DeoptMHHandler Relative
}

// Ranges returns the addresses that are reserved for the code cache and its segment maps.
func (cc *CodeCache) Ranges() ([]remote.Range, error) {
	heaps, err := cc.Heaps()
	var ranges []remote.Range
	for _, heap := range heaps {
		ranges = append(ranges, remote.Range{Start: heap.Low, End: heap.High}, remote.WholePages(heap.SegmentMap, int64(heap.High-heap.Low)>>heap.SegmentShift))
	}
	return ranges, err
}

// WalkerLayout returns the layouts of blobs and methods with the fields that only a stack walker needs. It records in need
// those that the JVM lacks. New does not require them, so that such a JVM can still be opened.
func (cc *CodeCache) WalkerLayout(need *vmstructs.Requirements) (BlobLayout, MethodLayout) {
	blob, method := cc.Blobs.BlobLayout, cc.Methods.MethodLayout
	blob.FrameSize, blob.FrameComplete = need.Offset("CodeBlob::_frame_size"), need.Offset("CodeBlob::_frame_complete_offset")
	blob.OriginalPC, blob.EntryBCI = need.Offset("nmethod::_orig_pc_offset"), need.Offset("nmethod::_entry_bci")
	blob.DeoptHandler = relative(need, "CompiledMethod::_deopt_handler_begin", "nmethod::_deoptimize_offset", "nmethod::_deopt_handler_offset",
		"nmethod::_deopt_handler_entry_offset")
	optional := cc.vm.Tables.Require()
	blob.DeoptMHHandler = relative(optional, "CompiledMethod::_deopt_mh_handler_begin", "nmethod::_deoptimize_mh_offset", "nmethod::_deopt_mh_handler_offset")
	if optional.Err() != nil {
		blob.DeoptMHHandler = blob.DeoptHandler
	}
	classes := &cc.objects.Classes
	method.PoolSize, method.PoolHolder, method.KlassName = classes.PoolSize, classes.PoolHolder, classes.Name
	method.SymbolIdentityMask = cc.symbolIdentityMask()
	return blob, method
}
