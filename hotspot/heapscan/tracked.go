package heapscan

import "github.com/jvmtap/jvmtap/hotspot/remote"

const (
	// A tracked object has a chain of at most maxOwners. New ones get no owner while maxTrackedWithOwner are in use.
	maxOwners, maxTrackedWithOwner = 64, 1 << 16
	slabSize                       = 256
)

// tracked is an object that the traversal must be able to find again after a GC: one whose references it has yet to
// follow, or the owner of such an object. The owner is the object through which it was reached.
type tracked struct {
	at    remote.Address
	class *heapClass
	chain *chain
	owner *tracked
	// slot is the offset of the owner's field that refers to it. Without an owner, it is the address of a root, or 0.
	slot remote.Address
	// hops is how many nodes of a list lie between the owner and this one.
	hops uint32
	// epoch is the last epoch in which at was known to be valid.
	epoch uint32
	// next is the index of the first array element that has yet to be followed.
	next uint32
	// users counts the queues and tracked objects that refer to this one.
	users  int32
	owners uint8
	// smalls is the number of consecutive small objects on the path to it, itself included, up to smallChain.
	smalls uint8
	// moved says that a GC has moved it, replaced that the program has stored another object in its slot, and scanned
	// that its fields have been followed.
	moved, replaced, scanned bool
	// doubtful is set if it may have been added to a busy list since the traversal began.
	doubtful bool
	listState
	// uncounted is set for a java.lang.Class that is tracked only so that its static fields can serve as roots.
	uncounted bool
}

// trackedPool reuses tracked structs, so that traversing millions of objects creates no garbage.
type trackedPool struct {
	// free is a list that is linked through the owner field.
	free  *tracked
	inUse int
}

func (pool *trackedPool) get(p tracked) *tracked {
	if pool.free == nil {
		slab := make([]tracked, slabSize)
		for i := range slab {
			slab[i].owner, pool.free = pool.free, &slab[i]
		}
	}
	if node := p.owner; node != nil && node.class == p.class && node.slot == p.slot && node.owner != nil && node.owner.class == p.class {
		p.owner, p.hops = node.owner, node.hops+1
	}
	if owner := p.owner; owner != nil && (owner.owners == maxOwners || pool.inUse >= maxTrackedWithOwner) {
		p.owner, p.slot, p.hops = nil, 0, 0
	} else if owner != nil {
		p.owners = owner.owners + 1
		owner.users++
	}
	got := pool.free
	pool.free, p.users = got.owner, 1
	pool.inUse++
	*got = p
	return got
}

func (pool *trackedPool) release(p *tracked) {
	for p != nil {
		p.users--
		if p.users > 0 {
			return
		}
		owner := p.owner
		*p = tracked{owner: pool.free}
		pool.free, p = p, owner
		pool.inUse--
	}
}

// trackedQueue is a double-ended queue in a ring buffer. Its capacity is a power of two.
type trackedQueue struct {
	ring         []*tracked
	first, count int
}

func newTrackedQueue(capacity int) trackedQueue {
	return trackedQueue{ring: make([]*tracked, capacity)}
}

func (q *trackedQueue) at(index int) **tracked { return &q.ring[(q.first+index)&(len(q.ring)-1)] }

// push appends p, and reports whether there was room for it.
func (q *trackedQueue) push(p *tracked) bool {
	if q.count == len(q.ring) {
		return false
	}
	*q.at(q.count) = p
	q.count++
	return true
}

func (q *trackedQueue) popFirst() *tracked {
	p := *q.at(0)
	q.first, q.count = q.first+1, q.count-1
	return p
}

func (q *trackedQueue) popLast() *tracked {
	q.count--
	return *q.at(q.count)
}
