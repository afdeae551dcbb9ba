package heapscan

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unique"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/hotspot/remote"
)

// follow extends the top of a tree by steps such as "next:Node", and counts one object at the end.
func (t *chainTree) follow(bytes int64, steps ...string) {
	c := &t.top
	for i, step := range steps {
		field, class, _ := strings.Cut(step, ":")
		c = t.extend(chainKey{c, link{unique.Make(field), i == 0}, unique.Make(class)}).folded
	}
	c.own.add(usage{1, bytes})
}

func TestChainsFold(t *testing.T) {
	const round = " children:List data:Object[] :Node"
	for steps, want := range map[string]string{
		"ROOT:Node next:Node next:Node left:Node item:Job":            "ROOT Node.item Job",
		"ROOT:Node" + round + round + round + " item:Job":             "ROOT Node.children List.data Object[] Node.item Job",
		"ROOT:Map value:Session notes:Map value:Note notes:Map key:K": "ROOT Map.value Session.notes Map.value Note.notes Map.key K",
	} {
		tree := newChainTree()
		tree.follow(8, strings.Fields(steps)...)
		assert.Equal(t, []Chain{{strings.Fields(want), 1, 8}}, tree.list())
	}
}

func TestChainsAreBoundedAndLoseNothing(t *testing.T) {
	for seed := range uint64(3) {
		random, tree, total := rand.New(rand.NewPCG(seed, 0)), newChainTree(), usage{}
		for i := range 2000 {
			steps := make([]string, 1+random.IntN(2*maxChainDepth))
			for j := range steps {
				steps[j] = fmt.Sprintf("f%d:C%d", random.IntN(3), random.IntN(5))
			}
			size := 8 + random.Int64N(100)
			// The largest chain first appears long after the tree has filled up.
			if i >= 1000 && i%2 == 0 {
				steps, size = []string{"LEAK:List", "data:Object[]", ":Job"}, 1000
			}
			tree.follow(size, steps...)
			total.add(usage{1, size})
			if len(tree.chains) > maxChains {
				tree.prune(maxChains / 2)
				require.LessOrEqual(t, len(tree.chains), maxChains/2)
			}
		}
		var listed usage
		list := tree.list()
		for _, chain := range list {
			listed.add(usage{chain.Objects, chain.Bytes})
			require.LessOrEqual(t, len(chain.Frames), maxChainDepth+2)
		}
		assert.Equal(t, total, listed)
		assert.LessOrEqual(t, len(list), 2*maxReportedChains+1)
		assert.Contains(t, list, Chain{[]string{"LEAK", "List.data", "Object[]", "Job"}, 500, 500_000})
	}
}

// traverseToy traverses a toyHeap from one object. Each long[] in it is treated as an array of references, and each
// Large as an object with four. With compact headers a Small has one.
func traverseToy(t *testing.T, h *toyHeap, root remote.Address, used remote.Size) *traverser {
	heap := h.open(bytes.NewReader(h.memory))
	heap.capacity = int64(len(h.memory))
	traversal := heap.newTraverser(stepper(nil), TraversalOptions{Chains: true, Graph: true}, make([]byte, 1<<20), used)
	var small []remote.Offset
	if h.format.MarkKlassShift != 0 {
		small = []remote.Offset{8}
	}
	for i, offsets := range [][]remote.Offset{nil, small, {16, 24, 32, 40}, nil, {0}} {
		shape := &classShape{name: unique.Make(toyClasses[i])}
		for _, offset := range offsets {
			shape.fields = append(shape.fields, referenceField{link: fieldLink(fmt.Sprint(offset)), offset: offset})
		}
		traversal.walker.class(oops.Klass(toyKlasses + remote.Address(i)*toyKlassSize)).shape = shape
	}
	if object := traversal.object(root); object.class != nil {
		traversal.visit(nil, &referenceField{link: wholeLink("ROOT")}, object, tracked{})
	}
	traversal.drain(0)
	if traversal.err == nil {
		require.Zero(t, traversal.pool.inUse)
	}
	return traversal
}

