package inlining

import (
	"slices"
	"sort"
	"sync"

	"github.com/jvmtap/jvmtap/hotspot/codecache"
	"github.com/jvmtap/jvmtap/hotspot/remote"
)

// index is an instruction's place in a graph.
type index = int32

const none index = -1

const c2 codecache.Tier = 4

type instruction struct {
	// own is the JVM's debug record for the instruction, if it is a call, a safepoint poll, or a branch to a trap.
	own *record
	// nullCheck is the debug record of the implicit null check that a fault here means. C2 may use a later access for
	// that check, so this alone does not say which method the access belongs to.
	nullCheck *record
	start     offset
	// target is where a branch or a jump goes.
	target index
	// firstSource and nextSource chain the instructions that have this one as their target.
	firstSource, nextSource index
	flow                    flow
	isTarget, requestsTrap  bool
}

func (in *instruction) fallsThrough() bool { return in.flow <= branches }

// landmark is the debug record at which a search through the code stops, or nil.
func (in *instruction) landmark() *record {
	if in.own != nil {
		return in.own
	}
	return in.nullCheck
}

// isCheck reports whether a landmark is a null check or a branch to a trap.
func (in *instruction) isCheck() bool { return in.own == nil || in.flow == branches }

// graph is the control-flow graph of a compilation's instructions, which are in address order.
type graph []instruction

// find returns the instruction that starts at an offset.
func (g graph) find(at offset) index {
	if i := sort.Search(len(g), func(i int) bool { return g[i].start >= at }); i < len(g) && g[i].start == at {
		return index(i)
	}
	return none
}

// scratch is the memory of one analysis. It is several times the size of the code, and so is used again.
type scratch struct {
	graph graph
	// evidence has room for the results of all spreads.
	evidence []evidence
	queue    []index
}

var spareScratch = sync.Pool{New: func() any { return new(scratch) }}

// release empties it, and gives it back.
func (s *scratch) release() {
	clear(s.graph)
	clear(s.evidence)
	s.evidence = s.evidence[:0]
	spareScratch.Put(s)
}

// newGraph decodes a body, and ties its safepoints, in order, to their instructions.
func newGraph(room graph, body *codecache.Body, tier codecache.Tier, safepoints []record, root *record) graph {
	g := sweep(room, body, safepoints, root)
	lastReturn := index(len(g))
	for i := range g {
		in := &g[i]
		if in.flow == returns {
			in.own, lastReturn = root, index(i)
		}
		if in.target != none {
			in.target = g.find(offset(in.target))
		}
	}
	for access, handler := range body.NullChecks {
		if i := g.find(offset(access - body.Start)); i != none {
			g[i].nullCheck, _ = g.straightTo(g.find(offset(handler - body.Start)))
		}
	}
	for i := range g {
		in := &g[i]
		if in.target == none {
			continue
		}
		g[in.target].isTarget = true
		// A trap describes the check that leads to it. C1 has stubs instead, which follow its last return.
		if end, trap := g.straightTo(in.target); in.flow == branches && in.own == nil && end != nil && (trap || tier < c2 && in.target > lastReturn) {
			in.own, in.target = end, none
			continue
		}
		in.nextSource, g[in.target].firstSource = g[in.target].firstSource, index(i)
	}
	g.markEntries(root)
	return g
}

