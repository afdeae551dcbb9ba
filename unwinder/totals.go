package unwinder

import (
	"math"
	"time"
)

// Totals are the counters of one site.
type Totals struct {
	// Hits counts traps, each of which costs the JVM time.
	Hits int64
	// Events and Duration count what was completed here, below the threshold too.
	Events   int64
	Duration time.Duration
	// Bytes is the allocation that an Alloc site's hits represent, including the hits whose stack was not walked.
	Bytes int64
}

// Plus returns the sum of two totals.
func (t Totals) Plus(other Totals) Totals {
	return Totals{t.Hits + other.Hits, t.Events + other.Events, t.Duration + other.Duration, t.Bytes + other.Bytes}
}

// Minus returns what was counted since an earlier reading.
func (t Totals) Minus(earlier Totals) Totals {
	return Totals{t.Hits - earlier.Hits, t.Events - earlier.Events, t.Duration - earlier.Duration, t.Bytes - earlier.Bytes}
}

// Times multiplies each counter by a factor.
func (t Totals) Times(factor float64) Totals {
	scale := func(n int64) int64 { return int64(math.Round(factor * float64(n))) }
	return Totals{scale(t.Hits), scale(t.Events), time.Duration(scale(int64(t.Duration))), scale(t.Bytes)}
}
