package heapscan

import (
	"cmp"

	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
)

// To find moved objects again, a traversal may follow this many list links, plus one for each object that it counts.
const freeHops = 1 << 20

// locate updates a tracked object's address after a GC, and reports whether the object was found.
func (t *traverser) locate(p *tracked) bool {
	if p.at == 0 {
		return false
	}
	if p.epoch == t.epoch && t.object(p.at).class != p.class {
		t.syncWithGC(true)
	}
	t.relocate(p)
	if p.at == 0 {
		t.lost++
		t.broken = t.broken || p.hops >= longList
		if p.isLinked() {
			t.queueListCheck(p, true)
		}
	}
	return p.at != 0
}

func (t *traverser) relocate(p *tracked) {
	if p.epoch == t.epoch || p.at == 0 {
		return
	}
	if p.owner != nil {
		t.relocate(p.owner)
	}
	object := t.whereNow(p)
	if object.class != nil && object.at != p.at {
		// Below, the new address is marked as visited, unless the object will be neither counted nor scanned from here.
		p.moved = true
		if !p.uncounted && (!p.replaced || !p.scanned) {
			t.visited.add(object, p.smalls)
		}
	}
	p.at, p.epoch = object.at, t.epoch
}

// whereNow finds a tracked object after a GC. It weighs two sources: the object's last address, which a GC can outdate,
// and its owner's slot, which the program can overwrite. The result's class is nil if the object is gone.
func (t *traverser) whereNow(p *tracked) heapObject {
	collected, linked := p.epoch < t.phaseBegan, p.isLinked()
	byAddress := t.objectOf(p.class, p.at)
	if byAddress.class == nil || collected {
		byAddress = cmp.Or(t.objectOf(p.class, t.copyOf(p.at)), byAddress)
	}
	// The last address is not trusted under ZGC, which leaves no mark in an old copy; if the owner moved, since objects
	// move together; or for an array, since a Java collection replaces its array as it grows.
	trusted := byAddress.class != nil && t.collector != vmstructs.ZGC && p.owner != nil && !p.owner.moved && p.class.rule != arraySize
	// If the program has replaced a queue's first node, counting links from the holder leads to other nodes.
	astray := p.anchor().replaced && (p.scanned || p.hops >= shortList)
	if linked && trusted || byAddress.class != nil && (astray || linked && !collected) {
		return byAddress
	}
	bySlot := t.objectOf(p.class, t.throughSlot(p))
	differ := bySlot.class != nil && bySlot.at != p.at && bySlot != byAddress && bySlot.at != t.copyOf(p.at)
	switch {
	case differ && byAddress.class != nil && !collected && p.class.rule != arraySize:
		p.replaced = true
		return byAddress
	case bySlot.class != nil && (trusted || byAddress.class != nil && linked && t.visited.has(bySlot)):
		return byAddress
	case bySlot.class != nil:
		if differ && (p.hops >= longList || !linked && !p.scanned) {
			p.anchor().guessed = true
		}
		return bySlot
	case linked || p.slot == 0 || !collected || byAddress.at != p.at:
		return byAddress
	default:
		// Its owner no longer refers to it, so it may be garbage with dangling references.
		return heapObject{}
	}
}

func (t *traverser) objectOf(class *heapClass, at remote.Address) heapObject {
	if object := t.object(at); object.class == class {
		return object
	}
	return heapObject{}
}

// throughSlot follows the slot, and the list links, that first led to a tracked object. It returns the address that they
// lead to now, or 0.
func (t *traverser) throughSlot(p *tracked) remote.Address {
	switch {
	case p.owner == nil && p.slot != 0:
		return t.root(p.slot)
	case p.owner == nil || p.owner.at == 0 || t.hops+int64(p.hops) > freeHops+t.reached.objects:
		return 0
	}
	t.hops += int64(p.hops)
	at := t.reference(p.owner.at + p.slot)
	for hop := uint32(0); hop < p.hops && at != 0; hop++ {
		at = t.objectOf(p.class, at).at
		if at != 0 {
			at = t.reference(at + p.slot)
		}
	}
	return at
}
