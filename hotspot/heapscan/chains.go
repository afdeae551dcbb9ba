package heapscan

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unique"
)

// Chain counts the objects of one class that are reached from a GC root through the same sequence of fields.
type Chain struct {
	// Frames starts with the root. Each further frame is a class with the field that was followed, or an array class.
	// The last frame is the class of the counted objects.
	Frames         []string
	Objects, Bytes int64
}

// These frames replace the chains that were pruned, and the part of a chain below maxChainDepth.
const (
	otherChains  = "[other]"
	deeperChains = "[deeper]"
)

const (
	// A traversal keeps up to maxChains while it runs, and reports up to maxReportedChains.
	maxChains, maxReportedChains = 1 << 15, 1 << 12
	maxChainDepth                = 64
	// Names are cut at this many bytes.
	maxFieldName, maxRootName = 128, 512
)

// label is an interned name, which is cheap to compare.
type label = unique.Handle[string]

// link is the reference from one object to the next in a chain.
type link struct {
	// name is the name of the referring field, or "" for an array element.
	name label
	// whole is set if name is a complete frame, as a root's is. Otherwise the frame is the class and the name.
	whole bool
}

func fieldLink(name string) link { return link{name: cutLabel(name, maxFieldName)} }

func wholeLink(name string) link { return link{name: cutLabel(name, maxRootName), whole: true} }

func cutLabel(name string, limit int) label {
	if len(name) > limit {
		name = strings.ToValidUTF8(name[:limit], "") + "..."
	}
	return unique.Make(name)
}

type chainKey struct {
	parent *chain
	via    link
	class  label
}

func (k chainKey) sameStep(other chainKey) bool { return k.via == other.via && k.class == other.class }

type usage struct{ objects, bytes int64 }

func (u *usage) add(other usage) { u.objects, u.bytes = u.objects+other.objects, u.bytes+other.bytes }

// chain is a node in the tree of chains.
type chain struct {
	chainKey
	// folded is the chain that receives this one's counts. It is this chain, unless its last steps repeat earlier ones.
	folded *chain
	// own counts the objects at the end of this chain, and other those of the longer chains that were pruned.
	own, other usage
	// total is the bytes of this chain and all its descendants, as of the last pruning.
	total  int64
	depth  uint8
	pruned bool
}

// chainTree counts objects by their chains. When it is full, it merges the chains with the fewest bytes into their
// parents. So the early objects of a chain that grows later may be counted under its parent.
type chainTree struct {
	top    chain
	chains map[chainKey]*chain
}

func newChainTree() *chainTree {
	t := &chainTree{chains: map[chainKey]*chain{}}
	t.top.folded = &t.top
	return t
}

// extend returns the chain for a key, and adds it to the tree if it is new. It restores a parent that was pruned.
func (t *chainTree) extend(key chainKey) *chain {
	if key.parent.pruned {
		key.parent = t.extend(key.parent.chainKey).folded
	}
	c := t.chains[key]
	if c == nil {
		c = &chain{chainKey: key, depth: key.parent.depth + 1}
		c.folded = cmp.Or(t.fold(key), c)
		t.chains[key] = c
	}
	return c
}

// fold returns the shorter chain under which a new chain is counted, because that repeats itself or is too deep. It
// returns nil if the new chain counts for itself.
func (t *chainTree) fold(key chainKey) *chain {
	parent := key.parent
	if parent.depth > maxChainDepth || parent.class == key.class && !key.via.whole {
		return parent
	}
	// Nodes may be linked through other objects, such as a list of children. A sequence of steps that comes twice in a
	// row counts once.
	for earlier, period := parent, uint8(1); 2*period <= parent.depth+1; earlier, period = earlier.parent, period+1 {
		a, b, left := key, earlier.chainKey, period
		for ; left > 0 && a.sameStep(b); left-- {
			a, b = a.parent.chainKey, b.parent.chainKey
		}
		if left == 0 {
			return earlier
		}
	}
	if deeper := (chainKey{parent, wholeLink(deeperChains), unique.Make(otherChains)}); parent.depth == maxChainDepth && key != deeper {
		return t.extend(deeper)
	}
	return nil
}

// prune merges the smallest chains into their parents, until no more than keep are left.
func (t *chainTree) prune(keep int) {
	all := slices.SortedFunc(maps.Values(t.chains), func(a, b *chain) int { return cmp.Compare(b.depth, a.depth) })
	for _, c := range all {
		c.total = c.own.bytes + c.other.bytes
	}
	totals := make([]int64, len(all))
	for i, c := range all {
		c.parent.total += c.total
		totals[i] = c.total
	}
	var light int64
	slices.Sort(totals)
	if len(totals) > keep {
		light = totals[len(totals)-keep-1]
	}
	for _, c := range all {
		if c.total <= light {
			c.parent.other.add(c.own)
			c.parent.other.add(c.other)
			c.pruned = true
			delete(t.chains, c.chainKey)
		}
	}
}

func (c *chain) frames() []string {
	frames := make([]string, c.depth, c.depth+1)
	for ; c.parent != nil; c = c.parent {
		switch name := c.via.name.Value(); {
		case c.via.whole:
			frames[c.depth-1] = name
		case name == "":
			frames[c.depth-1] = c.parent.class.Value()
		default:
			frames[c.depth-1] = unique.Make(c.parent.class.Value() + "." + name).Value()
		}
	}
	return frames
}

// list returns the largest chains, in no order. Their counts add up to all counted objects.
func (t *chainTree) list() []Chain {
	t.prune(maxReportedChains)
	var list []Chain
	for _, c := range append(slices.Collect(maps.Values(t.chains)), &t.top) {
		if c.own.objects > 0 {
			list = append(list, Chain{append(c.frames(), c.class.Value()), c.own.objects, c.own.bytes})
		}
		if c.other.objects > 0 {
			list = append(list, Chain{append(c.frames(), otherChains), c.other.objects, c.other.bytes})
		}
	}
	return list
}
