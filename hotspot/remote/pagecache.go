package remote

import (
	"io"

	"github.com/jvmtap/jvmtap/internal/bounded"
)

// PageCache caches whole pages, which turns thousands of small reads into a few large ones. It is for data that does not
// change.
type PageCache struct {
	memory io.ReaderAt
	pages  *bounded.Cache[int64, []byte]
}

const maxCachedPages = 256

// NewPageCache returns an empty cache.
func NewPageCache(memory io.ReaderAt) *PageCache {
	return &PageCache{memory: memory, pages: bounded.New[int64, []byte](maxCachedPages)}
}

// ReadAt implements io.ReaderAt.
func (c *PageCache) ReadAt(p []byte, at int64) (int, error) {
	for done := 0; done < len(p); {
		position := at + int64(done)
		start := position &^ (PageSize - 1)
		page, ok := c.pages.Get(start)
		if !ok {
			page = make([]byte, PageSize)
			if n, err := c.memory.ReadAt(page, start); n < PageSize {
				return done, err
			}
			c.pages.Put(start, page)
		}
		done += copy(p[done:], page[position-start:])
	}
	return len(p), nil
}
