// Package memory explains a JVM's resident size. The JVM's own structures and the C library's say what each range
// of addresses is for, and the kernel says which pages are resident.
//
// The heap is the collector's reserved range, or ZGC's file in memory. Stacks are each Java thread's bounds, and
// what lies above any other's guard page. Mapped buffers are the shared mappings of files other than jars, the
// JDK's modules and its counters. What malloc holds is found by the headers of glibc's heaps and large blocks.
package memory

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jvmtap/jvmtap/hotspot"
	"github.com/jvmtap/jvmtap/hotspot/mempool"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/internal/jvm/cgroup"
	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
)

// maxMappedBytes is the size of mapped buffers up to which their pages are counted. A search engine maps terabytes.
const maxMappedBytes = 8 << 30

// Reader reads one JVM. It holds nothing that must be closed, and is not safe for concurrent use.
type Reader struct {
	vm      *hotspot.VM
	process *discovery.Process
	// collector holds the ranges of the collector's tables, which are reserved once.
	collector      []remote.Range
	collectorKnown bool
	// direct is the last size of the direct buffers that could be read, if any.
	direct      *int64
	provisional bool
	// repeated is by how much the kernel's resident size exceeded the last breakdown's, for counting pages of the heap again.
	repeated int64
}

// New returns a JVM's reader.
func New(jvm *observed.JVM) *Reader { return &Reader{vm: jvm.VM, process: jvm.Process} }

// breakdown is a result under construction.
type breakdown struct{ model.ResidentMemory }

// know adds a part, or records why it is unavailable. It reports whether the part was added.
func (b *breakdown) know(part model.MemoryPart, err error) bool {
	if err != nil {
		b.Missing = append(b.Missing, fmt.Sprintf("%s: %v", part, err))
	} else {
		b.Parts[part] = 0
	}
	return err == nil
}

// Read takes a breakdown.
func (r *Reader) Read() (*model.ResidentMemory, error) {
	areas, err := r.process.Areas()
	if err != nil {
		return nil, err
	}
	file, err := r.process.OpenPageMap()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	b := breakdown{model.ResidentMemory{Time: time.Now(), Parts: map[model.MemoryPart]int64{model.MappedPart: 0, model.FilesPart: 0}}}
	pages := newPageMap(file)
	c := r.chart(&b, areas, pages)
	direct, directErr := r.directBytes(r.vm.Pools.Buffers())
	if b.Container, err = r.container(); err != nil {
		b.Missing = append(b.Missing, fmt.Sprint("the container's limit: ", err))
	}
	if err := r.count(&b, c, pages); err != nil {
		return nil, err
	}
	b.settle()
	if b.know(model.DirectPart, directErr) {
		b.splitOffDirect(direct)
	}
	return &b.ResidentMemory, nil
}

func (r *Reader) container() (*model.ContainerMemory, error) {
	proc, err := r.process.Proc()
	if err != nil {
		return nil, err
	}
	memory, err := cgroup.Memory(proc)
	// The page cache fills any limit, so near that the usage alone says nothing.
	if err == nil && memory != nil && memory.Usage >= memory.Limit/2 {
		if anonymous, _ := cgroup.AnonymousMemory(proc); anonymous != nil { // It is left out after a failure.
			memory.Anonymous = &anonymous.Usage
		}
	}
	return memory, err
}

// chart maps the address space. The most reliable sources claim their addresses first.
func (r *Reader) chart(b *breakdown, areas []discovery.Area, pages *pageMap) chart {
	c := newChart(areas)
	claim := func(part model.MemoryPart, find func() ([]remote.Range, error)) error {
		ranges, err := find()
		if err != nil {
			ranges, err = find() // A list may have changed while it was read.
		}
		if b.know(part, err) {
			c = c.claim(part, ranges)
		}
		return err
	}
	others := cmp.Or(claim(model.HeapPart, r.vm.Pools.HeapRanges), claim(model.MetaspacePart, r.vm.Pools.MetaspaceRanges),
		claim(model.CodePart, r.vm.Code.Ranges), claim(model.StacksPart, r.vm.JavaThreads.StackRanges))
	glibc := b.know(model.MallocPart, checkAllocator(areas))
	if glibc {
		c = c.claim(model.MallocPart, arenaHeaps(c, r.process.Memory()))
	}
	c = c.claim(model.StacksPart, c.guardedStacks())
	if b.know(model.GCPart, r.findCollector(c, others)) {
		c = c.claim(model.GCPart, r.collector)
	}
	if glibc {
		c = c.claim(model.MallocPart, largeBlocks(c, r.process.Memory(), pages))
	}
	return c
}

