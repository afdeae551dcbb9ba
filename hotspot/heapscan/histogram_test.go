package heapscan

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/hotspot/mempool"
	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
)

// These are addresses in a toyHeap's memory, and offsets in its classes and regions.
const (
	toyKlasses remote.Address = 0x1000
	toyState   remote.Address = 0x2000
	toyTable   remote.Address = 0x2100
	toyRegions remote.Address = 0x3000
	toyObjects remote.Address = 0x4000

	toyKlassSize, toyRegionSize                              = 0x100, 32
	toyHelper, toyCheck, toyName, toySelf, toyCache, toyText = 8, 12, 16, 24, 32, 64
	toyMirrorWords                                           = 20
	toyFree, toyOld                                          = 0, 8
)

var toyFormats = []oops.ObjectFormat{
	{},
	{Klasses: oops.Compression{Enabled: true, Shift: 3}},
	{Klasses: oops.Compression{Enabled: true, Shift: 8}, MarkKlassShift: 42},
}

// toyHeap is a synthetic G1 heap.
type toyHeap struct {
	memory    []byte
	format    oops.ObjectFormat
	lengthAt  remote.Offset
	alignment int64
	regions   int
	want      map[string]ClassCount
}

var toyClasses = []string{"java/lang/Class", "Small", "Large", "[B", "[J"}

func newToyHeap(format int, alignment int64) *toyHeap {
	h := &toyHeap{
		memory: make([]byte, toyObjects), format: toyFormats[format], lengthAt: remote.Offset(16 - 4*format),
		alignment: alignment, want: map[string]ClassCount{},
	}
	for i, helper := range []uint32{96 | 1, 16, 200, 0xc0000000 | uint32(h.lengthAt+4)<<16, 0xc0000003 | 24<<16} {
		klass := toyKlasses + remote.Address(i)*toyKlassSize
		copy(h.memory[klass:], toyKlass(klass, helper, toyClasses[i]))
	}
	h.put64(toyState+8, toyTable)
	h.put32(toyState+4, 1)
	return h
}

func toyKlass(at remote.Address, helper uint32, name string) []byte {
	h := toyHeap{memory: make([]byte, toyKlassSize)}
	h.put32(toyHelper, helper)
	h.put32(toyCheck, toySelf)
	h.put64(toyName, at+toyText)
	h.put64(toySelf, at)
	h.put32(toyText, uint32(len(name)))
	copy(h.memory[toyText+4:], name)
	return h.memory
}

func (h *toyHeap) put32(at remote.Address, value uint32) {
	binary.LittleEndian.PutUint32(h.memory[at:], value)
}

func (h *toyHeap) put64(at, value remote.Address) {
	binary.LittleEndian.PutUint64(h.memory[at:], uint64(value))
}

func (h *toyHeap) top() remote.Address { return remote.Address(len(h.memory)) }

// add appends an object of one of toyClasses.
func (h *toyHeap) add(class int, length int64) remote.Address {
	size := []int64{96 + 8*length, 16, 200, int64(h.lengthAt) + 4 + length, 24 + 8*length}[class]
	size = (size + h.alignment - 1) / h.alignment * h.alignment
	at, klass := h.top(), toyKlasses+remote.Address(class)*toyKlassSize
	h.memory = append(h.memory, bytes.Repeat([]byte{0xa5}, int(size))...)
	switch narrow := klass >> h.format.Klasses.Shift; {
	case h.format.MarkKlassShift != 0:
		h.put64(at, narrow<<h.format.MarkKlassShift|1)
	case h.format.Klasses.Enabled:
		h.put32(at+8, uint32(narrow))
	default:
		h.put64(at+8, klass)
	}
	if class == 0 {
		h.put32(at+toyMirrorWords, uint32(size/8))
	} else if class > 2 {
		h.put32(at.Add(h.lengthAt), uint32(length))
	}
	name := []string{"java.lang.Class", "Small", "Large", "byte[]", "long[]"}[class]
	h.want[name] = ClassCount{Objects: h.want[name].Objects + 1, Bytes: h.want[name].Bytes + size}
	return at
}

func (h *toyHeap) addRegion(bottom, top remote.Address) remote.Address {
	region := toyRegions + remote.Address(h.regions)*toyRegionSize
	h.put64(region, bottom)
	h.put64(region+8, top)
	h.put32(region+16, toyOld)
	h.put64(toyTable.Word(h.regions), region)
	h.regions++
	h.put64(toyState+16, remote.Address(h.regions))
	return region
}

