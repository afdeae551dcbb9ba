package waiting

import (
	"slices"
	"time"

	"github.com/jvmtap/jvmtap/unwinder"
)

// holding is a sample of a lock's owner: one part of a wait of its own, or a moment at which it ran.
type holding struct {
	*wait
	part
	// blamed is the time that other threads waited for the lock meanwhile.
	blamed float64
}

// during returns how much of the holding's weight falls between two moments.
func (h *holding) during(from, to time.Time) float64 {
	if h.length == 0 && h.end.After(from) && !h.end.After(to) {
		return float64(h.weight)
	}
	overlap := min(to.Sub(h.end), 0) + min(h.end.Sub(from), h.length)
	if overlap <= 0 {
		return 0
	}
	return float64(h.weight) * float64(overlap) / float64(h.length)
}

// holdings are an interval's samples of the owners of contended locks.
type holdings struct {
	// byLock has each lock's, in the order of their ends.
	byLock map[unwinder.LockID][]*holding
	// running says that owners are also sampled while they run.
	running bool
}

func newHoldings(waits []*wait, running bool) holdings {
	h := holdings{byLock: map[unwinder.LockID][]*holding{}, running: running}
	for _, w := range waits {
		for _, lock := range w.Held {
			if lock != 0 && w.Running > 0 {
				h.byLock[lock] = append(h.byLock[lock], &holding{wait: w, part: part{weight: w.Running, end: w.End}})
			} else if lock != 0 {
				h.addParts(lock, w)
			}
		}
	}
	for _, samples := range h.byLock {
		slices.SortFunc(samples, func(a, b *holding) int { return a.end.Compare(b.end) })
	}
	return h
}

func (h holdings) addParts(lock unwinder.LockID, w *wait) {
	for p := range w.parts {
		// A stack that was walked again represents its whole wait, although only the last moment has not been counted
		// yet.
		if p.asleep && w.Open && w.Whole > p.length {
			p.weight, p.length = w.Whole, w.Whole
		}
		h.byLock[lock] = append(h.byLock[lock], &holding{wait: w, part: p})
	}
}

// between returns the samples of a lock's owners that may fall between two moments, and their weight there.
func (h holdings) between(lock unwinder.LockID, from, to time.Time) (samples []*holding, weight float64) {
	samples = h.byLock[lock]
	byEnd := func(sample *holding, at time.Time) int { return sample.end.Compare(at) }
	first, _ := slices.BinarySearchFunc(samples, from, byEnd)
	// A lock has one owner at a time, so only the first sample that ends later can have begun in time.
	last, _ := slices.BinarySearchFunc(samples, to, byEnd)
	samples = samples[first:min(last+1, len(samples))]
	for _, sample := range samples {
		weight += sample.during(from, to)
	}
	return samples, weight
}

// blame divides the weight of a wait for a lock among the samples of its owners during that wait. It returns the part
// for which there are none.
func (h holdings) blame(lock unwinder.LockID, waited part, weight float64) (unmatched float64) {
	from := waited.end.Add(-waited.length)
	samples, total := h.between(lock, from, waited.end)
	if !h.running {
		total = max(total, float64(waited.length))
	}
	unmatched = weight
	for _, sample := range samples {
		if share := sample.during(from, waited.end); share > 0 {
			sample.blamed += weight * share / total
			unmatched -= weight * share / total
		}
	}
	return unmatched
}

// spread divides waiting time among all the samples of a lock's owners. That suits waits too short to overlap any
// sample. It returns false if there are no samples.
func (h holdings) spread(lock unwinder.LockID, weight float64) bool {
	var total float64
	for _, sample := range h.byLock[lock] {
		total += float64(sample.weight)
	}
	if total == 0 || !h.running {
		return false
	}
	for _, sample := range h.byLock[lock] {
		sample.blamed += weight * float64(sample.weight) / total
	}
	return true
}

// followChains passes the time blamed on an owner that was itself waiting for another lock on to that lock's owners.
func (h holdings) followChains() {
	// This also ends the loop for a deadlock's cycle.
	const maxChain = 8
	for range maxChain {
		passed := map[*holding]float64{}
		for _, samples := range h.byLock {
			for _, sample := range samples {
				if sample.asleep && sample.Lock != 0 && sample.blamed >= 1 {
					passed[sample], sample.blamed = sample.blamed, 0
				}
			}
		}
		for sample, weight := range passed {
			sample.blamed += h.blame(sample.Lock, sample.part, weight)
		}
	}
}

// ownerDuring returns the heaviest sample of the owner of a lock between two moments. If there is none, it returns the
// next one as a guess, or else nil.
func (h holdings) ownerDuring(lock unwinder.LockID, from, to time.Time) (owner *holding, guessed bool) {
	samples, weight := h.between(lock, from, to)
	if weight > 0 {
		return slices.MaxFunc(samples, func(a, b *holding) int { return int(a.during(from, to) - b.during(from, to)) }), false
	}
	if len(samples) == 0 {
		return nil, false
	}
	return samples[0], true
}