// findCollector finds the garbage collector's tables. The JVM's other parts must be known first, or their ranges could
// be mistaken for the collector's.
func (r *Reader) findCollector(c chart, othersErr error) (err error) {
	if r.collectorKnown {
		return nil
	}
	err = othersErr
	if err == nil {
		r.collector, err = r.vm.Pools.CollectorRanges(c.mayBeMalloc, c.unexplained, c.isStack)
	}
	r.collectorKnown = err == nil
	return err
}

// directBytes returns the size of the direct buffers. If that cannot be read it returns the last known size, as the
// buffers would otherwise seem to have moved to malloc.
func (r *Reader) directBytes(pools []mempool.BufferPool, err error) (int64, error) {
	i := slices.IndexFunc(pools, func(pool mempool.BufferPool) bool { return pool.Name == mempool.DirectBuffers })
	r.provisional = i < 0 && (r.direct != nil || errors.Is(err, mempool.ErrCollecting))
	if i >= 0 {
		r.direct = &pools[i].Used
	}
	if r.direct == nil {
		return 0, fmt.Errorf("%w, so they count as malloc", cmp.Or(err, errors.New("the JVM has no such pool")))
	}
	return *r.direct, nil
}

// Provisional reports whether a GC prevented the last Read from measuring the direct buffers, so that it is worth
// repeating.
func (r *Reader) Provisional() bool { return r.provisional }

// count adds up the resident pages of each known part.
func (r *Reader) count(b *breakdown, c chart, pages *pageMap) error {
	var mapped remote.Address
	for _, p := range c {
		if p.part == model.MappedPart {
			mapped += p.End - p.Start
		}
	}
	var ofOtherFiles int64
	var heap heapFile
	for _, p := range c {
		if _, known := b.Parts[p.part]; !known || !p.accessible || p.part == model.MappedPart && mapped > maxMappedBytes {
			continue
		}
		if p.inHeapFile {
			b.Parts[p.part] += heap.resident(pages, p)
		} else {
			b.Parts[p.part] += pages.resident(p)
		}
		if !p.anonymous && mapped > maxMappedBytes {
			ofOtherFiles += pages.ofFile(p)
		}
	}
	total, ofFiles, err := r.process.Resident()
	b.Total, r.repeated = max(total-heap.repeated, 0), heap.repeated
	if mapped > maxMappedBytes {
		b.Parts[model.MappedPart] = max(ofFiles-ofOtherFiles, 0)
	}
	return cmp.Or(err, pages.err)
}

// settle makes the parts add up to the total. They exceed it if memory was freed while they were counted, and the
// excess is then taken from the largest.
func (b *breakdown) settle() {
	rest := b.Total
	for _, bytes := range b.Parts {
		rest -= bytes
	}
	for rest < 0 {
		largest := slices.MaxFunc(model.MemoryParts, func(x, y model.MemoryPart) int { return cmp.Compare(b.Parts[x], b.Parts[y]) })
		excess := min(-rest, b.Parts[largest])
		b.Parts[largest], rest = b.Parts[largest]-excess, rest+excess
	}
	b.Parts[model.OtherPart] = rest
}

// splitOffDirect moves the direct buffers out of the malloc part. They come from malloc, and are resident because the
// JVM fills them with zeros.
func (b *breakdown) splitOffDirect(bytes int64) {
	from := model.MallocPart
	if _, known := b.Parts[from]; !known {
		from = model.OtherPart
	}
	b.Parts[model.DirectPart] = min(bytes, b.Parts[from])
	b.Parts[from] -= b.Parts[model.DirectPart]
}
