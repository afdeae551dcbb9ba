package heapscan

import (
	"unique"

	"github.com/jvmtap/jvmtap/hotspot/remote"
)

// This file handles linked lists that the program changes during a traversal. A list here is a sequence of objects of
// one class, linked by one field. Its anchor is the first node that the traversal reached, and its holder is the object
// that refers to the anchor. A program that uses a list as a queue unlinks nodes before the traversal gets to them, and
// appends others.

const (
	// A list of shortList nodes is longer than any bucket of a hash table. If a list of longList nodes breaks off, the
	// rest of it may be most of the heap.
	shortList, longList = 16, 1 << 10
	// Up to maxQueuedLists wait for checkList, which re-enters one list at most maxEntries times.
	maxQueuedLists, maxEntries = 1 << 10, 8
)

// When a queue of java.util.concurrent removes a node, it makes this field of the node refer to the node itself.
var nextField = unique.Make("next")

// listState is what the traversal knows about a list. It is stored in the list's anchor.
type listState struct {
	// entries is how often the traversal has re-entered the list.
	entries uint8
	// long says that the list reached longList nodes. guessed says that after a GC a node was found again only by its
	// slot, or by its distance from the anchor. overtaken says that the program removed a node before the traversal was
	// done with it. queued says that the list waits for checkList.
	long, guessed, overtaken, queued bool
}

func (p *tracked) isLinked() bool { return p.owner != nil && p.owner.class == p.class }

func (p *tracked) anchor() *tracked {
	for p.isLinked() {
		p = p.owner
	}
	return p
}

// queueListCheck queues the list that ends with this node for checkList, which runs once no other object waits.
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

// checkList re-enters a list if its holder now refers to another first node. The nodes that were added meanwhile are
// then counted under that holder, in place of those that were removed.
func (t *traverser) checkList(anchor *tracked) {
	defer t.pool.release(anchor)
	t.syncWithGC(true)
	t.relocate(anchor)
	t.relocate(anchor.owner)
	now := t.objectOf(anchor.class, t.throughSlot(anchor))
	// After a GC, the holder's new first node may have been mistaken for the moved anchor.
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
	// A node that was mistaken for the anchor is marked as visited, but was never scanned.
	way.at, way.class, way.epoch, way.chain = now.at, now.class, t.epoch, anchor.chain
	t.wait(t.pool.get(way), false)
}

// outgrewHeap reports whether a long list has taken the total past what the heap held at the start. Its further nodes
// must then be new, and following them might never end.
func (t *traverser) outgrewHeap(p *tracked) bool {
	const slack = 8 << 20 // The JVM's figure lags a little, and the heap may grow.
	return p.hops >= longList && t.used != remote.Unknown && t.reached.bytes > int64(t.used+t.used/8+slack)
}
