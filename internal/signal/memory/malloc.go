package memory

import (
	"encoding/binary"
	"fmt"
	"io"
	"path"
	"regexp"

	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
)

const (
	// glibc gives threads their memory from heaps of this size and alignment.
	arenaHeapSize = 64 << 20
	maxArenaHeaps = 1 << 14
	// maxMisses limits the pages that are read without success while searching for large blocks.
	maxMisses = 4096
)

var otherAllocator = regexp.MustCompile(`^(libjemalloc|libtcmalloc|libmimalloc|ld-musl)`)

// checkAllocator fails if malloc is not glibc's. Other allocators' memory cannot be told from any other mapping.
func checkAllocator(areas []discovery.Area) error {
	checked := ""
	for _, area := range areas {
		if area.Name == "" || area.Name == checked || area.Shared {
			continue
		}
		checked = area.Name
		if name := otherAllocator.FindString(path.Base(area.Name)); name != "" {
			return fmt.Errorf("the JVM uses %s, and only glibc's memory can be recognised", name)
		}
	}
	return nil
}

// wordsAt reads words at an address. It returns zeros if the memory has been unmapped meanwhile.
func wordsAt(memory io.ReaderAt, address remote.Address) (words [4]remote.Address) {
	var raw [8 * len(words)]byte
	_, _ = memory.ReadAt(raw[:], int64(address))
	for i := range words {
		words[i] = remote.Address(binary.NativeEndian.Uint64(raw[8*i:]))
	}
	return words
}

// arenaHeaps finds glibc's heaps by their headers: the arena, which follows the header of its first heap; the
// previous heap; the bytes in use; and the bytes that are accessible.
func arenaHeaps(c chart, memory io.ReaderAt) (heaps []remote.Range) {
	tries := 0
	for _, p := range c {
		if !p.unexplained() || !p.accessible {
			continue
		}
		for start := (p.Start + arenaHeapSize - 1) &^ (arenaHeapSize - 1); start < p.End && tries < maxArenaHeaps; start += arenaHeapSize {
			tries++
			header := wordsAt(memory, start)
			arena, previous, used, accessible := header[0], header[1], header[2], header[3]
			if arena > arenaHeapSize && arena%arenaHeapSize < 256 && previous%arenaHeapSize == 0 &&
				used > 0 && used <= accessible && accessible <= arenaHeapSize && accessible%pageSize == 0 {
				heaps = append(heaps, remote.Range{Start: start, End: start + arenaHeapSize})
			}
		}
	}
	return heaps
}

// largeBlocks finds the blocks that glibc maps one by one. Each starts a page with a zero, and then its size
// with a flag. The newest releases leave those two words out of the size.
func largeBlocks(c chart, memory io.ReaderAt, pages *pageMap) (blocks []remote.Range) {
	const isMapped, headerSize, maxBlocks = 2, 16, 1 << 18
	misses := 0
	for _, p := range c {
		if !p.unexplained() || !p.accessible {
			continue
		}
		next := p.Start
		pages.each(p, func(page remote.Address) bool {
			if page < next {
				return true
			}
			header := wordsAt(memory, page)
			block := remote.Range{Start: page, End: page + header[1] - isMapped}
			if block.End%pageSize != 0 {
				block.End += headerSize
			}
			if header[0] != 0 || block.End%pageSize != 0 || block.End <= page || !c.unexplained(block) {
				misses++
				return misses < maxMisses
			}
			blocks, next = append(blocks, block), block.End
			return len(blocks) < maxBlocks
		})
	}
	return blocks
}
