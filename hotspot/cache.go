package hotspot

import "github.com/hashicorp/golang-lru/v2/simplelru"

// sizedCache is an LRU cache with a limit on bytes as well as on entries.
type sizedCache[K comparable, V any] struct {
	lru               *simplelru.LRU[K, *cached[V]]
	size              func(V) int
	bytes, limit, now int
}

type cached[V any] struct {
	value V
	used  int
}

func newSizedCache[K comparable, V any](entries, bytes int, size func(V) int) *sizedCache[K, V] {
	c := &sizedCache[K, V]{size: size, limit: bytes}
	c.lru, _ = simplelru.NewLRU(entries, func(_ K, entry *cached[V]) { c.bytes -= size(entry.value) }) // It fails only for a size below 1.
	return c
}

func (c *sizedCache[K, V]) Get(key K) (value V, ok bool) {
	entry, ok := c.lru.Get(key)
	if !ok {
		return value, false
	}
	entry.used = c.now
	return entry.value, true
}

func (c *sizedCache[K, V]) add(key K, value V) {
	c.lru.Remove(key)
	c.lru.Add(key, &cached[V]{value, c.now})
	for c.bytes += c.size(value); c.bytes > c.limit && c.lru.Len() > 1; {
		c.lru.RemoveOldest()
	}
}

func (c *sizedCache[K, V]) age() {
	for _, oldest, ok := c.lru.GetOldest(); ok && oldest.used < c.now; _, oldest, ok = c.lru.GetOldest() {
		c.lru.RemoveOldest()
	}
	c.now++
}
