package vthread

import (
	"cmp"
	"slices"
)

const (
	// maxNewcomers is how many threads a Draw adds because they are new.
	maxNewcomers = 8
	// smallestCrowd is how many Draws it must take to find a thread by chance, for that to be worth the cost.
	smallestCrowd = 8
)

// sweep goes round the bins of the largest container, one window for each Draw.
type sweep struct {
	container containerID
	length    int
	next      int
	// vacant has a bit for each bin that was empty in the last round.
	vacant []uint64
}

// askForNewcomers asks for threads that have started lately in a crowd, where chance alone would take minutes to find
// them. Such a thread usually fills a bin that was empty, which shows without reading any thread.
func (d *drawing) askForNewcomers(containers []container) {
	const maxSweptBins = 1 << 22
	if d.count == 0 || len(containers) == 0 {
		return
	}
	crowd := slices.MaxFunc(containers, func(a, b container) int { return cmp.Compare(a.size, b.size) })
	bins, s := crowd.threads.tables[0], &d.sweep
	if selectionFor(crowd.threads, crowd.size, d.count).oneIn() < smallestCrowd || bins.length == 0 || bins.length > maxSweptBins {
		return
	}
	if s.container != crowd.id || s.length != bins.length {
		*s = sweep{container: crowd.id, length: bins.length, vacant: make([]uint64, bins.length/64+1)}
	}
	end, found := min(s.next+maxWindow, s.length), 0
	d.vacant = slices.Clone(s.vacant[s.next/64 : (end+63)/64])
	for index, occupied := range d.occupied(d.r, bins, s.next, end) {
		word, bit := &d.vacant[(index-s.next)/64], uint64(1)<<(index%64)
		if !occupied {
			*word |= bit
			continue
		}
		if *word&bit != 0 && found == maxNewcomers {
			continue // It is left for the next round.
		}
		if *word&bit != 0 {
			found++
			for _, thread := range d.bin(d.r, bins, index) {
				d.asked[crowd.id] = append(d.asked[crowd.id], thread.hash)
			}
		}
		*word &^= bit
	}
}

// advance keeps the vacant bins of the window that a Draw has read, if any, and moves on to the next window. A Draw that
// fails must not call it: the threads that it found would never be new again.
func (s *sweep) advance(vacant []uint64) {
	if vacant == nil {
		return
	}
	copy(s.vacant[s.next/64:], vacant)
	s.next = min(s.next+maxWindow, s.length) % s.length
}
