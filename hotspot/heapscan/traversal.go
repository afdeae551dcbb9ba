package heapscan

import (
	"cmp"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jvmtap/jvmtap/hotspot/remote"
)

// Traversal describes the reachable objects of a heap. It is an estimate, since the program and its GC keep running
// while it is made.
type Traversal struct {
	// Classes has one entry for each class with an object, in no order.
	Classes []ClassCount
	// Chains and Graph are set if TraversalOptions asked for them.
	Chains []Chain
	Graph  []ClassReference
	// Time is when the traversal began.
	Time time.Time
	// GC and Cause name the last collection before that, as in a Histogram. Only G1, Parallel and Serial have them.
	GC, Cause string
	// Bytes is the size of the reached objects. UsedBytes is the heap in use at the start. UnusableBytes of that are the
	// ends of G1's humongous regions, and the rest of the difference is garbage, or was missed.
	Bytes                    int64
	UsedBytes, UnusableBytes remote.Size
	// DoubtfulBytes estimates how much may have been counted twice or not at all. It adds up the objects that moved
	// during the traversal or could not be marked as visited, those added to a list that the program was changing, one
	// object of average size for each reference that led nowhere, and all unreached bytes if a long list broke off.
	DoubtfulBytes int64
	// CutShort is set if the pacer ended it early. All that was not reached is then doubtful.
	CutShort bool
}

// TraversalOptions configure a traversal. Chains and Graph ask for those parts of its result.
type TraversalOptions struct {
	Chains, Graph bool
	// BitmapBytes limits the memory for marking visited objects. One byte covers 192 bytes of the heap.
	BitmapBytes int
	// Reached, if it is not nil, is updated with the bytes counted so far.
	Reached *atomic.Int64
}

const (
	// A traversal goes breadth first, which keeps chains short, until this many objects are waiting.
	breadthFirstLimit = 1 << 15
	// An array of more than arrayBatch elements is postponed until the rest is done, and so is a soft reference.
	arrayBatch, maxPostponed = 128, 1 << 13
	// The GC's state is checked once for this many references.
	referencesPerTick = 512
	// A sweep happens at most once for this many objects for each tile. Checking a tile costs as much as counting about
	// ten objects.
	objectsPerSweptTile = 64
)

// traverser follows every strong reference from the roots, as a GC's marking does.
type traverser struct {
	heapView
	classRoots
	visited *visitedSet
	// swept records the epoch and the object count at the last sweep of visited.
	swept struct {
		epoch   uint32
		objects int64
	}
	pool trackedPool

	waiting, arrays, softs, lists trackedQueue
	// linked is the index in waiting for the current object's next reference to an object of its own class.
	linked int
	// late is set once all strongly reachable objects have been counted.
	late bool

	// chains and graph are nil unless they were asked for.
	chains   *chainTree
	graph    classGraph
	reached  usage
	progress *atomic.Int64
	// used is the heap in use at the start. doubtful is the size of the tracked objects that are marked doubtful.
	used     remote.Size
	doubtful int64
	// broken is set if a long list could not be followed to its end.
	broken bool
	// lost counts the references that led nowhere, and work those that were read since the last tick.
	lost int64
	work int
	// fields counts against maxReferenceFields, and hops against freeHops.
	fields int
	hops   int64
}

// Traverse counts the objects that can be reached from static fields, threads and class loaders, while the JVM keeps
// running. Each object counts once, for the first chain that reaches it.
//
// It marks the counted objects in a bitmap, and waits during GC pauses. After a GC it finds each waiting object again,
// by its forwarding address or through the objects that led to it, and clears the bitmap for the parts of the heap that
// were emptied.
func (h *Heap) Traverse(pacer Pacer, options TraversalOptions) (Traversal, error) {
	pages, release, err := zeroPages(options.BitmapBytes)
	if err != nil {
		return Traversal{}, fmt.Errorf("reserve %d bytes for a heap traversal: %w", options.BitmapBytes, err)
	}
	release = sync.OnceFunc(release)
	defer release()
	result := Traversal{Time: time.Now(), UsedBytes: h.pools.HeapUsed(), UnusableBytes: h.pools.UnusableInUse()}
	t := h.newTraverser(pacer, options, pages, max(result.UsedBytes-result.UnusableBytes, remote.Unknown))
	state := h.state(t.phase.collections)
	result.GC, result.Cause = state.name, state.cause
	t.followRoots()
	if t.err == nil {
		t.syncWithGC(true)
	}
	switch {
	case t.err == nil:
		t.visited.sweep()
	case errors.Is(t.err, ErrCutShort) && t.reached.objects > 0:
		result.CutShort = true
	default:
		return Traversal{}, t.err
	}
	release() // The result needs memory too, and no longer the bitmap.
	result.Classes, result.Bytes = t.walker.counts(), t.reached.bytes
	result.DoubtfulBytes = t.doubtfulBytes()
	if options.Chains {
		result.Chains = t.chains.list()
	}
	if options.Graph {
		result.Graph = t.graph.list()
	}
	return result, nil
}

