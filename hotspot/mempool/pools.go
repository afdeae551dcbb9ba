// Package mempool reads how much memory a JVM uses and where: the memory pools, buffer pools and collectors that its
// MXBeans report, and the address ranges that it has reserved.
package mempool

import (
	"cmp"
	"fmt"
	"io"
	"sync"

	"github.com/jvmtap/jvmtap/hotspot/codecache"
	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
	"github.com/jvmtap/jvmtap/hotspot/x86"
)

// Pools reads the memory use of one JVM. It is safe for concurrent use.
type Pools struct {
	vm      *vmstructs.VM
	objects *oops.Objects
	code    *codecache.CodeCache

	// These are filled on first use.
	index   poolIndex
	buffers bufferIndex
}

// New returns a Pools. It reads nothing yet.
func New(vm *vmstructs.VM, objects *oops.Objects, code *codecache.CodeCache) *Pools {
	return &Pools{vm: vm, objects: objects, code: code}
}

// Pool is what a MemoryPoolMXBean reports.
type Pool struct {
	Name                                string
	Heap                                bool
	Used, Committed, Limit, UsedAfterGC remote.Size
}

// gauge reads one size. A nil gauge is Unknown.
type gauge func(*remote.Reader) int64

func (g gauge) read(memory io.ReaderAt) remote.Size {
	if g == nil {
		return remote.Unknown
	}
	r := remote.Reader{Memory: memory}
	if value := g(&r); r.Err == nil && value >= 0 && value < remote.MaxSize {
		return remote.Size(value)
	}
	return remote.Unknown
}

func gaugeAt(at remote.Address) gauge { return func(r *remote.Reader) int64 { return r.I64(at) } }

func fixed(value int64) gauge { return func(*remote.Reader) int64 { return value } }

type poolSource struct {
	name                                string
	heap                                bool
	used, committed, limit, usedAfterGC gauge
}

// poolIndex holds where each pool's sizes are.
type poolIndex struct {
	mu      sync.Mutex
	sources []poolSource
	// incomplete says why some pools or sizes are missing.
	incomplete error
	getters    x86.Getters
}

// All reads the sizes of all memory pools. With an error, which says what is missing, it still returns what it could
// read.
func (p *Pools) All() ([]Pool, error) { return p.readPools(true) }

// Heap is like All, but reads only the heap's pools, at less than half the cost.
func (p *Pools) Heap() ([]Pool, error) { return p.readPools(false) }

// HeapLimit returns the maximum size of the heap, as set by -Xmx.
func (p *Pools) HeapLimit() remote.Size { return gaugeAt(p.vm.Flags["MaxHeapSize"]).read(p.vm.Memory) }

// HeapUsed returns the bytes in use in the heap, or Unknown.
func (p *Pools) HeapUsed() remote.Size {
	pools, _ := p.Heap() // A missing size shows as Unknown.
	if len(pools) == 0 {
		return remote.Unknown
	}
	var used remote.Size
	for _, pool := range pools {
		if pool.Used == remote.Unknown {
			return remote.Unknown
		}
		used += pool.Used
	}
	return used
}

func (p *Pools) readPools(nonHeap bool) ([]Pool, error) {
	index := &p.index
	index.mu.Lock()
	defer index.mu.Unlock()
	if index.getters == nil {
		index.getters = x86.Getters{}
		heap, heapErr := p.heapPoolSources()
		var listErr error
		index.sources, listErr = p.withListedPools(heap)
		index.incomplete = cmp.Or(listErr, heapErr)
	}
	lines := remote.NewLineCache(p.vm.Memory)
	defer lines.Release()
	pools, err := make([]Pool, 0, len(index.sources)), index.incomplete
	for _, source := range index.sources {
		if !source.heap && !nonHeap {
			continue
		}
		pool := Pool{
			Name: source.name, Heap: source.heap, Used: source.used.read(lines), Committed: source.committed.read(lines),
			Limit: source.limit.read(lines), UsedAfterGC: source.usedAfterGC.read(lines),
		}
		if err == nil && (pool.Used == remote.Unknown || pool.Committed == remote.Unknown) {
			err = fmt.Errorf("not every size of the pool %q can be read in this build of libjvm", pool.Name)
		}
		pools = append(pools, pool)
	}
	return pools, err
}
