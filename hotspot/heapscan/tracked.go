package heapscan

import "github.com/jvmtap/jvmtap/hotspot/remote"

const (
	// A place remembers at most this many owners, and none while maxOwnedPlaces are in use.
	maxOwners, maxTrackedWithOwner = 64, 1 << 16
	slabSize                       = 256
)

// tracked is an object whose references a trace has yet to follow, or one that led to such an object.
// If a GC moves it, it is found again through its owner.
type tracked struct {
	at    remote.Address
	class *heapClass
	chain *chain
	owner *tracked
	// slot is where the owner refers to it. Without an owner it is the address of a root, or 0.
	slot remote.Address
	// hops is how many nodes of a list lie between the owner and this one.
	hops uint32
	// epoch is when at was last known to be right.
	epoch uint32
	// next is the first of an array's elements that is still to follow.
	next uint32
	// users are the queues and places that hold this one.
	users  int32
	owners uint8
	// smalls is how many small objects in a row led to it, itself included, up to smallChain.
	smalls uint8
	// replaced says that the program has put another object in its slot.
	moved, replaced, scanned bool
	// doubtful is set for what may have come to a busy list since the trace began.
	doubtful bool
	listState
	// uncounted is set for a class's object while its static fields serve as roots.
	uncounted bool
}

// trackedPool reuses places, so that a trace of many millions of objects makes no garbage.
type trackedPool struct {
	// free is linked by owner.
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

// trackedQueue is a ring with two ends. Its capacity is a power of two.
type trackedQueue struct {
	ring         []*tracked
	first, count int
}

func newTrackedQueue(capacity int) trackedQueue {
	return trackedQueue{ring: make([]*tracked, capacity)}
}

func (q *trackedQueue) at(index int) **tracked { return &q.ring[(q.first+index)&(len(q.ring)-1)] }

// push reports whether there was room.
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
