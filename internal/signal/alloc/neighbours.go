package alloc

import (
	"hash/maphash"
	"maps"
	"math"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

const (
	// maxAllocations limits the number of allocation sites that are tracked at a time.
	maxAllocations = 256
	// leastHits is the minimum for any correction. With enoughHits, a share is known to one percentage point. Past
	// maxHits, the weight of the earlier hits is halved.
	leastHits, enoughHits, maxHits = 40, 1600, 3200
)

// hit is a byte of the heap that a watchpoint has sampled.
type hit struct {
	// call is the allocation's own frame.
	call unwinder.Frame
	// stack starts with the object's class, unless size is 0.
	stack model.Stack
	size  int64
	// thread is the name of the thread that allocated it.
	thread string
	// tlabSize is the size of the TLAB that was watched.
	tlabSize int64
}

// stackKey is a hash of a stack's class, methods and lines, which stays the same when code is compiled again. It includes
// the thread's pool, since another pool may run the same code on other data.
type stackKey uint64

var seed = maphash.MakeSeed()

func keyOf(stack model.Stack, thread string) stackKey {
	var hash maphash.Hash
	hash.SetSeed(seed)
	_, _ = hash.WriteString(model.ThreadPool(thread))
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
	// ofTLAB is the share of a TLAB that its last object took.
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
	// settled is set if most bytes of the last report came from allocations with enough hits around them.
	settled bool
}

// add takes the hits of one stretch.
func (n *neighbours) add(hits []hit) {
	if n.allocations == nil || len(n.allocations) > maxAllocations || len(n.headers) > maxAllocations {
		*n = neighbours{allocations: map[stackKey]*allocation{}, headers: map[unwinder.Frame]hit{}}
	}
	var keys []stackKey
	for _, h := range hits {
		if h.size > 0 {
			n.headers[h.call] = h
		} else if earlier, known := n.headers[h.call]; known {
			h.stack, h.size = append(model.Stack{earlier.stack[0]}, h.stack...), earlier.size
		} else {
			continue
		}
		key := keyOf(h.stack, h.thread)
		if n.allocations[key] == nil {
			n.allocations[key] = &allocation{beside: map[stackKey]float64{}}
		}
		a := n.allocations[key]
		a.stack, a.hits, a.objects = h.stack, a.hits+1, a.objects+1/float64(h.size)
		a.ofTLAB = float64(h.size) / float64(max(h.tlabSize, h.size))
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
		a.hits, a.objects = a.hits/2, a.objects/2
		for key := range a.beside {
			a.beside[key] /= 2
		}
		maps.DeleteFunc(a.beside, func(key stackKey, _ float64) bool { return n.allocations[key] == nil })
	}
}

// diverse reports whether many allocations were hit only once, which means that the code is not a tight loop.
func (n *neighbours) diverse() bool {
	var lone float64
	for _, a := range n.allocations {
		if a.hits == 1 {
			lone++
		}
	}
	return n.hits >= leastHits && lone > n.hits/4
}

// pairs returns the number of hits that were found beside an allocation.
func (a *allocation) pairs() (count float64) {
	for _, hits := range a.beside {
		count += hits
	}
	return count
}

// correct redistributes each sample's bytes among its neighbours. It changes nothing unless the correction is larger
// than the error of the watchpoints.
func (n *neighbours) correct(samples []model.Sample) []model.Sample {
	n.settled = false
	if n.hits < leastHits || n.diverse() {
		return samples
	}
	var corrected []model.Sample
	var total, covered float64
	change := map[stackKey]float64{}
	for _, sample := range samples {
		key, bytes := keyOf(sample.Stack, sample.Thread.Name), float64(sample.Value)
		total += bytes
		a := n.allocations[key]
		if a == nil || a.pairs() < leastHits/4 {
			corrected = append(corrected, sample)
			continue
		}
		covered, change[key] = covered+bytes, change[key]-bytes
		for otherKey, hits := range a.beside {
			other, part, share := n.allocations[otherKey], sample, bytes*hits/a.pairs()
			part.Stack, part.Value, part.Count = other.stack, int64(share), int64(math.Round(share*other.objects/other.hits))
			corrected, change[otherKey] = append(corrected, part), change[otherKey]+share
		}
	}
	var moved, hits, ofTLAB float64
	for key, bytes := range change {
		moved, hits, ofTLAB = moved+max(bytes, 0), hits+n.allocations[key].hits, max(ofTLAB, n.allocations[key].ofTLAB)
	}
	n.settled = hits >= enoughHits && covered >= total/2
	// Chance is three standard deviations of a share of a half. Watchpoints also favour a TLAB's end, where a large object
	// no longer fits.
	if chance := 1.5 / math.Sqrt(hits); hits < leastHits || moved <= (chance+ofTLAB)*covered {
		return samples
	}
	return corrected
}
