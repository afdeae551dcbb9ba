// Package heapscan counts the objects in a running JVM's heap, in one of two ways. [Heap.Histogram] walks the heap in
// address order. [Heap.Traverse] follows references from the GC roots, and can say what keeps the objects alive.
package heapscan

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/jvmtap/jvmtap/hotspot/javathread"
	"github.com/jvmtap/jvmtap/hotspot/mempool"
	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
)

// ErrUnsupported means that this collector's heap cannot be read from outside, or not in the requested way.
var ErrUnsupported = errors.New("reading the heap is not supported")

// GCCount is the number of collections that have begun. It wraps around.
type GCCount uint32

// Heap scans one JVM's Java heap. Traverse works with every collector, and Histogram with G1, Parallel and Serial. It is
// safe for concurrent use.
type Heap struct {
	vm        *vmstructs.VM
	objects   *oops.Objects
	threads   *javathread.Threads
	pools     *mempool.Pools
	collector vmstructs.Collector
	format    heapFormat
	roots     rootLayout
	z         oops.ZForwarding
	// spaces is nil if the heap cannot be walked.
	spaces heapSpaces
	state  func(GCCount) gcState
	// active and collections are the addresses of CollectedHeap's "a GC is running" flag and of its GC count. Objects
	// lie between low and high.
	active, collections remote.Address
	low, high           remote.Address
	// capacity is the heap's maximum size in bytes.
	capacity int64
}

// Open reads the heap's layout.
func Open(vm *vmstructs.VM, objects *oops.Objects, threads *javathread.Threads, pools *mempool.Pools) (*Heap, error) {
	r, need := vm.NewReader(), vm.Tables.Require()
	heap := r.Pointer(need.Static("Universe::_collectedHeap"))
	h := &Heap{vm: vm, objects: objects, threads: threads, pools: pools, collector: vm.Collector()}
	h.format, h.roots = h.readHeapFormat(r, need), h.readRootLayout(r, need)
	h.active, h.collections = oops.PauseFields(r, need)
	reserved := heap.Add(need.Offset("CollectedHeap::_reserved"))
	h.low = r.Pointer(reserved.Add(need.Offset("MemRegion::_start")))
	h.high = h.low.Word(int(r.I64(reserved.Add(need.Offset("MemRegion::_word_size")))))
	h.capacity = int64(h.high - h.low)
	if h.collector == vmstructs.ZGC {
		h.z = h.objects.ReadZForwarding()
		if h.z.BadMask == 0 {
			return nil, fmt.Errorf("%w with this build of ZGC: its forwarding tables were not found, as on JDK 11 or in a stripped libjvm", ErrUnsupported)
		}
		// A ZGC address is an offset in the heap plus one of up to three higher bits.
		h.low, h.high, h.capacity = h.z.OffsetMask+1, 5*(h.z.OffsetMask+1), int64(h.pools.HeapLimit())
	}
	if r.Err == nil && (h.high < h.low || h.high-h.low > maxHeapSize) {
		r.Fail("a heap from %s to %s", h.low, h.high)
	}
	var names []string
	switch h.collector {
	case vmstructs.G1:
		names = []string{"G1 Young Generation", "G1 Old Generation", "G1 Concurrent GC"}
		regions := &g1Regions{G1Regions: mempool.NewG1Regions(need, heap)}
		// Only the releases of G1 that have this field leave dead objects in place without overwriting them with
		// fillers.
		if need.Optional("HeapRegion::_compaction_top") != vmstructs.Absent && r.Err == nil {
			regions.marks = h.findG1Marks(heap, need.Size("G1CollectedHeap"))
		}
		h.spaces = regions
	case vmstructs.Parallel:
		names = []string{"PS Scavenge", "PS MarkSweep"}
		h.spaces = h.parallelSpaces(r, need, heap)
	case vmstructs.Serial:
		names = []string{"Copy", "MarkSweepCompact"}
		h.spaces = h.serialSpaces(r, need, heap)
	case vmstructs.ZGC, vmstructs.Shenandoah, vmstructs.CMS, vmstructs.Epsilon:
	case vmstructs.UnknownCollector:
		return nil, fmt.Errorf("%w with this collector, which is none of OpenJDK's", ErrUnsupported)
	}
	h.state = func(count GCCount) gcState { return h.gcState(count, names) }
	if err := cmp.Or(need.Err(), r.Err); err != nil {
		return nil, err
	}
	return h, nil
}

// maxHeapSize is a process's whole address space, and keeps sums of sizes from overflowing.
const maxHeapSize = 1 << 47

// Collections returns the number of collections that have begun. It costs one read, so it may be polled.
func (h *Heap) Collections() (GCCount, error) {
	r := h.vm.NewReader()
	count := GCCount(r.U32(h.collections))
	return count, r.Err
}

// Busy reports whether G1 is collecting its old generation concurrently: it has finished a marking since the last full
// GC, and has collected within the last minute. A histogram then includes garbage, and a GC may invalidate it.
func (h *Heap) Busy() bool {
	counter := func(name string) int64 {
		value, _ := h.vm.PerfCounter(name) // JDK 8 has no counter for marking, and 0 stands for none.
		return value
	}
	// These are in nanoseconds since the JVM began.
	young, full, marking := counter("sun.gc.collector.0.lastExitTime"), counter("sun.gc.collector.1.lastExitTime"), counter("sun.gc.collector.2.lastExitTime")
	collected := time.UnixMilli(counter("sun.rt.createVmBeginTime")).Add(time.Duration(max(young, marking)))
	return h.collector == vmstructs.G1 && marking > full && time.Since(collected) < time.Minute
}

// waitForGC waits until no collection is running, and returns how many there have been.
func (h *Heap) waitForGC(r *remote.Reader, pacer Pacer) (GCCount, error) {
	for {
		if active, count := r.U8(h.active) != 0, GCCount(r.U32(h.collections)); !active {
			return count, r.Err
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

// gcState reads the GC's performance counters. names are the collectors' names in the order of their counters: young,
// full, and G1's concurrent cycle.
func (h *Heap) gcState(count GCCount, names []string) gcState {
	const full = 1
	fulls, err := h.vm.PerfCounter("sun.gc.collector.1.invocations")
	state := gcState{count: count, known: err == nil, fulls: fulls}
	var latest int64
	for i, name := range names {
		if end, err := h.vm.PerfCounter(fmt.Sprintf("sun.gc.collector.%d.lastExitTime", i)); err == nil && end > latest {
			latest, state.name, state.afterFull = end, name, i == full
		}
	}
	// The JVM copies sun.gc.cause to sun.gc.lastCause a moment after the collection ends.
	for _, counter := range []string{"sun.gc.cause", "sun.gc.lastCause"} {
		if cause, err := h.vm.PerfText(counter); err == nil && latest != 0 && cause != "No GC" {
			state.cause = cause
			break
		}
	}
	return state
}
