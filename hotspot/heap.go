package hotspot

import (
	"cmp"
	"errors"
	"fmt"
	"time"
)

// ErrHeapUnsupported means that the JVM's collector has a heap that cannot be read from outside, or not by that method.
var ErrHeapUnsupported = errors.New("reading the heap is not supported")

// GCCount is the number of collections that have begun. It wraps around.
type GCCount uint32

// Heap is the Java heap. Any can be traced, and that of G1, Parallel or Serial can be walked too. It is safe
// for concurrent use.
type Heap struct {
	vm        *VM
	collector Collector
	format    heapFormat
	roots     rootLayout
	z         zForwarding
	// spaces is nil if the heap cannot be walked.
	spaces heapSpaces
	state  func(GCCount) gcState
	// active and collections are fields of CollectedHeap, which lies from low to high.
	active, collections Address
	low, high           Address
	// capacity is the most that it may hold.
	capacity int64
}

// Heap reads the heap's layout.
func (vm *VM) Heap() (*Heap, error) {
	r, need := vm.reader(), vm.tables.require()
	heap := r.pointer(need.static("Universe::_collectedHeap"))
	h := &Heap{vm: vm, collector: vm.Collector(), format: vm.readHeapFormat(r, need), roots: vm.readRootLayout(r, need)}
	h.active, h.collections = pauseFields(r, need)
	reserved := heap.Add(need.offset("CollectedHeap::_reserved"))
	h.low = r.pointer(reserved.Add(need.offset("MemRegion::_start")))
	h.high = h.low.word(int(r.i64(reserved.Add(need.offset("MemRegion::_word_size")))))
	h.capacity = int64(h.high - h.low)
	if h.collector == ZGC {
		if h.z = vm.readZForwarding(); h.z.BadMask == 0 {
			return nil, fmt.Errorf("%w with this build of ZGC: its forwarding tables were not found, as on JDK 11 or in a stripped libjvm", ErrHeapUnsupported)
		}
		// An address is an offset and one higher bit, of which there are up to three.
		h.low, h.high, h.capacity = h.z.OffsetMask+1, 5*(h.z.OffsetMask+1), int64(vm.HeapLimit())
	}
	if r.err == nil && (h.high < h.low || h.high-h.low > maxHeapSize) {
		r.fail("a heap from %s to %s", h.low, h.high)
	}
	var names []string
	switch h.collector {
	case G1:
		names = []string{"G1 Young Generation", "G1 Old Generation", "G1 Concurrent GC"}
		regions := newG1Regions(need, heap)
		// The G1 that has this field does not overwrite dead objects with fillers.
		if need.optional("HeapRegion::_compaction_top") != absent && r.err == nil {
			regions.marks = h.findG1Marks(heap, need.size("G1CollectedHeap"))
		}
		h.spaces = regions
	case Parallel:
		names = []string{"PS Scavenge", "PS MarkSweep"}
		h.spaces = vm.parallelSpaces(r, need, heap)
	case Serial:
		names = []string{"Copy", "MarkSweepCompact"}
		h.spaces = vm.serialSpaces(r, need, heap)
	case ZGC, Shenandoah, CMS, Epsilon:
	case UnknownCollector:
		return nil, fmt.Errorf("%w with this collector, which is none of OpenJDK's", ErrHeapUnsupported)
	}
	h.state = func(count GCCount) gcState { return vm.gcState(count, names) }
	if err := cmp.Or(need.err(), r.err); err != nil {
		return nil, err
	}
	return h, nil
}

// maxHeapSize is a process's whole address space, and keeps sums of sizes from overflowing.
const maxHeapSize = 1 << 47

// Collections costs one read, so it may be polled.
func (h *Heap) Collections() (GCCount, error) {
	r := h.vm.reader()
	count := GCCount(r.u32(h.collections))
	return count, r.err
}

// Busy reports whether G1 is collecting its old generation as the program runs: it has marked it since the last
// full GC, and has collected within a minute. Garbage then fills a part of any walk, and may move under it.
func (h *Heap) Busy() bool {
	counter := func(name string) int64 {
		value, _ := h.vm.PerfCounter(name) // JDK 8 does not count the marking, and 0 says that there was none.
		return value
	}
	// These are in nanoseconds since the JVM began.
	young, full, marking := counter("sun.gc.collector.0.lastExitTime"), counter("sun.gc.collector.1.lastExitTime"), counter("sun.gc.collector.2.lastExitTime")
	collected := time.UnixMilli(counter("sun.rt.createVmBeginTime")).Add(time.Duration(max(young, marking)))
	return h.collector == G1 && marking > full && time.Since(collected) < time.Minute
}

// settled waits until no collection is running, and returns how many there have been.
func (h *Heap) settled(r *reader, pacer Pacer) (GCCount, error) {
	for {
		if active, count := r.u8(h.active) != 0, GCCount(r.u32(h.collections)); !active {
			return count, r.err
		}
		if err := pacer.Idle(); err != nil {
			return 0, err
		}
	}
}

// gcState is what the perf counters say of the collections so far.
type gcState struct {
	count GCCount
	// known is false without perf counters. Any collection may then have been a full one.
	known bool
	fulls int64
	// afterFull, name and cause describe the last collection.
	afterFull   bool
	name, cause string
}

// gcState takes the collectors' names in the order of their counters: young, full, and G1's concurrent cycle.
func (vm *VM) gcState(count GCCount, names []string) gcState {
	const full = 1
	fulls, err := vm.PerfCounter("sun.gc.collector.1.invocations")
	state := gcState{count: count, known: err == nil, fulls: fulls}
	var latest int64
	for i, name := range names {
		if end, err := vm.PerfCounter(fmt.Sprintf("sun.gc.collector.%d.lastExitTime", i)); err == nil && end > latest {
			latest, state.name, state.afterFull = end, name, i == full
		}
	}
	// The cause becomes the last cause a moment after the collection ends.
	for _, counter := range []string{"sun.gc.cause", "sun.gc.lastCause"} {
		if cause, err := vm.PerfText(counter); err == nil && latest != 0 && cause != "No GC" {
			state.cause = cause
			break
		}
	}
	return state
}
