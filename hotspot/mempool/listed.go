package mempool

import (
	"errors"
	"slices"

	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
)

// vmStructs does not describe MemoryPool, but its first fields are the same in every release. These offsets are checked
// before use.
const (
	poolNameAt, poolTypeAt, poolInitialAt, poolLimitAt = 8, 16, 24, 32
	// poolManagersAt is the offset of the pool's managers, which follow the limit. Up to JDK 27 a flag lies between
	// them, which adds one word.
	poolManagersAt = 40
	// afterGCFromManagers is the distance from there to the MemoryUsage after the last GC, which starts with the initial
	// and the used size.
	afterGCFromManagers = 80
	// poolSpan is enough bytes to cover the fields of MemoryPool's subclasses.
	poolSpan = 256

	heapPoolType, nonHeapPoolType = 1, 2
	maxPools                      = 16
)

const managersSymbol = "_ZN13MemoryService14_managers_listE"

var errPoolsStripped = errors.New("libjvm has no symbol table, which non-heap pools and sizes after GC need")

// getter returns a gauge that emulates a function of libjvm: the first of these symbols that exists.
func (p *Pools) getter(argument remote.Address, symbols ...string) gauge {
	var function remote.Address
	for _, symbol := range symbols {
		if function == 0 {
			function, _ = p.vm.Symbols.Lookup(symbol)
		}
	}
	return func(r *remote.Reader) int64 { return p.index.getters.Call(r, function, argument) }
}

// withListedPools adds what is only in MemoryService's list of pools: the non-heap pools, the pools of other collectors,
// some limits, and the sizes after the last GC.
func (p *Pools) withListedPools(known []poolSource) ([]poolSource, error) {
	slot, ok := p.vm.Symbols.Lookup("_ZN13MemoryService11_pools_listE")
	if !ok {
		return known, errPoolsStripped
	}
	r, need := p.vm.NewReader(), p.vm.Tables.Require()
	list := r.Pointer(slot)
	length := r.I32(list.Add(need.Offset("GrowableArrayBase::_len", "GenericGrowableArray::_len")))
	pools := r.Block(r.Pointer(list.Add(need.Offset("GrowableArray<int>::_data"))), int(length)*remote.WordSize, maxPools*remote.WordSize)
	usedSlot, codeHeaps := p.usedInBytesSlot(), p.code.HeapAddresses(r)
	sources, managers := slices.Clone(known), p.listAt(r, managersSymbol)
	for at := remote.Offset(0); int(at) < len(pools); at += remote.WordSize {
		pool := pools.Pointer(at)
		fields := r.UpTo(pool, poolSpan)
		name, kind := r.CString(fields.Pointer(poolNameAt)), fields.I32(poolTypeAt)
		if kind != heapPoolType && kind != nonHeapPoolType {
			r.Fail("a memory pool of type %d", kind)
		}
		i := slices.IndexFunc(sources, func(s poolSource) bool { return s.name == name })
		if i < 0 {
			i, sources = len(sources), append(sources, poolSource{name: name, heap: kind == heapPoolType})
		}
		source := &sources[i]
		if source.used == nil && usedSlot != vmstructs.Absent {
			function := r.Pointer(fields.Pointer(0).Add(usedSlot))
			source.used = func(r *remote.Reader) int64 { return p.index.getters.Call(r, function, pool) }
		}
		if source.limit == nil && name == "PS Eden Space" {
			// This limit changes with the size of the survivor spaces.
			source.limit = p.getter(pool, "_ZNK15PSEdenSpacePool8max_sizeEv")
		} else if source.limit == nil {
			source.limit = fixed(fields.I64(poolLimitAt))
		}
		afterGC := remote.Offset(poolManagersAt + afterGCFromManagers)
		if !slices.Contains(managers, fields.Pointer(poolManagersAt)) {
			afterGC += remote.WordSize
		}
		if !source.heap {
			source.committed = p.nonHeapCommitted(need, name, fields, codeHeaps)
		} else if fields.I64(afterGC) == fields.I64(poolInitialAt) {
			source.usedAfterGC = gaugeAt(pool.Add(afterGC + remote.WordSize))
		}
	}
	if err := errors.Join(need.Err(), r.Err); err != nil {
		return known, err
	}
	return sources, nil
}

// usedInBytesSlot returns the offset of MemoryPool::used_in_bytes in a vtable.
func (p *Pools) usedInBytesSlot() remote.Offset {
	const header, slots = 2 * remote.WordSize, 16
	vtable, _ := p.vm.Symbols.Lookup("_ZTV12CodeHeapPool")
	function, ok := p.vm.Symbols.Lookup("_ZN12CodeHeapPool13used_in_bytesEv")
	entries := p.vm.NewReader().UpTo(vtable+header, slots*remote.WordSize)
	for at := remote.Offset(0); ok && int(at) < len(entries); at += remote.WordSize {
		if entries.Pointer(at) == function {
			return at
		}
	}
	return vmstructs.Absent
}

func (p *Pools) nonHeapCommitted(need *vmstructs.Requirements, name string, fields remote.Block, codeHeaps []remote.Address) gauge {
	// The older getter takes a MetadataType and gives bytes. The newer ones give words.
	metadata := func(kind remote.Address, wordsSymbol string) gauge {
		if _, ok := p.vm.Symbols.Lookup(wordsSymbol); !ok {
			return p.getter(kind, "_ZN14MetaspaceUtils15committed_bytesEN9Metaspace12MetadataTypeE", "_ZN12MetaspaceAux15committed_bytesEN9Metaspace12MetadataTypeE")
		}
		words := p.getter(0, wordsSymbol)
		return func(r *remote.Reader) int64 { return remote.WordSize * words(r) }
	}
	classes := metadata(0, "_ZN9metaspace15RunningCounters21committed_words_classEv")
	switch name {
	case "Compressed Class Space":
		return classes
	case "Metaspace":
		others := metadata(1, "_ZN9metaspace15RunningCounters24committed_words_nonclassEv")
		return func(r *remote.Reader) int64 { return classes(r) + others(r) }
	}
	// The first field that CodeHeapPool adds to MemoryPool points to its CodeHeap.
	for at := remote.Offset(poolManagersAt + afterGCFromManagers); int(at) < len(fields); at += remote.WordSize {
		if heap := fields.Pointer(at); slices.Contains(codeHeaps, heap) {
			return committedSize(need, heap.Add(p.code.Blobs.Memory))
		}
	}
	return nil
}
