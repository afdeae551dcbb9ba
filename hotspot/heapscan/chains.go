package heapscan

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unique"
)

// Chain is the objects of one class that are reached through one chain of references.
type Chain struct {
	// Frames starts with the root. Each further frame is a class with the field that leads on, or an
	// array's class. The last is the class of the objects.
	Frames         []string
	Objects, Bytes int64
}

// The frames that stand for what a trace does not tell apart.
const (
	otherChains  = "[other]"
	deeperChains = "[deeper]"
)

const (
	// maxChains are kept during a trace, and maxReportedChains at its end.
	maxChains, maxReportedChains = 1 << 15, 1 << 12
	maxChainDepth                = 64
	// Names are cut at this many bytes.
	maxFieldName, maxRootName = 128, 512
)

// label is a name that is cheap to compare.
type label = unique.Handle[string]

// link is the step from one object to the next.
type link struct {
	// name is a field of the first, or "" for an array's element.
	name label
	// whole is set if the name is a frame by itself, as a root's is.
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
	// folded is the chain that counts for this one, which is itself unless it repeats what came before.
	folded *chain
	// own is the objects at its end, and other those of the longer chains that were pruned.
	own, other usage
	// total is the bytes of it and all that it leads to, as of the last pruning.
	total  int64
	depth  uint8
	pruned bool
}

// chainTree counts objects by their chains. When it is full it keeps the heaviest, so a chain may lose
// to its parent what it had while it was light.
type chainTree struct {
	top    chain
	chains map[chainKey]*chain
}

func newChainTree() *chainTree {
	t := &chainTree{chains: map[chainKey]*chain{}}
	t.top.folded = &t.top
	return t
}

// extend returns the chain that is one step longer, whose folded chain is in the tree.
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

// fold returns the shorter chain that stands for a new one, or nil.
func (t *chainTree) fold(key chainKey) *chain {
	parent := key.parent
	if parent.depth > maxChainDepth || parent.class == key.class && !key.via.whole {
		return parent
	}
	// Nodes may be linked through other objects, such as a list of children. Two such rounds make one.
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

// prune keeps at most this many chains.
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

// list returns the heaviest chains, in no order. Together they hold every object that was counted.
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
