package remote

import (
	"io"

	"github.com/jvmtap/jvmtap/internal/bounded"
)

// pageCache turns thousands of small reads of data that does not change into a few large ones.
type pageCache struct {
	memory io.ReaderAt
	pages  *bounded.Cache[int64, []byte]
}

const maxCachedPages = 256

func NewPageCache(memory io.ReaderAt) *pageCache {
	return &pageCache{memory: memory, pages: bounded.New[int64, []byte](maxCachedPages)}
}

func (c *pageCache) ReadAt(p []byte, at int64) (int, error) {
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
