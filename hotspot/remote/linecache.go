package remote

import (
	"io"
	"slices"
	"sync"
)

const cacheLineSize, cacheLines = 1024, 16

// LineCache caches a few 1 KiB lines of memory. It serves adjacent fields from one read, which also makes them
// consistent with each other. It never notices a change, so use it for one short pass.
type LineCache struct {
	memory io.ReaderAt
	// starts holds each line's address, or 0. The oldest line is replaced next.
	starts [cacheLines]int64
	next   int
	lines  [cacheLines][cacheLineSize]byte
}

var spareLineCaches = sync.Pool{New: func() any { return new(LineCache) }}

// NewLineCache returns an empty cache, from a pool.
func NewLineCache(memory io.ReaderAt) *LineCache {
	c := spareLineCaches.Get().(*LineCache)
	c.memory, c.starts = memory, [cacheLines]int64{}
	return c
}

// Release returns the cache to its pool. It must not be used afterwards.
func (c *LineCache) Release() {
	c.memory = nil
	spareLineCaches.Put(c)
}

// ReadAt implements io.ReaderAt. A read that crosses lines bypasses the cache.
func (c *LineCache) ReadAt(p []byte, at int64) (int, error) {
	start := at &^ (cacheLineSize - 1)
	if start == 0 || at-start+int64(len(p)) > cacheLineSize {
		return c.memory.ReadAt(p, at)
	}
	line := slices.Index(c.starts[:], start)
	if line < 0 {
		line, c.next = c.next, (c.next+1)%cacheLines
		c.starts[line] = 0
		if n, err := c.memory.ReadAt(c.lines[line][:], start); n < cacheLineSize {
			return 0, err
		}
		c.starts[line] = start
	}
	return copy(p, c.lines[line][at-start:]), nil
}