func (t *traverser) doubtfulBytes() int64 {
	bytes := t.doubtful + t.visited.doubtful + t.lost*(t.reached.bytes/max(t.reached.objects, 1))
	if t.broken || t.err != nil {
		bytes += max(int64(t.used)-t.reached.bytes, 0)
	}
	return bytes
}

func (h *Heap) newTraverser(pacer Pacer, options TraversalOptions, pages []byte, used remote.Size) *traverser {
	t := &traverser{
		heapView: newHeapView(h, pacer),
		waiting:  newTrackedQueue(2 * breadthFirstLimit), arrays: newTrackedQueue(maxPostponed), softs: newTrackedQueue(maxPostponed),
		lists: newTrackedQueue(maxQueuedLists), used: used, progress: cmp.Or(options.Reached, new(atomic.Int64)),
	}
	t.visited = newVisitedSet(&t.heapView, pages, used)
	if options.Chains {
		t.chains = newChainTree()
	}
	if options.Graph {
		t.graph = classGraph{}
	}
	t.syncWithGC(true)
	return t
}

// tick does the periodic work between two objects: pacing, checking for a GC, and enforcing limits. It reports whether
// the traversal may continue.
func (t *traverser) tick() bool {
	t.work++
	if t.work < referencesPerTick {
		return t.err == nil
	}
	t.work = 0
	t.progress.Store(t.reached.bytes)
	t.fail(cmp.Or(t.walker.err, t.pacer.Step(false)))
	t.syncWithGC(false)
	// Sweep soon after a GC, since the evidence that an object moved lasts only until its memory is reused.
	if t.swept.epoch < t.phaseBegan && t.reached.objects-t.swept.objects >= objectsPerSweptTile*int64(len(t.visited.tiles)) {
		t.visited.sweep()
		t.swept.epoch, t.swept.objects = t.epoch, t.reached.objects
	}
	if t.visited.full {
		t.fail(ErrTooLarge)
	}
	if t.reached.bytes > 2*t.capacity {
		t.fail(fmt.Errorf("%w: objects moved faster than they could be counted", ErrOvertaken))
	}
	if t.chains != nil && len(t.chains.chains) > maxChains {
		t.chains.prune(maxChains / 2)
	}
	return t.err == nil
}

// drain follows references until no more than keep objects are waiting.
func (t *traverser) drain(keep int) {
	for t.tick() {
		switch {
		case t.waiting.count > breadthFirstLimit:
			t.scanWaiting(t.waiting.popLast())
		case t.waiting.count > keep:
			t.scanWaiting(t.waiting.popFirst())
		case keep == 0 && t.lists.count > 0:
			t.checkList(t.lists.popFirst())
		case keep == 0 && t.arrays.count > 0:
			if p := *t.arrays.at(0); !t.locate(p) || !t.scanElements(p) {
				t.pool.release(t.arrays.popFirst())
			}
		case keep == 0 && t.late && t.softs.count > 0:
			p := t.softs.popFirst()
			if soft := p.class.shape.soft; t.locate(p) {
				t.follow(p, remote.Address(soft.offset), soft)
			}
			t.pool.release(p)
		default:
			return
		}
	}
}

func (t *traverser) scanWaiting(p *tracked) {
	defer t.pool.release(p)
	if !t.locate(p) {
		return
	}
	if p.class.rule != arraySize {
		t.scanFields(p)
		return
	}
	// The rest of a long array is queued before this batch's objects, so that a depth-first order finishes those first.
	if t.length(p) > p.next+arrayBatch && t.waiting.push(p) {
		p.users++
	}
	t.scanElements(p)
}

func (t *traverser) length(array *tracked) uint32 {
	return t.lines.u32(array.at.Add(array.class.lengthAt))
}

// scanElements follows the next batch of an array's elements, and reports whether more remain.
func (t *traverser) scanElements(p *tracked) bool {
	length, element := t.length(p), &p.class.shape.fields[0]
	t.linked = t.waiting.count
	for end := min(length, p.next+arrayBatch); p.next < end && p.at != 0; p.next++ {
		t.follow(p, remote.Address(p.class.base)+remote.Address(p.next)<<p.class.elementShift, element)
	}
	return p.next < length
}

