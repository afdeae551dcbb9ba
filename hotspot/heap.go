package hotspot

import (
	"cmp"
	"errors"
	"fmt"
)

// ErrHeapUnsupported means that the JVM's collector has a heap that cannot be walked from outside.
var ErrHeapUnsupported = errors.New("a heap histogram is not supported")

// GCCount is the number of collections that have begun. It wraps around.
type GCCount uint32

// Heap is the Java heap of G1, Parallel or Serial. It is safe for concurrent use.
type Heap struct {
	vm     *VM
	format heapFormat
	spaces heapSpaces
	state  func(GCCount) gcState
	// active and collections are fields of CollectedHeap, which lies from low to high.
	active, collections Address
	low, high           Address
}

// Heap reads the heap's layout.
func (vm *VM) Heap() (*Heap, error) {
	r, need := vm.reader(), vm.tables.require()
	heap := r.pointer(need.static("Universe::_collectedHeap"))
	h := &Heap{vm: vm}
	h.format = vm.readHeapFormat(r, need)
	h.active = heap.Add(need.offset("CollectedHeap::_is_stw_gc_active", "CollectedHeap::_is_gc_active"))
	h.collections = heap.Add(need.offset("CollectedHeap::_total_collections"))
	reserved := heap.Add(need.offset("CollectedHeap::_reserved"))
	h.low = r.pointer(reserved.Add(need.offset("MemRegion::_start")))
	h.high = h.low.word(int(r.i64(reserved.Add(need.offset("MemRegion::_word_size")))))
	if r.err == nil && (h.high < h.low || h.high-h.low > maxHeapSize) {
		r.fail("a heap from %s to %s", h.low, h.high)
	}
	var names []string
	switch collector := vm.Collector(); collector {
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
	default:
		return nil, fmt.Errorf("%w with %s; it needs G1, Parallel or Serial", ErrHeapUnsupported, cmp.Or(collector, "this collector"))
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
