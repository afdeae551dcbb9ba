package heapscan

import (
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
)

const (
	// heapChunkSize is how much of the heap is read at once. It fits a core's cache.
	heapChunkSize = 256 << 10
	// headerWindow is the number of bytes at the start of an object within which its size is recorded.
	headerWindow = 256

	maxHeapClasses   = 1 << 18
	maxHeapNameBytes = 32 << 20
)

// sizeRule says where an object's size comes from.
type sizeRule uint8

const (
	fixedSize sizeRule = iota
	arraySize
	// mirrorSize is for java.lang.Class, which holds its class's static fields and records its size in words.
	mirrorSize
	// stackChunkSize is for a StackChunk, which holds an unmounted virtual thread's frames after its fields, and then a
	// bitmap.
	stackChunkSize
)

// heapClass is what the walk knows of a class, and what it has counted.
type heapClass struct {
	klass oops.Klass
	rule  sizeRule
	// base is the size without elements, and lengthAt the offset of the int that counts them.
	base         int64
	lengthAt     remote.Offset
	elementShift uint8

	objects, bytes int64
	internalName   string
	// shape is read when a traversal first needs it.
	shape *classShape
}

// objectWalker counts objects by stepping from each to the next. Its memory grows only with the classes.
type objectWalker struct {
	vm      *vmstructs.VM
	objects *oops.Objects
	format  heapFormat

	classes   map[oops.Klass]*heapClass
	nameBytes int
	// recent is a direct-mapped cache in front of classes, since a map lookup costs more than all the rest of a step.
	recent [1 << recentBits]*heapClass
	buffer []byte
	marks  [heapChunkSize/remote.WordSize/8 + 1]byte
	// err is set when a limit is passed.
	err error
}

const recentBits = 12

// goldenRatio is the multiplier of Fibonacci hashing: the top bits of its product with an address are the hash.
const goldenRatio = 0x9e3779b97f4a7c15

// heapFormat holds what an object's size depends on, apart from the format of its header.
type heapFormat struct {
	alignment   int64
	mirror      oops.Klass
	mirrorWords remote.Offset
	// superCheck and superCache are fields of Klass.
	superCheck, superCache remote.Offset
}

func (h *Heap) readHeapFormat(r *remote.Reader, need *vmstructs.Requirements) heapFormat {
	f := heapFormat{
		alignment: int64(r.I32(h.vm.Flags["ObjectAlignmentInBytes"])), mirror: h.objects.WellKnownClass(r, "Class"),
		mirrorWords: remote.Offset(r.I32(need.Static("java_lang_Class::_oop_size_offset"))),
		superCheck:  need.Offset("Klass::_super_check_offset"), superCache: need.Offset("Klass::_secondary_super_cache"),
	}
	if f.alignment < remote.WordSize || f.alignment > 256 || f.alignment&(f.alignment-1) != 0 {
		r.Fail("objects aligned to %d bytes", f.alignment)
	}
	return f
}

func newObjectWalker(h *Heap) *objectWalker {
	return &objectWalker{vm: h.vm, objects: h.objects, format: h.format, classes: map[oops.Klass]*heapClass{}}
}

// class returns the class at an address, or nil if there is none.
func (w *objectWalker) class(klass oops.Klass) *heapClass {
	slot := &w.recent[klass*goldenRatio>>(64-recentBits)]
	if *slot == nil || (*slot).klass != klass {
		*slot = w.findClass(klass)
	}
	return *slot
}

func (w *objectWalker) findClass(klass oops.Klass) *heapClass {
	if class, ok := w.classes[klass]; ok {
		return class
	}
	class := w.readClass(klass)
	if class == nil {
		return nil
	}
	w.nameBytes += len(class.internalName)
	if len(w.classes) == maxHeapClasses || w.nameBytes > maxHeapNameBytes {
		w.err = fmt.Errorf("%w: the heap has objects of more than %d classes, or their names take more than %d MiB",
			remote.ErrCorrupt, maxHeapClasses, maxHeapNameBytes>>20)
		return nil
	}
	w.classes[klass] = class
	return class
}

func (w *objectWalker) readClass(klass oops.Klass) *heapClass {
	objects, r, at := w.objects, w.vm.NewReader(), remote.Address(klass)
	// A real Klass lists itself among its primary supertypes, or else its check offset is that of the secondary cache.
	// Other memory hardly ever passes either test.
	if check := remote.Offset(r.I32(at.Add(w.format.superCheck))); check != w.format.superCache &&
		(check <= 0 || check >= vmstructs.MaxStructSize || r.Pointer(at.Add(check)) != at) {
		return nil
	}
	helper := r.I32(at.Add(objects.Classes.LayoutHelper))
	class := &heapClass{klass: klass, base: int64(helper &^ (remote.WordSize - 1)), internalName: objects.SymbolText(r, r.Pointer(at.Add(objects.Classes.Name)))}
	switch {
	case helper < 0:
		class.rule, class.lengthAt = arraySize, objects.Format.ArrayLength
		class.base, class.elementShift = int64(uint8(helper>>16)), uint8(helper)
	case klass == w.format.mirror:
		class.rule, class.lengthAt = mirrorSize, w.format.mirrorWords
	case class.internalName == "jdk/internal/vm/StackChunk":
		class.rule, class.lengthAt = stackChunkSize, objects.FieldOffsets(r, klass).Offset("size")
	}
	if r.Err != nil || class.internalName == "" || class.base < remote.WordSize || class.elementShift > 3 ||
		class.lengthAt < 0 || class.lengthAt+4 > headerWindow {
		return nil
	}
	return class
}

