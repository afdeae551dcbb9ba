package model

import (
	"slices"
	"strings"
)

// IsYoungPool reports whether a heap pool belongs to the young generation.
func IsYoungPool(name string) bool {
	return slices.ContainsFunc([]string{"Eden", "Survivor", "Young"}, func(part string) bool { return strings.Contains(name, part) })
}

// HeapAfterGC returns the bytes that the heap's last collection has left. A young collection leaves the garbage of the old
// generation, so that is included. The result is nil if the pools do not tell.
func HeapAfterGC(pools []MemoryPool) *int64 {
	generational := slices.ContainsFunc(pools, func(pool MemoryPool) bool { return pool.Heap && IsYoungPool(pool.Name) })
	var total *int64
	var young int64
	for _, pool := range pools {
		switch {
		case !pool.Heap:
		case IsYoungPool(pool.Name) && pool.UsedAfterGC != nil:
			young += *pool.UsedAfterGC
		case IsYoungPool(pool.Name):
		case generational:
			// Apart from large arrays, an old generation grows only in collections.
			total = pool.Used
		default:
			total = pool.UsedAfterGC
		}
	}
	if total == nil {
		return nil
	}
	return new(*total + young)
}
