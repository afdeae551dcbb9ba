package heapscan

import (
	"unique"

	"github.com/jvmtap/jvmtap/hotspot/remote"
)

// A run is the nodes of one class that a trace reaches by one field, and its anchor is the node by which it came to
// the list. A program that uses the list as a queue unlinks nodes before the trace gets to them, and appends others.

const (
	// No hash table's bucket is as long as shortRun. What lies past a break in a long run may be most of the heap.
	shortList, longList = 16, 1 << 10
	// maxQueuedLists wait to be checked, and a list is entered again at most maxEntries times.
	maxQueuedLists, maxEntries = 1 << 10, 8
)

// The queues of java.util.concurrent point this field of a node that they have given out at the node itself.
var nextField = unique.Make("next")

// listState is what an anchor knows of its runs.
type listState struct {
	// entries is how often the list was entered before.
	entries uint8
	// guessed says that a node was found again only by its slot, or its distance from the anchor.
	long, guessed, overtaken, queued bool
}

func (p *tracked) isLinked() bool { return p.owner != nil && p.owner.class == p.class }

func (p *tracked) anchor() *tracked {
	for p.isLinked() {
		p = p.owner
	}
	return p
}

// queueListCheck has the list of a run's last node checked, once no other object waits.
func (t *traverser) queueListCheck(last *tracked, overtaken bool) {
	anchor := last.anchor()
	anchor.long = anchor.long || last.hops >= longList
	if overtaken {
		anchor.overtaken, anchor.replaced = true, true
	}
	if anchor.owner != nil && !anchor.queued && t.lists.push(anchor) {
		anchor.queued = true
		anchor.users++
	}
}

// checkList enters a list again if its holder now has another node. That keeps the nodes that came meanwhile with
// their holder, in place of those that went.
func (t *traverser) checkList(anchor *tracked) {
	defer t.pool.release(anchor)
	t.syncWithGC(true)
	t.relocate(anchor)
	t.relocate(anchor.owner)
	now := t.objectOf(anchor.class, t.throughSlot(anchor))
	// After a GC, the holder's new node may have been taken for the anchor.
	if now.class == nil || now.at == anchor.at && (!anchor.replaced || !anchor.moved) {
		return
	}
	anchor.class.shape.busy = anchor.class.shape.busy || anchor.long
	t.broken = t.broken || anchor.guessed || anchor.overtaken && anchor.entries == maxEntries
	if anchor.entries == maxEntries || anchor.entries > 0 && !anchor.overtaken {
		return
	}
	way := tracked{owner: anchor.owner, slot: anchor.slot, doubtful: true, listState: listState{entries: anchor.entries + 1}}
	if !t.visited.has(now) {
		t.visit(anchor, &referenceField{link: link{name: nextField}}, now, way)
		return
	}
	// If it was taken for the anchor, it was never scanned.
	way.at, way.class, way.epoch, way.chain = now.at, now.class, t.epoch, anchor.chain
	t.wait(t.pool.get(way), false)
}

// outgrewHeap reports whether a run has led to more than the heap held at the start, so that its nodes must be new.
func (t *traverser) outgrewHeap(p *tracked) bool {
	const slack = 8 << 20 // The JVM's figure lags a little, and the heap may grow.
	return p.hops >= longList && t.used != remote.Unknown && t.reached.bytes > int64(t.used+t.used/8+slack)
}