func (h *toyHeap) open(memory io.ReaderAt) *Heap {
	vm := &vmstructs.VM{Memory: memory, Tables: &vmstructs.Tables{}}
	objects := oops.New(vm, vm.Tables.Require())
	objects.Classes = oops.ClassLayout{Name: toyName, LayoutHelper: toyHelper, SymbolBody: 4}
	objects.Format = oops.Format{ObjectFormat: h.format, ArrayLength: h.lengthAt}
	return &Heap{
		vm: vm, objects: objects,
		format: heapFormat{alignment: h.alignment, mirror: oops.Klass(toyKlasses), mirrorWords: toyMirrorWords, superCheck: toyCheck, superCache: toyCache},
		spaces: &g1Regions{G1Regions: mempool.G1Regions{
			Table: toyState + 8, Length: toyState + 16, Size: toyRegionSize, Top: 8, Tag: 16, Index: vmstructs.Absent,
			Free: toyFree, Eden: 2, Survivor: 3, Humongous: 4, Continued: 5,
		}},
		state:  func(count GCCount) gcState { return gcState{count: count, known: true} },
		active: toyState, collections: toyState + 4, low: toyObjects, high: 1 << 40,
	}
}

// stepper is a Pacer that calls itself at each step in the old generation.
type stepper func()

func (s stepper) Idle() error { return ErrOvertaken }

func (s stepper) Step(hurry bool) error {
	if s != nil && !hurry {
		s()
	}
	return nil
}

func (h *toyHeap) scan(step stepper) (Histogram, error) {
	return h.open(bytes.NewReader(h.memory)).Histogram(step)
}

func countsOf(histogram Histogram) map[string]ClassCount {
	counts := map[string]ClassCount{}
	for _, class := range histogram.Classes {
		counts[class.Name] = ClassCount{Objects: class.Objects, Bytes: class.Bytes}
	}
	return counts
}

func TestHeapWalkCountsRandomHeaps(t *testing.T) {
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 0))
		h := newToyHeap(int(seed%3), 8<<random.IntN(3))
		for range 1 + random.IntN(3) {
			bottom := h.top()
			for range random.IntN(6000) {
				length := random.Int64N(20)
				if random.IntN(2000) == 0 {
					length = random.Int64N(heapChunkSize / 2)
				}
				h.add(random.IntN(len(toyClasses)), length)
			}
			h.addRegion(bottom, h.top())
		}
		histogram, err := h.scan(nil)
		require.NoError(t, err, "seed %d", seed)
		require.Equal(t, h.want, countsOf(histogram), "seed %d", seed)
		require.Zero(t, histogram.SkippedBytes, "seed %d", seed)
	}
}

func TestHeapWalkSkipsFromABadObject(t *testing.T) {
	for name, spoil := range map[string]func(h *toyHeap, mirror, array remote.Address) remote.Address{
		"no size": func(h *toyHeap, mirror, _ remote.Address) remote.Address {
			h.put32(mirror+toyMirrorWords, 0)
			return mirror
		},
		"huge array":      func(h *toyHeap, _, array remote.Address) remote.Address { h.put32(array+16, 1<<31-1); return array },
		"negative length": func(h *toyHeap, _, array remote.Address) remote.Address { h.put32(array+16, 1<<32-1); return array },
		"no class":        func(h *toyHeap, _, array remote.Address) remote.Address { h.put64(array+8, 0); return array },
		"not a class":     func(h *toyHeap, _, array remote.Address) remote.Address { h.put64(array+8, toyObjects); return array },
		"empty class": func(h *toyHeap, mirror, _ remote.Address) remote.Address {
			h.put32(toyKlasses+toyHelper, 0)
			return mirror
		},
	} {
		h := newToyHeap(0, 8)
		h.add(1, 0)
		mirror, array, next := h.add(0, 0), h.add(4, 3), h.add(1, 0)
		h.addRegion(toyObjects, next)
		h.addRegion(next, h.top())
		bad := spoil(h, mirror, array)
		histogram, err := h.scan(nil)
		require.NoError(t, err, name)
		assert.EqualValues(t, next-bad, histogram.SkippedBytes, name)
		assert.EqualValues(t, 2, countsOf(histogram)["Small"].Objects, name)
	}
}

