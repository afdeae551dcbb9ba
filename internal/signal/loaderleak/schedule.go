package loaderleak

import "time"

const (
	// nearLimit is the share of a limit from which the loaders are counted, and again after each limitStep of it.
	nearLimit, limitStep = 0.75, 0.05
	// Far from a limit they are counted each time that the metaspace has grown by half, and by leastGrowth. What a JVM loads
	// in its warmUp does not count.
	leastGrowth = 32 << 20
	warmUp      = 2 * time.Minute
	// A metaspace of this size is counted without having been seen to grow.
	large = 512 << 20
	// repeat is how often a leak that lasts is logged again.
	repeat = 10 * time.Minute
)

// metaspace is the committed size of the metaspace, and the highest share of a limit that it or its class space has.
type metaspace struct {
	committed int64
	share     float64
}

// add takes any memory pool. A limit that is not positive is none.
func (m *metaspace) add(pool string, committed, limit int64) {
	if pool == "Metaspace" {
		m.committed = committed
	} else if pool != "Compressed Class Space" {
		return
	}
	if limit > 0 {
		m.share = max(m.share, float64(committed)/float64(limit))
	}
}

// schedule decides when the loaders are worth counting.
type schedule struct {
	warm time.Time
	// base is the size from which growth is measured. It is 0 until the JVM is warm.
	base int64
	// last is the metaspace at the last count, lastTime when that was, and leaked its result.
	last     metaspace
	lastTime time.Time
	leaked   bool
}

func (s *schedule) due(space metaspace, now time.Time) bool {
	if s.base == 0 && now.After(s.warm) {
		s.base = space.committed
	}
	near := space.share >= nearLimit
	switch {
	case near && space.share >= s.last.share+limitStep:
		return true
	case s.lastTime.IsZero() && space.committed >= large:
		return true
	case s.leaked && now.Sub(s.lastTime) >= repeat && (near || space.committed > s.last.committed):
		return true
	default:
		return s.base > 0 && space.committed-s.base >= max(s.base/2, leastGrowth)
	}
}

func (s *schedule) counted(space metaspace, leaked bool, now time.Time) {
	s.last, s.lastTime, s.leaked = space, now, leaked
	if s.base > 0 {
		s.base = space.committed
	}
}
