package hotspot

import (
	"errors"
	"slices"
)

// MemoryPool is in no table, but it begins alike in every release. The places are checked before use.
const (
	poolNameAt, poolTypeAt, poolInitialAt, poolLimitAt = 8, 16, 24, 32
	// poolManagersAt follows the limit, unless a flag stands between them, as it does up to JDK 27.
	poolManagersAt = 40
	// afterGCFromManagers leads on to a MemoryUsage, which starts with the initial and the used size.
	afterGCFromManagers = 80
	// poolSpan covers the fields of MemoryPool's subclasses.
	poolSpan = 256

	heapPoolType, nonHeapPoolType = 1, 2
	maxPools                      = 16
)

const managersSymbol = "_ZN13MemoryService14_managers_listE"

var errPoolsStripped = errors.New("libjvm has no symbol table, which non-heap pools and sizes after GC need")

// getter evaluates the first of some functions that exists.
func (vm *VM) getter(argument Address, symbols ...string) gauge {
	var function Address
	for _, symbol := range symbols {
		if function == 0 {
			function, _ = vm.symbols.Lookup(symbol)
		}
	}
	return func(r *reader) int64 { return vm.pools.getters.call(r, function, argument) }
}

// withListedPools adds what only the JVM's own list of pools has: the non-heap pools, the pools of
// other collectors, some limits, and the sizes after the last GC.
func (vm *VM) withListedPools(known []poolSource) ([]poolSource, error) {
	slot, ok := vm.symbols.Lookup("_ZN13MemoryService11_pools_listE")
	if !ok {
		return known, errPoolsStripped
	}
	r, need := vm.reader(), vm.tables.require()
	list := r.pointer(slot)
	length := r.i32(list.Add(need.offset("GrowableArrayBase::_len", "GenericGrowableArray::_len")))
	pools := r.block(r.pointer(list.Add(need.offset("GrowableArray<int>::_data"))), int(length)*wordSize, maxPools*wordSize)
	usedSlot, codeHeaps := vm.usedInBytesSlot(), vm.codeHeapAddresses(r)
	sources, managers := slices.Clone(known), vm.listAt(r, managersSymbol)
	for at := Offset(0); int(at) < len(pools); at += wordSize {
		pool := pools.pointer(at)
		fields := r.upTo(pool, poolSpan)
		name, kind := r.cString(fields.pointer(poolNameAt)), fields.i32(poolTypeAt)
		if kind != heapPoolType && kind != nonHeapPoolType {
			r.fail("a memory pool of type %d", kind)
		}
		i := slices.IndexFunc(sources, func(s poolSource) bool { return s.name == name })
		if i < 0 {
			i, sources = len(sources), append(sources, poolSource{name: name, heap: kind == heapPoolType})
		}
		source := &sources[i]
		if source.used == nil && usedSlot != absent {
			function := r.pointer(fields.pointer(0).Add(usedSlot))
			source.used = func(r *reader) int64 { return vm.pools.getters.call(r, function, pool) }
		}
		if source.limit == nil && name == "PS Eden Space" {
			// It changes with the size of the survivor spaces.
			source.limit = vm.getter(pool, "_ZNK15PSEdenSpacePool8max_sizeEv")
		} else if source.limit == nil {
			source.limit = fixed(fields.i64(poolLimitAt))
		}
		afterGC := Offset(poolManagersAt + afterGCFromManagers)
		if !slices.Contains(managers, fields.pointer(poolManagersAt)) {
			afterGC += wordSize
		}
		if !source.heap {
			source.committed = vm.nonHeapCommitted(need, name, fields, codeHeaps)
		} else if fields.i64(afterGC) == fields.i64(poolInitialAt) {
			source.usedAfterGC = gaugeAt(pool.Add(afterGC + wordSize))
		}
	}
	if err := errors.Join(need.err(), r.err); err != nil {
		return known, err
	}
	return sources, nil
}

// usedInBytesSlot returns the place of MemoryPool::used_in_bytes in a vtable.
func (vm *VM) usedInBytesSlot() Offset {
	const header, slots = 2 * wordSize, 16
	vtable, _ := vm.symbols.Lookup("_ZTV12CodeHeapPool")
	function, ok := vm.symbols.Lookup("_ZN12CodeHeapPool13used_in_bytesEv")
	entries := vm.reader().upTo(vtable+header, slots*wordSize)
	for at := Offset(0); ok && int(at) < len(entries); at += wordSize {
		if entries.pointer(at) == function {
			return at
		}
	}
	return absent
}

func (vm *VM) nonHeapCommitted(need *requirements, name string, fields block, codeHeaps []Address) gauge {
	// The older getter takes a MetadataType and gives bytes. The newer ones give words.
	metadata := func(kind Address, wordsSymbol string) gauge {
		if _, ok := vm.symbols.Lookup(wordsSymbol); !ok {
			return vm.getter(kind, "_ZN14MetaspaceUtils15committed_bytesEN9Metaspace12MetadataTypeE", "_ZN12MetaspaceAux15committed_bytesEN9Metaspace12MetadataTypeE")
		}
		words := vm.getter(0, wordsSymbol)
		return func(r *reader) int64 { return wordSize * words(r) }
	}
	classes := metadata(0, "_ZN9metaspace15RunningCounters21committed_words_classEv")
	switch name {
	case "Compressed Class Space":
		return classes
	case "Metaspace":
		others := metadata(1, "_ZN9metaspace15RunningCounters24committed_words_nonclassEv")
		return func(r *reader) int64 { return classes(r) + others(r) }
	}
	// A code pool's first field of its own points to its CodeHeap.
	for at := Offset(poolManagersAt + afterGCFromManagers); int(at) < len(fields); at += wordSize {
		if heap := fields.pointer(at); slices.Contains(codeHeaps, heap) {
			return committedSize(need, heap.Add(vm.code.memory))
		}
	}
	return nil
}