func TestHeapWithABadRegionTableIsRefused(t *testing.T) {
	for name, spoil := range map[string]func(h *toyHeap, region remote.Address){
		"repeated": func(h *toyHeap, region remote.Address) { h.addRegion(0, 0); h.put64(toyTable.Word(1), region) },
		"endless":  func(h *toyHeap, _ remote.Address) { h.put64(toyState+16, 1<<61) },
		"reversed": func(h *toyHeap, region remote.Address) { h.put64(region+8, toyObjects-8) },
		"outside":  func(h *toyHeap, region remote.Address) { h.put64(region+8, 1<<50) },
	} {
		h := newToyHeap(0, 8)
		spoil(h, h.addRegion(h.add(1, 0), toyObjects+16))
		_, err := h.scan(nil)
		assert.ErrorIs(t, err, remote.ErrCorrupt, name)
	}
}

func TestHeapScanNoticesReusedRegions(t *testing.T) {
	for name, collect := range map[string]func(h *toyHeap, region, object remote.Address){
		"freed":    func(h *toyHeap, region, _ remote.Address) { h.put32(region+16, toyFree) },
		"shrunk":   func(h *toyHeap, region, object remote.Address) { h.put64(region+8, object) },
		"refilled": func(h *toyHeap, _, object remote.Address) { h.put64(object+8, toyKlasses+2*toyKlassSize) },
	} {
		h := newToyHeap(0, 8)
		first, second := h.add(1, 0), h.add(4, 22)
		h.addRegion(first, second)
		region := h.addRegion(second, h.top())
		_, err := h.scan(func() {
			h.put32(toyState+4, 3)
			collect(h, region, second)
		})
		assert.ErrorIs(t, err, ErrOvertaken, name)
	}
}

// endlessHeap is a toyHeap whose objects of 16 bytes go on for ever, with a class for each if distinct is set.
type endlessHeap struct {
	*toyHeap
	distinct bool
}

func (e endlessHeap) ReadAt(p []byte, offset int64) (int, error) {
	const klasses = 1 << 44
	switch at := remote.Address(offset); {
	case at >= klasses:
		copy(p, toyKlass(at&^(toyKlassSize-1), 16, "Another")[at%toyKlassSize:])
	case at >= toyObjects:
		for i := 0; i+16 <= len(p); i += 16 {
			klass := remote.Address(klasses)
			if e.distinct {
				klass += (at + remote.Address(i)) * toyKlassSize
			}
			binary.LittleEndian.PutUint64(p[i+8:], uint64(klass))
		}
	default:
		copy(p, e.memory[at:])
	}
	return len(p), nil
}

func TestHeapWithEndlessClassesIsRefused(t *testing.T) {
	h := newToyHeap(0, 8)
	h.addRegion(toyObjects, 1<<35)
	_, err := h.open(endlessHeap{h, true}).Histogram(stepper(nil))
	require.ErrorIs(t, err, remote.ErrCorrupt)
	assert.ErrorContains(t, err, fmt.Sprint(maxHeapClasses))
}

func TestHeapScanMemoryDoesNotGrowWithTheHeap(t *testing.T) {
	const size = 128 << 20
	h := newToyHeap(0, 8)
	h.addRegion(toyObjects, toyObjects+size)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	histogram, err := h.open(endlessHeap{h, false}).Histogram(stepper(nil))
	runtime.ReadMemStats(&after)
	require.NoError(t, err)
	assert.Equal(t, ClassCount{Objects: size / 16, Bytes: size}, countsOf(histogram)["Another"])
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(1<<20))
}

// FuzzHeapWalk changes objects and classes, and requires each byte to be counted or skipped, once.
func FuzzHeapWalk(f *testing.F) {
	for format := range toyFormats {
		h := newToyHeap(format, 8)
		for class := range toyClasses {
			h.add(class, 3)
		}
		f.Add(uint8(format), h.memory[toyKlasses:toyKlasses+5*toyKlassSize], h.memory[toyObjects:])
	}
	f.Fuzz(func(t *testing.T, format uint8, klasses, objects []byte) {
		h := newToyHeap(int(format%3), 8)
		copy(h.memory[toyKlasses:toyState], klasses)
		h.memory = append(h.memory, objects...)
		heap := h.open(bytes.NewReader(h.memory))
		walker := newObjectWalker(heap)
		span := heapSpan{kind: oldSpan, bottom: toyObjects, top: h.top()}
		walker.fingerprint(span)
		total, err := walker.walk(span, func() error { return nil })
		require.NoError(t, err)
		require.GreaterOrEqual(t, total, int64(0))
		for _, class := range walker.classes {
			require.GreaterOrEqual(t, class.bytes, class.objects*remote.WordSize)
			total += class.bytes
		}
		require.EqualValues(t, len(objects), total)
	})
}
