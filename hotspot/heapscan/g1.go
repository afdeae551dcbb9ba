package heapscan

import (
	"github.com/jvmtap/jvmtap/hotspot/mempool"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
)

// g1Regions is G1's heap.
type g1Regions struct {
	mempool.G1Regions
	// marks is nil unless a full GC may leave dead objects that look like live ones.
	marks *g1Marks
}

func (g *g1Regions) kind(tag mempool.RegionTag) (kind spanKind, inUse bool) {
	switch tag {
	case g.Eden:
		return edenSpan, true
	case g.Survivor:
		return survivorSpan, true
	case g.Humongous, g.Continued:
		return humongousSpan, true
	default:
		return oldSpan, tag != g.Free
	}
}

func (g *g1Regions) spans(r *remote.Reader, afterFull bool) ([]heapSpan, bool) {
	var spans []heapSpan
	exact := true
	for owner, region := range g.All(r) {
		tag, last := g.TagOf(region), len(spans)-1
		switch kind, inUse := g.kind(tag); {
		case tag == g.Continued:
			if last >= 0 && spans[last].kind == humongousSpan {
				spans[last].top = max(spans[last].top, region.Pointer(g.Top))
			}
		case inUse:
			span := heapSpan{kind: kind, bottom: region.Pointer(g.Bottom), top: region.Pointer(g.Top), owner: owner}
			if afterFull && kind == oldSpan && g.marks != nil {
				exact = g.marks.attach(r, &span, region[min(g.Tag&^(remote.WordSize-1)+remote.WordSize, g.Size):]) && exact
			}
			spans = append(spans, span)
		}
	}
	return spans, exact
}

func (g *g1Regions) holds(r *remote.Reader, span heapSpan) bool {
	region := r.Block(span.owner, int(g.Size), vmstructs.MaxStructSize)
	kind, inUse := g.kind(g.TagOf(region))
	return inUse && kind == oldSpan && region.Pointer(g.Top) >= span.top &&
		(span.marks == 0 || span.marks == g.marks.of(r, span.bottom))
}
