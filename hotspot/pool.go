package hotspot

import (
	"cmp"
	"fmt"
	"io"
	"sync"
)

// Size is a number of bytes, or Unknown.
type Size int64

// Unknown is a size that cannot be read, or a limit that is not set.
const Unknown Size = -1

// maxSize is more than any address space holds.
const maxSize = 1 << 57

// MemoryPool is what a MemoryPoolMXBean reports.
type MemoryPool struct {
	Name                                string
	Heap                                bool
	Used, Committed, Limit, UsedAfterGC Size
}

// gauge reads one size. A nil gauge is Unknown.
type gauge func(*reader) int64

func (g gauge) read(memory io.ReaderAt) Size {
	if g == nil {
		return Unknown
	}
	r := reader{memory: memory}
	if value := g(&r); r.err == nil && value >= 0 && value < maxSize {
		return Size(value)
	}
	return Unknown
}

func gaugeAt(at Address) gauge { return func(r *reader) int64 { return r.i64(at) } }

func fixed(value int64) gauge { return func(*reader) int64 { return value } }

type poolSource struct {
	name                                string
	heap                                bool
	used, committed, limit, usedAfterGC gauge
}

// poolIndex holds where each pool's sizes are.
type poolIndex struct {
	mu      sync.Mutex
	sources []poolSource
	// incomplete says why pools or sizes are lacking.
	incomplete error
	getters    getters
}

// MemoryPools reads the pools' sizes. It returns what can be had even with an error, which says what cannot.
func (vm *VM) MemoryPools() ([]MemoryPool, error) { return vm.readPools(true) }

// HeapPools is MemoryPools for the heap alone, at less than half the cost.
func (vm *VM) HeapPools() ([]MemoryPool, error) { return vm.readPools(false) }

// HeapLimit returns the most bytes that the heap may have, as -Xmx sets it.
func (vm *VM) HeapLimit() Size { return gaugeAt(vm.flags["MaxHeapSize"]).read(vm.memory) }

// HeapUsed returns the bytes in use in the heap.
func (vm *VM) HeapUsed() Size {
	pools, _ := vm.HeapPools() // What is lacking shows as Unknown.
	if len(pools) == 0 {
		return Unknown
	}
	var used Size
	for _, pool := range pools {
		if pool.Used == Unknown {
			return Unknown
		}
		used += pool.Used
	}
	return used
}

func (vm *VM) readPools(nonHeap bool) ([]MemoryPool, error) {
	index := &vm.pools
	index.mu.Lock()
	defer index.mu.Unlock()
	if index.getters == nil {
		index.getters = getters{}
		heap, heapErr := vm.heapPoolSources()
		var listErr error
		index.sources, listErr = vm.withListedPools(heap)
		index.incomplete = cmp.Or(listErr, heapErr)
	}
	lines := newLineCache(vm.memory)
	defer lines.release()
	pools, err := make([]MemoryPool, 0, len(index.sources)), index.incomplete
	for _, source := range index.sources {
		if !source.heap && !nonHeap {
			continue
		}
		pool := MemoryPool{
			Name: source.name, Heap: source.heap, Used: source.used.read(lines), Committed: source.committed.read(lines),
			Limit: source.limit.read(lines), UsedAfterGC: source.usedAfterGC.read(lines),
		}
		if err == nil && (pool.Used == Unknown || pool.Committed == Unknown) {
			err = fmt.Errorf("not every size of the pool %q can be read in this build of libjvm", pool.Name)
		}
		pools = append(pools, pool)
	}
	return pools, err
}
