package native

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"iter"
	"slices"
	"sync"
	"unsafe"
)

const (
	maxMatchBytes       = 16 << 20
	maxPrefixCacheBytes = 1 << 20
	maxFound            = 256
	// cacheEntryBytes is roughly what a map entry costs beyond its key and symbols.
	cacheEntryBytes = 64
)

// entryIndex is a position in symbolTable.entries.
type entryIndex uint32

// allNames yields every readable name in file order. Each is valid until the next.
func (t *symbolTable) allNames() iter.Seq2[entryIndex, []byte] {
	return func(yield func(entryIndex, []byte) bool) {
		order := make([]entryIndex, len(t.entries))
		for i := range order {
			order[i] = entryIndex(i)
		}
		slices.SortFunc(order, func(a, b entryIndex) int {
			return cmp.Compare(t.entries[a].name&^exported, t.entries[b].name&^exported)
		})
		tables := [2]window{{r: t.strings[0].r, extent: t.strings[0].extent}, {r: t.strings[1].r, extent: t.strings[1].extent}}
		for _, i := range order {
			ref := t.entries[i].name
			table := &tables[ref.table()]
			data, err := table.at(ref.offset(), min(maxNameBytes, table.size-ref.offset()))
			if err != nil {
				table.size = 0 // The rest lies further beyond the end of the file.
			}
			if name := untilNUL(data); len(name) > 0 && !yield(i, name) {
				return
			}
		}
	}
}

type hashedName struct {
	hash  uint32
	entry entryIndex
}

// nameIndex finds symbols by name without holding names. The seed is random, so that a file
// cannot choose names that collide.
type nameIndex struct {
	seed   maphash.Seed
	hashes []hashedName // by hash, then exported first, then by address
}

func newNameIndex(t *symbolTable) *nameIndex {
	index := &nameIndex{maphash.MakeSeed(), make([]hashedName, 0, len(t.entries))}
	for i, name := range t.allNames() {
		index.hashes = append(index.hashes, hashedName{uint32(maphash.Bytes(index.seed, name)), i})
	}
	slices.SortFunc(index.hashes, func(a, b hashedName) int {
		if a.hash != b.hash {
			return cmp.Compare(a.hash, b.hash)
		}
		return cmp.Or(cmp.Compare(t.entries[b.entry].name&exported, t.entries[a.entry].name&exported), cmp.Compare(a.entry, b.entry))
	})
	return index
}

// Lookup finds a function or data symbol in .dynsym or .symtab. Where several share the name, it
// prefers an exported one, and then the lowest address.
func (f *File) Lookup(name string) (Symbol, bool) {
	if symbol, ok := f.found.Get(name); ok {
		return symbol, true
	}
	t, index := f.symbols(), f.names()
	hash := uint32(maphash.String(index.seed, name))
	first, _ := slices.BinarySearchFunc(index.hashes, hash, func(h hashedName, hash uint32) int { return cmp.Compare(h.hash, hash) })
	for _, h := range index.hashes[first:] {
		if h.hash != hash {
			break
		}
		if e := t.entries[h.entry]; t.name(e.name) == name {
			f.found.Put(name, e.named(name))
			return e.named(name), true
		}
	}
	return Symbol{}, false
}

type prefixCache struct {
	mu      sync.Mutex
	results map[string][]Symbol
	bytes   int
}

// WithPrefix returns the symbols whose names start with any of the prefixes, by name and then
// address. A new query reads all names once, so ask for many prefixes at a time. If the matches
// would take more than 16 MiB, it returns none.
func (f *File) WithPrefix(prefixes ...string) []Symbol {
	key := fmt.Sprintf("%q", prefixes)
	cache := &f.prefixes
	// Holding the lock through the search makes JVMs that start together share one pass.
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if matches, ok := cache.results[key]; ok {
		return slices.Clone(matches)
	}
	matches, size := f.symbols().withPrefix(prefixes)
	size += len(key) + cacheEntryBytes
	if size > maxPrefixCacheBytes {
		return matches
	}
	if cache.results == nil || cache.bytes+size > maxPrefixCacheBytes {
		cache.results, cache.bytes = map[string][]Symbol{}, 0
	}
	cache.results[key] = slices.Clone(matches)
	cache.bytes += size
	return matches
}

func (t *symbolTable) withPrefix(prefixes []string) (matches []Symbol, size int) {
	for i, name := range t.allNames() {
		if !slices.ContainsFunc(prefixes, func(p string) bool { return len(name) >= len(p) && string(name[:len(p)]) == p }) {
			continue
		}
		size += len(name) + int(unsafe.Sizeof(Symbol{}))
		if size > maxMatchBytes {
			return nil, 0
		}
		matches = append(matches, t.entries[i].named(string(name)))
	}
	slices.SortFunc(matches, func(a, b Symbol) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Address, b.Address), cmp.Compare(a.Size, b.Size))
	})
	// An exported symbol is in both tables.
	return slices.Compact(matches), size
}