// randomGraph fills a heap with objects that refer to each other, and returns the first and what it reaches.
func randomGraph(random *rand.Rand, count int) (h *toyHeap, root remote.Address, reached usage) {
	h = newToyHeap(0, 8)
	slots, sizes, all := map[remote.Address][]remote.Address{}, map[remote.Address]int64{}, []remote.Address{}
	for i := range count {
		class, length := []int{1, 2, 3, 4}[random.IntN(4)], random.Int64N(6)
		if i%(count/3) == 0 {
			class, length = 4, random.Int64N(int64(count))
		}
		at := h.add(class, length)
		h.put64(at, 1)
		all, sizes[at] = append(all, at), int64(h.top()-at)
		for j := range map[int]int64{2: 4, 4: length}[class] {
			slots[at] = append(slots[at], at+remote.Address(8+4*class)+remote.Address(8*j))
		}
	}
	targets := map[remote.Address][]remote.Address{}
	for _, at := range all {
		for _, slot := range slots[at] {
			h.put64(slot, 0)
			if random.IntN(3) > 0 {
				target := all[random.IntN(count)]
				h.put64(slot, target)
				targets[at] = append(targets[at], target)
			}
		}
	}
	h.memory = append(h.memory, make([]byte, heapLineSize)...)
	seen := map[remote.Address]bool{all[0]: true}
	for queue := all[:1:1]; len(queue) > 0; queue = queue[1:] {
		reached.add(usage{1, sizes[queue[0]]})
		for _, target := range targets[queue[0]] {
			if !seen[target] {
				seen[target], queue = true, append(queue, target)
			}
		}
	}
	return h, all[0], reached
}

func TestTraversalCountsRandomGraphs(t *testing.T) {
	for seed := range uint64(10) {
		h, root, want := randomGraph(rand.New(rand.NewPCG(seed, 0)), 3000)
		fine := traverseToy(t, h, root, 0)
		require.NoError(t, fine.err)
		require.Equal(t, want, fine.reached, "seed %d", seed)
		require.Zero(t, fine.lost+fine.visited.doubtful)

		coarse := traverseToy(t, h, root, remote.Unknown)
		require.GreaterOrEqual(t, coarse.reached.bytes, want.bytes, "seed %d", seed)
		require.LessOrEqual(t, coarse.reached.bytes-coarse.visited.doubtful, want.bytes, "the stated error covers it, seed %d", seed)
	}
}

// toyRing links objects of a class by one field, and returns the first.
func toyRing(class, count int, field remote.Address) (*toyHeap, remote.Address) {
	h := newToyHeap(2, 8)
	first := h.top()
	for range count {
		at := h.add(class, 0)
		clear(h.memory[at+8:])
		h.put64(at+field, h.top())
	}
	h.put64(h.top()-(h.top()-first)/remote.Address(count)+field, first)
	h.memory = append(h.memory, make([]byte, heapLineSize)...)
	return h, first
}

func TestARingOfSmallObjectsEnds(t *testing.T) {
	const count = 3 << smallObjectBits
	h, first := toyRing(1, count, 8)
	traversal := traverseToy(t, h, first, remote.Unknown)
	require.NoError(t, traversal.err)
	assert.Equal(t, usage{count, 16 * count}, traversal.reached)
}

func TestCheckingForAGCAllocatesNothing(t *testing.T) {
	h, first := toyRing(2, 1, 16)
	traversal := traverseToy(t, h, first, 0)
	assert.Zero(t, testing.AllocsPerRun(100, func() {
		traversal.work = referencesPerTick
		traversal.tick()
	}))
}

func TestAListLongerThanTheHeapWasIsNotChased(t *testing.T) {
	const count, used = 60_000, 1 << 20
	h, first := toyRing(2, count, 16)
	traversal := traverseToy(t, h, first, used)
	require.NoError(t, traversal.err)
	assert.Less(t, traversal.reached.objects, int64(count))
	assert.GreaterOrEqual(t, traversal.doubtfulBytes(), traversal.reached.bytes-used)
}

// FuzzTraversal changes objects, and requires the traversal to end with each counted object in one chain.
func FuzzTraversal(f *testing.F) {
	for seed := range uint64(3) {
		h, _, _ := randomGraph(rand.New(rand.NewPCG(seed, 0)), 20)
		f.Add(h.memory[toyObjects:], seed == 0)
	}
	f.Fuzz(func(t *testing.T, objects []byte, fine bool) {
		h := newToyHeap(0, 8)
		h.memory = append(append(h.memory, objects...), make([]byte, heapLineSize)...)
		traversal := traverseToy(t, h, toyObjects, map[bool]remote.Size{false: remote.Unknown}[fine])
		var listed usage
		for _, chain := range traversal.chains.list() {
			listed.add(usage{chain.Objects, chain.Bytes})
		}
		require.Equal(t, traversal.reached, listed)
	})
}
