package alloc

import (
	"hash/maphash"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/jvmtap/jvmtap/internal/bounded"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

const (
	// maxAllocations limits the number of allocation sites that are tracked at a time.
	maxAllocations = 256
	// Code with more than maxLoopAllocations is no tight loop, and does not keep in step with its TLABs.
	maxLoopAllocations = 24
	// leastHits is the minimum for any correction, and with manyHits a wrong one does little harm. With enoughHits, a
	// share is known to one percentage point. Past maxHits, the weight of the earlier hits is halved.
	leastHits, manyHits, enoughHits, maxHits = 40, 400, 3200, 6400
	// settledPause is the time between two stretches once a loop's shares are known, and otherPause that while no
	// loop has much of the bytes. A new allocation with a quarter of the bytes ends either.
	settledPause, otherPause = time.Second, 5 * time.Second
)

// hit is a byte of the heap that a watchpoint has sampled.
type hit struct {
	// call is the allocation's own frame.
	call unwinder.Frame
	// stack starts with the object's class, unless size is 0.
	stack model.Stack
	size  int64
	// pool is that of the thread that allocated it.
	pool string
	// tlabSize is the size of the TLAB that was watched.
	tlabSize int64
}

// stackKey is a hash of a stack's class, methods and lines, which stays the same when code is compiled again. It includes
// the thread's pool, since another pool may run the same code on other data.
type stackKey uint64

var seed = maphash.MakeSeed()

func keyOf(stack model.Stack, pool string) stackKey {
	var hash maphash.Hash
	hash.SetSeed(seed)
	_, _ = hash.WriteString(pool)
	for _, location := range stack {
		for _, line := range location.Lines {
			_, _ = hash.WriteString(line.Function.SystemName) // It never fails.
			maphash.WriteComparable(&hash, line.Number)
		}
	}
	return stackKey(hash.Sum64())
}

// allocation is one stack that allocates one class.
type allocation struct {
	stack model.Stack
	// hits counts its sampled bytes. objects estimates the number of objects: each hit adds 1/size.
	hits, objects float64
	// beside counts the hits of other allocations in the same watched stretches of a TLAB.
	beside map[stackKey]float64
	// ofTLAB adds up, over its hits, the share of the TLAB that the object took. A single TLAB may be a tiny remainder.
	ofTLAB float64
}

// neighbours records, for each allocation in a loop, how the bytes around its objects divide among the loop's
// allocations.
//
// The objects at which TLABs run out are an unbiased sample of a program's phases, but not of the steps within a loop.
// Watchpoints are set on a timer, so they are the reverse. Each sample's bytes therefore stay in its phase, and are
// redistributed only among its neighbours.
type neighbours struct {
	allocations map[stackKey]*allocation
	// headers has the class and size that each frame last allocated.
	headers map[unwinder.Frame]hit
	hits    float64
	// pause is how long watching can rest between two stretches, given what the last report needed.
	pause time.Duration
	// recentHits counts the hits since awaited, an allocation with much of the bytes, appeared without any.
	awaited    stackKey
	recentHits int
	pools      *bounded.Cache[string, string]
}

func (n *neighbours) poolOf(thread string) string {
	if n.pools == nil {
		n.pools = bounded.New[string, string](maxAllocations)
	}
	pool, known := n.pools.Get(thread)
	if !known {
		pool = model.ThreadPool(thread)
		n.pools.Put(thread, pool)
	}
	return pool
}

// add takes the hits of one stretch.
func (n *neighbours) add(hits []hit) {
	if n.allocations == nil || len(n.allocations) > maxAllocations || len(n.headers) > maxAllocations {
		n.allocations, n.headers, n.hits = map[stackKey]*allocation{}, map[unwinder.Frame]hit{}, 0
	}
	n.recentHits += len(hits)
	var keys []stackKey
	for _, h := range hits {
		if h.size > 0 {
			n.headers[h.call] = h
		} else if earlier, known := n.headers[h.call]; known {
			h.stack, h.size = append(model.Stack{earlier.stack[0]}, h.stack...), earlier.size
		} else {
			continue
		}
		key := keyOf(h.stack, h.pool)
		if n.allocations[key] == nil {
			n.allocations[key] = &allocation{beside: map[stackKey]float64{}}
		}
		a := n.allocations[key]
		a.stack, a.hits, a.objects = h.stack, a.hits+1, a.objects+1/float64(h.size)
		a.ofTLAB += float64(h.size) / float64(max(h.tlabSize, h.size))
		keys, n.hits = append(keys, key), n.hits+1
	}
	for i, key := range keys {
		for j, other := range keys {
			if i != j {
				n.allocations[key].beside[other]++
			}
		}
	}
	if n.hits > maxHits {
		n.halve()
	}
}

func (n *neighbours) halve() {
	n.hits /= 2
	maps.DeleteFunc(n.allocations, func(_ stackKey, a *allocation) bool { return a.hits < 1 })
	for _, a := range n.allocations {
		a.hits, a.objects, a.ofTLAB = a.hits/2, a.objects/2, a.ofTLAB/2
		for key := range a.beside {
			a.beside[key] /= 2
		}
		maps.DeleteFunc(a.beside, func(key stackKey, _ float64) bool { return n.allocations[key] == nil })
	}
}

// pairs returns the number of hits that were found beside an allocation.
func (a *allocation) pairs() (count float64) {
	for _, hits := range a.beside {
		count += hits
	}
	return count
}

// around returns how the bytes near an allocation divide. Going by its neighbours' neighbours also uses the stretches of
// its loop in which it was not hit itself.
func (n *neighbours) around(a *allocation) map[stackKey]float64 {
	shares, all := map[stackKey]float64{}, a.pairs()
	for key, hits := range a.beside {
		next := n.allocations[key]
		weight := hits / all / next.pairs()
		for further, furtherHits := range next.beside {
			shares[further] += weight * furtherHits
		}
	}
	return shares
}

// correct redistributes each sample's bytes among its neighbours, in the pools whose loops the watchpoints clearly divide
// otherwise. It also decides how soon they are needed again.
func (n *neighbours) correct(samples []model.Sample) (corrected []model.Sample) {
	byPool, bytes := map[string][]model.Sample{}, map[stackKey]int64{}
	var total int64
	var heaviest stackKey
	for _, sample := range samples {
		pool := n.poolOf(sample.Thread.Name)
		key := keyOf(sample.Stack, pool)
		byPool[pool], bytes[key], total = append(byPool[pool], sample), bytes[key]+sample.Value, total+sample.Value
		if bytes[key] > bytes[heaviest] {
			heaviest = key
		}
	}
	if bytes[heaviest] > total/4 && heaviest != n.awaited && n.allocations[heaviest] == nil {
		n.awaited, n.recentHits = heaviest, 0
	}
	n.pause = 0
	if n.recentHits >= 4*leastHits {
		n.pause = otherPause
	}
	for _, pool := range slices.Sorted(maps.Keys(byPool)) {
		divided, hits := n.divide(byPool[pool], pool)
		corrected = append(corrected, divided...)
		var ofPool int64
		for _, sample := range divided {
			ofPool += sample.Value
		}
		// A rough division is enough for a small part of the profile.
		matters := ofPool > total/4
		switch {
		case matters && hits >= enoughHits:
			n.pause = min(n.pause, settledPause)
		case matters && hits > 0:
			n.pause = 0
		}
	}
	return corrected
}

// divide corrects one pool's samples, unless the correction would be within the error of the watchpoints. It returns the
// number of hits in the pool's loop, which is 0 if it is not running one.
func (n *neighbours) divide(samples []model.Sample, pool string) (corrected []model.Sample, hits float64) {
	var covered float64
	change := map[stackKey]float64{}
	for _, sample := range samples {
		key, bytes := keyOf(sample.Stack, pool), float64(sample.Value)
		a := n.allocations[key]
		if a == nil || a.pairs() < leastHits/4 {
			corrected = append(corrected, sample)
			continue
		}
		covered, change[key] = covered+bytes, change[key]-bytes
		for otherKey, fraction := range n.around(a) {
			other, part, share := n.allocations[otherKey], sample, bytes*fraction
			part.Stack, part.Value, part.Count = other.stack, int64(share), int64(math.Round(share*other.objects/other.hits))
			corrected, change[otherKey] = append(corrected, part), change[otherKey]+share
		}
		if len(change) > maxLoopAllocations {
			return samples, 0
		}
	}
	var moved, ofTLAB float64
	for key, bytes := range change {
		a := n.allocations[key]
		moved, hits, ofTLAB = moved+max(bytes, 0), hits+a.hits, max(ofTLAB, a.ofTLAB/a.hits)
	}
	// Chance is four standard deviations of a share of a half, or two with many hits.
	chance := 2 / math.Sqrt(hits)
	if hits >= manyHits {
		chance *= 0.45
	}
	// Watchpoints also favour a TLAB's end, where a large object no longer fits.
	if hits < leastHits || moved <= (chance+ofTLAB)*covered {
		return samples, hits
	}
	return corrected, hits
}
