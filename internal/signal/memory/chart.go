package memory

import (
	"cmp"
	"path"
	"slices"
	"sort"
	"strings"

	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/model"
)

// piece is a range of addresses with one use. The kernel merges adjacent mappings, so one mapping may hold many pieces.
type piece struct {
	remote.Range
	part model.MemoryPart
	// claimed is set once the piece's use is known, rather than assumed by default.
	claimed               bool
	accessible, anonymous bool
	// inHeapFile is set for ZGC's heap, and fileStart is then the address that the file's start would have in this mapping.
	inHeapFile bool
	fileStart  remote.Address
}

// unexplained is for anonymous memory that nothing has claimed.
func (p piece) unexplained() bool { return p.anonymous && !p.claimed }

// chart is a map of a process's address space: its pieces, sorted by address.
type chart []piece

func newChart(areas []discovery.Area) chart {
	c := make(chart, 0, len(areas))
	for _, area := range areas {
		// The resident size leaves out the pages of hugetlbfs.
		if area.Name == "/anon_hugepage" || strings.HasPrefix(area.Name, "/memfd:java_heap.hugetlb") {
			continue
		}
		p := piece{
			Range: remote.Range{Start: remote.Address(area.Start), End: remote.Address(area.End)},
			part:  model.OtherPart, accessible: area.Accessible, anonymous: !area.Shared && !strings.HasPrefix(area.Name, "/"),
		}
		switch {
		case area.Name == "[heap]":
			p.part, p.claimed = model.MallocPart, true
		case area.Name == "[stack]":
			p.part, p.claimed = model.StacksPart, true
		case strings.HasPrefix(area.Name, "/memfd:java_heap"):
			p.part, p.claimed = model.HeapPart, true
			p.inHeapFile, p.fileStart = true, p.Start-remote.Address(area.Offset)
		case !strings.HasPrefix(area.Name, "/") || area.Name == "/dev/zero":
		case area.Shared && !isRuntimeFile(area.Name):
			p.part = model.MappedPart
		default:
			p.part = model.FilesPart
		}
		c = append(c, p)
	}
	return c
}

// isRuntimeFile reports whether a file is one that the JVM or the C library maps in the same way as FileChannel.map.
func isRuntimeFile(name string) bool {
	return strings.HasSuffix(name, "/lib/modules") || strings.HasSuffix(name, ".jar") || strings.HasSuffix(name, "/gconv-modules.cache") ||
		strings.HasPrefix(path.Base(path.Dir(name)), "hsperfdata_")
}

// claim assigns the unclaimed addresses in some ranges to a part. The ranges may overlap.
func (c chart) claim(part model.MemoryPart, ranges []remote.Range) chart {
	ranges = slices.SortedFunc(slices.Values(ranges), func(a, b remote.Range) int { return cmp.Compare(a.Start, b.Start) })
	result := make(chart, 0, len(c)+2*len(ranges))
	for _, p := range c {
		cut := func(end remote.Address, claimed bool) {
			end = min(end, p.End)
			if end > p.Start {
				head := p
				head.End, p.Start = end, end
				if claimed {
					head.part, head.claimed = part, true
				}
				result = append(result, head)
			}
		}
		for ; !p.claimed && len(ranges) > 0 && ranges[0].Start < p.End; ranges = ranges[1:] {
			cut(ranges[0].Start, false)
			cut(ranges[0].End, true)
			if ranges[0].End > p.End {
				break
			}
		}
		cut(p.End, false)
	}
	return result
}

// from returns the pieces that end after an address.
func (c chart) from(address remote.Address) chart {
	return c[sort.Search(len(c), func(i int) bool { return c[i].End > address }):]
}

// unexplained reports whether a whole range is anonymous memory that nothing has claimed.
func (c chart) unexplained(r remote.Range) bool { return c.all(r, piece.unexplained) }

// isStack reports whether a range is non-empty and consists of thread stacks.
func (c chart) isStack(r remote.Range) bool {
	return r.Start < r.End && c.all(r, func(p piece) bool { return p.part == model.StacksPart })
}

func (c chart) all(r remote.Range, holds func(piece) bool) bool {
	for _, p := range c.from(r.Start) {
		if p.Start > r.Start || !holds(p) {
			break
		}
		r.Start = p.End
		if r.Start >= r.End {
			return true
		}
	}
	return false
}

// mayBeMalloc reports whether an address could be that of a block from malloc.
func (c chart) mayBeMalloc(address remote.Address) bool {
	rest := c.from(address)
	return len(rest) > 0 && rest[0].Start <= address && rest[0].accessible && (rest[0].part == model.MallocPart || rest[0].unexplained())
}

// guardedStacks finds the stacks of threads that are not Java's, by the one guard page that the C library puts below each.
func (c chart) guardedStacks() (stacks []remote.Range) {
	const largest = 8<<20 + pageSize
	for i := 1; i < len(c); i++ {
		guard, stack := c[i-1], c[i]
		if guard.unexplained() && !guard.accessible && guard.End-guard.Start == pageSize && guard.End == stack.Start &&
			stack.unexplained() && stack.accessible && stack.End-stack.Start <= largest {
			stacks = append(stacks, remote.Range{Start: guard.Start, End: stack.End})
		}
	}
	return stacks
}