func (t *traverser) scanFields(p *tracked) {
	shape, waiting := p.class.shape, t.waiting.count
	t.linked = waiting
	for i := range shape.fields {
		t.follow(p, remote.Address(shape.fields[i].offset), &shape.fields[i])
	}
	p.scanned = true
	if p.hops >= shortList && t.linked == waiting {
		t.queueListCheck(p, false)
	}
	if shape.soft != nil && !t.late && t.softs.push(p) {
		p.users++
	} else if shape.soft != nil {
		t.follow(p, remote.Address(shape.soft.offset), shape.soft)
	}
	if shape.mirror != 0 {
		t.followRoot(p, shape.mirror, &t.classField)
	}
	if p.at != 0 && p.class.rule == mirrorSize {
		t.scanMirror(p)
	} else if p.at != 0 && p.class.rule == stackChunkSize {
		t.scanStackChunk(p)
	}
}

// target reads the object that a field refers to. Its class is nil if there is none.
func (t *traverser) target(from *tracked, slot remote.Address) heapObject {
	t.work++
	for attempt := 0; from.at != 0; attempt++ {
		at := t.reference(from.at + slot)
		object := t.object(at)
		if at == 0 || object.class != nil {
			return object
		}
		if attempt == 2 || t.err != nil {
			break
		}
		t.syncWithGC(true)
		t.relocate(from)
	}
	t.lost++
	return heapObject{}
}

func (t *traverser) follow(from *tracked, slot remote.Address, via *referenceField) {
	object := t.target(from, slot)
	if object.class == nil {
		return
	}
	if object.at == from.at && via.name == nextField {
		t.queueListCheck(from, true)
	}
	t.visit(from, via, object, tracked{owner: from, slot: slot})
}

// rootObject reads the object that a reference outside the heap refers to.
func (t *traverser) rootObject(slot remote.Address) heapObject {
	t.work++
	for attempt := 0; attempt < 3 && t.err == nil; attempt++ {
		at := t.root(slot)
		if object := t.object(at); at == 0 || object.class != nil {
			return object
		}
		t.syncWithGC(true)
	}
	t.lost++
	return heapObject{}
}

// followRoot follows a reference that is stored outside the heap. from is the object to attribute it to, or nil.
func (t *traverser) followRoot(from *tracked, slot remote.Address, via *referenceField) {
	if object := t.rootObject(slot); object.class != nil {
		t.visit(from, via, object, tracked{slot: slot})
	}
}

// visit counts an object if it is new, and queues it so that its own references are followed. way holds the owner and
// slot by which to find it again.
func (t *traverser) visit(from *tracked, via *referenceField, object heapObject, way tracked) {
	if t.visited.isSmall(object) && from != nil {
		way.smalls = min(from.smalls+1, smallChain)
	}
	shape, isNew, counted := t.shape(object.class), t.visited.add(object, way.smalls), usage{1, object.size}
	if t.graph != nil {
		edge := t.edge(from, via, shape)
		edge.references++
		if isNew {
			edge.reached.add(counted)
		}
	}
	if !isNew {
		return
	}
	object.class.objects++
	object.class.bytes += object.size
	t.reached.add(counted)
	way.doubtful = way.doubtful || shape.busy || from != nil && from.doubtful
	if way.doubtful {
		t.doubtful += object.size
	}
	if t.chains != nil {
		way.chain = t.chain(from, via, shape)
		way.chain.own.add(counted)
	}
	if shape.hasReferences() {
		way.at, way.class, way.epoch = object.at, object.class, t.epoch
		t.wait(t.pool.get(way), from != nil && from.class == object.class)
	}
}

func (t *traverser) wait(p *tracked, linked bool) {
	switch {
	case p.class.rule == arraySize && t.length(p) > arrayBatch && t.arrays.push(p):
	case t.outgrewHeap(p):
		// There is no telling how much of the result was allocated after the start.
		t.doubtful = t.reached.bytes
		p.class.shape.busy = true
		t.pool.release(p)
	case !t.waiting.push(p):
		t.lost++
		t.pool.release(p)
	case linked && t.linked < t.waiting.count:
		// In depth-first order a node's other fields must be finished before its link to the next node. Otherwise a long
		// list would fill the queue with them.
		first, last := t.waiting.at(t.linked), t.waiting.at(t.waiting.count-1)
		*first, *last = *last, *first
		t.linked++
	}
}

func (t *traverser) chain(from *tracked, via *referenceField, to *classShape) *chain {
	key := chainKey{parent: &t.chains.top, via: via.link, class: to.name}
	if from != nil && !from.uncounted {
		if from.chain.pruned {
			from.chain = t.chains.extend(from.chain.chainKey).folded
		}
		key.parent = from.chain
	}
	if via.chain == nil || via.chain.pruned || via.chain.chainKey != key {
		via.chain = t.chains.extend(key)
	}
	return via.chain.folded
}

func (t *traverser) edge(from *tracked, via *referenceField, to *classShape) *classEdge {
	pair := classPair{rootLabel, to.name}
	if from != nil && !from.uncounted {
		pair.from = from.class.shape.name
	}
	if via.edge == nil || via.edge.classPair != pair {
		via.edge = t.graph.edge(pair)
	}
	return via.edge
}