// sweep decodes the instructions, leaving offsets in their targets. It restarts at each safepoint, which is known to be
// an instruction boundary, because the JVM patches code and C1 keeps data in it.
func sweep(room graph, body *codecache.Body, safepoints []record, root *record) graph {
	const usualSize = 4
	g := slices.Grow(room[:0], len(body.Instructions)/usualSize)
	at, trapRequested := 0, false
	var poll *record
	for next := 0; next <= len(safepoints); next++ {
		end := len(body.Instructions)
		if next < len(safepoints) {
			end = int(min(safepoints[next].pc-body.Start, remote.Address(end)))
		}
		for at < end {
			d := decode(body.Instructions[at:end])
			in := instruction{start: offset(at), flow: d.flow, own: poll, target: none, firstSource: none, nextSource: none}
			poll = nil
			if d.size == 0 {
				d.size, in.own = end-at, root
			}
			at += d.size
			if target := at + int(d.distance); (d.flow == branches || d.flow == jumps) && target >= 0 && target < len(body.Instructions) {
				in.target = index(target)
			}
			in.requestsTrap = trapRequested && d.flow == calls
			trapRequested = d.requestsTrap || trapRequested && d.flow <= pads
			g = append(g, in)
		}
		if next == len(safepoints) {
			break
		}
		// A call's record is at its end, and a poll's at its start.
		if last := len(g) - 1; last >= 0 && g[last].flow == calls {
			g[last].own = &safepoints[next]
			if g[last].requestsTrap {
				g[last].flow = stops
			}
		} else {
			poll = &safepoints[next]
		}
	}
	return g
}

// straightTo returns the record of the call that the code at i reaches without a branch, or nil.
func (g graph) straightTo(i index) (end *record, trap bool) {
	const maxSteps = 64
	for step := 0; step < maxSteps && i != none && int(i) < len(g); step++ {
		switch in := &g[i]; {
		case in.flow == calls && in.own != nil, in.requestsTrap:
			return in.own, in.requestsTrap
		case in.flow == jumps:
			i = in.target
		case in.flow < branches:
			i++
		default:
			return nil, false
		}
	}
	return nil, false
}

// markEntries attributes to the outermost method all code that no instruction leads to: the method's entries, its
// exception handlers, and the cases of a jump table.
func (g graph) markEntries(root *record) {
	reached := false
	for i := range g {
		in := &g[i]
		reached = reached || in.isTarget
		if !reached && in.flow != pads {
			reached, in.isTarget = true, true
			if in.own == nil {
				in.own = root
			}
		}
		reached = reached && in.fallsThrough()
	}
}

func (g graph) successors(i index, visit func(index)) {
	if g[i].fallsThrough() && int(i)+1 < len(g) {
		visit(i + 1)
	}
	if g[i].target != none {
		visit(g[i].target)
	}
}

func (g graph) predecessors(i index, visit func(index)) {
	if i > 0 && g[i-1].fallsThrough() {
		visit(i - 1)
	}
	for source := g[i].firstSource; source != none; source = g[source].nextSource {
		visit(source)
	}
}

// evidence combines the nearest landmarks on all paths in one direction from an instruction.
type evidence struct {
	nearest *record
	shared  *call
}

// spread propagates each landmark along the given edges, up to the next landmarks. If beyond is the result of an
// earlier spread, a check propagates only the calls that it shares with the landmarks beyond it.
func (s *scratch) spread(edges func(index, func(index)), beyond []evidence, work *budget) []evidence {
	const spreads = 4
	g, used, queue := s.graph, len(s.evidence), s.queue[:0]
	s.evidence = slices.Grow(s.evidence, spreads*len(g)-used)[:used+len(g)]
	found := s.evidence[used:]
	for i := range g {
		if g[i].landmark() != nil {
			queue = append(queue, index(i))
		}
	}
	var carried evidence
	visit := func(i index) {
		at := &found[i]
		if at.nearest == nil {
			at.nearest = carried.nearest
		}
		work.spend(carried.shared.depth)
		if both := shared(at.shared, carried.shared); both != at.shared {
			at.shared = both
			if g[i].landmark() == nil {
				queue = append(queue, i)
			}
		}
	}
	for next := 0; next < len(queue) && !work.spent(); next++ {
		i := queue[next]
		carried = found[i]
		if g[i].landmark() != nil {
			carried = evidence{g[i].landmark(), g[i].landmark().call}
			if beyond != nil && g[i].isCheck() {
				work.spend(carried.shared.depth)
				carried.shared = shared(carried.shared, beyond[i].shared)
			}
		}
		edges(i, visit)
	}
	s.queue = queue
	return found
}
