// Package bounded has an LRU cache with limits on its entries and bytes, and a rate limiter.
package bounded

import (
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// Cache drops the least recently used entries to stay within its limits. It is safe for concurrent use.
type Cache[K comparable, V any] struct {
	mu              sync.Mutex
	entries         *simplelru.LRU[K, *entry[V]]
	size            func(V) int
	bytes, maxBytes int
	// period counts the calls of Age, and so dates each entry's last use.
	period int
}

type entry[V any] struct {
	value       V
	bytes, used int
}

// New returns a cache that holds up to this many entries, which must be 1 or more.
func New[K comparable, V any](entries int) *Cache[K, V] {
	return NewSized[K](entries, 0, func(V) int { return 0 })
}

// NewSized returns a cache that also keeps within maxBytes, unless its newest value alone is larger.
func NewSized[K comparable, V any](entries, maxBytes int, size func(V) int) *Cache[K, V] {
	c := &Cache[K, V]{size: size, maxBytes: maxBytes}
	c.entries, _ = simplelru.NewLRU(entries, func(_ K, e *entry[V]) { c.bytes -= e.bytes }) // It fails only for a size below 1.
	return c
}

// Get returns a key's value, which counts as a use.
func (c *Cache[K, V]) Get(key K) (value V, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e, ok := c.entries.Get(key)
	if !ok {
		return value, false
	}
	e.used = c.period
	return e.value, true
}

// Put adds or replaces a key's value.
func (c *Cache[K, V]) Put(key K, value V) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := &entry[V]{value: value, bytes: c.size(value), used: c.period}
	c.entries.Remove(key)
	c.entries.Add(key, e)
	for c.bytes += e.bytes; c.bytes > c.maxBytes && c.entries.Len() > 1; {
		c.entries.RemoveOldest()
	}
}

// Age drops what has not been used since the last call.
func (c *Cache[K, V]) Age() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, oldest, ok := c.entries.GetOldest(); ok && oldest.used < c.period; _, oldest, ok = c.entries.GetOldest() {
		c.entries.RemoveOldest()
	}
	c.period++
}

// Clear drops everything.
func (c *Cache[K, V]) Clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Purge()
}

// Len returns the number of entries.
func (c *Cache[K, V]) Len() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.entries.Len()
}