// isFiller reports whether the class only marks unused space.
func (c *heapClass) isFiller() bool {
	return strings.HasPrefix(strings.TrimLeft(c.internalName, "[L"), "jdk/internal/vm/Filler")
}

// size returns the size of the object that starts with header, or 0 if that is implausible.
func (w *objectWalker) size(class *heapClass, header []byte) int64 {
	size := class.base
	if class.rule != fixedSize {
		length := int64(int32(binary.LittleEndian.Uint32(header[class.lengthAt:])))
		switch {
		case length < 0:
			return 0
		case class.rule == arraySize:
			size += length << class.elementShift
		case class.rule == mirrorSize:
			size = length * remote.WordSize
		default:
			slots := length
			if w.objects.Format.Oops.Enabled {
				slots *= 2
			}
			size += (length + (slots+63)/64) * remote.WordSize
		}
	}
	return (size + w.format.alignment - 1) &^ (w.format.alignment - 1)
}

// load reads the heap from an address. An object that starts within the first starts bytes of data has its whole header
// in data. starts is 0 if the memory cannot be read.
func (w *objectWalker) load(at, end remote.Address, limit int64) (data []byte, starts int64) {
	if w.buffer == nil {
		w.buffer = make([]byte, heapChunkSize+headerWindow)
	}
	size := min(int64(end-at), limit+headerWindow)
	r := w.vm.NewReader()
	r.Fill(w.buffer[:size], at)
	if r.Err != nil {
		return nil, 0
	}
	clear(w.buffer[size : min(size, limit)+headerWindow])
	return w.buffer, min(size, limit)
}

// walk counts the objects of a span, and calls between after each read. It stops at the first thing that is not an
// object within the span, and returns how many bytes were left.
func (w *objectWalker) walk(span heapSpan, between func() error) (skipped int64, err error) {
	limit := int64(heapChunkSize)
	if span.kind == humongousSpan {
		limit = remote.WordSize
	}
	for at := span.bottom; at < span.top; {
		data, starts := w.load(at, span.top, limit)
		left := int64(span.top - at)
		var live func(int64) bool
		if span.marks != 0 && starts > 0 {
			r := w.vm.NewReader()
			live = w.markedIn(r, span, at, starts)
			if r.Err != nil {
				return left, nil
			}
		}
		done := w.count(data, starts, left, span.kind == initialEdenSpan, live)
		if w.err != nil {
			return 0, w.err
		}
		if err := between(); err != nil {
			return 0, err
		}
		if done == 0 || done < starts {
			return left - done, nil
		}
		if span.kind == humongousSpan {
			break // What follows the one object is padding.
		}
		at += remote.Address(done)
	}
	return 0, nil
}

// count counts the objects that begin in data[:starts], and returns the offset of the next one.
func (w *objectWalker) count(data []byte, starts, left int64, zeroGaps bool, live func(int64) bool) int64 {
	format := w.objects.Format.ObjectFormat
	var at int64
	for at < starts {
		if live != nil && !live(at) {
			// A dead object's class may be unloaded, so its size is unknown.
			at += w.format.alignment
			continue
		}
		header := remote.Block(data[at : at+headerWindow])
		klass := format.KlassIn(header)
		var class *heapClass
		if klass != 0 {
			class = w.class(klass)
		}
		if class == nil {
			// A zero mark word alone does not prove a gap: a locked object can have one.
			if zeroGaps && (klass == 0 || header.Pointer(0) == 0) {
				at += remote.WordSize
				continue
			}
			break
		}
		size := w.size(class, header)
		if size == 0 || size > left-at {
			break
		}
		class.objects++
		class.bytes += size
		at += size
	}
	return min(at, left)
}

// fingerprint hashes the classes and sizes of a span's first objects, which stay the same until they move. If G1 refills
// a region between two checks, to the same end and fingerprint, its later content is counted.
func (w *objectWalker) fingerprint(span heapSpan) uint64 {
	const sampled, prime = 1024, 0x100000001b3
	data, starts := w.load(span.bottom, span.top, sampled)
	var sum uint64
	for at, size := int64(0), int64(1); at < starts && size != 0; at += size {
		class := w.class(w.objects.Format.KlassIn(data[at:]))
		if class == nil {
			break
		}
		size = w.size(class, data[at:])
		sum = ((sum^uint64(class.klass))*prime ^ uint64(size)) * prime
	}
	return sum
}
