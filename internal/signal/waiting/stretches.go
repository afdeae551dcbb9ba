package waiting

import (
	"slices"
	"time"
)

// sameLook is how far the times of one look at the virtual threads may differ, after their conversion between clocks.
// Two looks are at least twice as far apart.
const sameLook = 12 * time.Millisecond

// stretch is a wait of an unmounted thread, from the first to the last of the consecutive samples that found it.
type stretch struct{ first, last *wait }

// stretches joins the samples of unmounted threads in sampled requests into whole waits, for their spans.
type stretches struct {
	// open is keyed by the thread's id, and only has threads of the last two looks.
	open   map[int64]*stretch
	latest time.Time
	ended  []*wait
}

// add takes the next sample. It returns false if there is no room.
func (s *stretches) add(w *wait) bool {
	if len(s.ended) >= maxWaits {
		return false
	}
	if w.End.Sub(s.latest) > sameLook {
		s.endBefore(s.latest)
		s.latest = w.End
	}
	if s.open == nil {
		s.open = map[int64]*stretch{}
	}
	known := s.open[w.thread.VirtualID]
	if known != nil {
		last := known.last
		consecutive := w.End.Add(-w.Slept).Sub(last.End).Abs() < sameLook
		if consecutive && w.link == last.link && w.labels == last.labels && sameCode(w.place, last.place) {
			known.last = w
			return true
		}
		if consecutive {
			s.end(known, w.Slept)
		} else {
			s.end(known, last.Slept)
		}
	}
	s.open[w.thread.VirtualID] = &stretch{w, w}
	return true
}

// sameCode reports whether two places have the same methods. A frame may be compiled or deoptimised in between.
func sameCode(a, b *place) bool {
	return a == b || slices.Equal(a.java.Methods(), b.java.Methods())
}

// endBefore ends the waits that were not seen in the look at a moment.
func (s *stretches) endBefore(look time.Time) {
	for id, known := range s.open {
		if look.Sub(known.last.End) > sameLook {
			s.end(known, known.last.Slept)
			delete(s.open, id)
		}
	}
}

// end makes a whole wait of a stretch that the next look, after a gap, did not find. Each end is put halfway to the look
// beyond it, but no further out than the wait was seen to last. One sample alone says nothing of a wait's length.
func (s *stretches) end(known *stretch, gap time.Duration) {
	seen := known.last.End.Sub(known.first.End)
	if seen <= 0 {
		return
	}
	before, after := min(known.first.Slept/2, seen), min(gap/2, seen)
	whole := *known.last
	whole.Open, whole.End = false, whole.End.Add(after)
	whole.Whole = before + seen + after
	whole.Slept, whole.SleptWeight = whole.Whole, whole.Whole
	s.ended = append(s.ended, &whole)
}

// take returns the waits that had ended by the look at a moment.
func (s *stretches) take(look time.Time) []*wait {
	s.endBefore(look)
	ended := s.ended
	s.ended = nil
	return ended
}
