package memory

import (
	"slices"
	"time"

	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/internal/query"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

const (
	// A rise must take minRise of the limit, in at least minSteps steps.
	minRise, minSteps = 0.1, 3
	// It begins where it leaves the lowest startShare of its height, and its last third must have lateShare of that height.
	startShare, lateShare = 0.05, 0.1
)

// rise is a series' low points while they keep rising, up to its end. Each is the lowest value from its time on, so garbage that
// a later GC has freed is not in it.
type rise []query.Point

// findRise returns nil if a series does not end in a rise.
func findRise(points []query.Point, limit float64) rise {
	lows := rise(slices.Clone(points))
	for i := len(lows) - 2; i >= 0; i-- {
		lows[i].Value = min(lows[i].Value, lows[i+1].Value)
	}
	if len(lows) == 0 || lows.height() < minRise*limit {
		return nil
	}
	floor := lows[0].Value + startShare*lows.height()
	lows = lows[slices.IndexFunc(lows, func(p query.Point) bool { return p.Value > floor })-1:]
	values := slices.CompactFunc(slices.Clone(lows), func(a, b query.Point) bool { return a.Value == b.Value })
	during := lows.during()
	if len(values) <= minSteps || lows.last().Value-lows.at(during.To-during.Length()/3).Value < lateShare*lows.height() {
		return nil
	}
	return lows
}

func (r rise) last() query.Point { return r[len(r)-1] }

func (r rise) height() float64 { return r.last().Value - r[0].Value }

func (r rise) during() index.Range { return index.Range{From: r[0].At, To: r.last().At} }

// at returns the last point up to a moment, or the first point.
func (r rise) at(moment index.Millis) query.Point {
	after := slices.IndexFunc(r, func(p query.Point) bool { return p.At > moment })
	if after < 0 {
		return r.last()
	}
	return r[max(after-1, 0)]
}

// timeLeft estimates how long after its last point the rise reaches a limit, at the pace of its second half.
func (r rise) timeLeft(limit float64) time.Duration {
	const longest = 1000 * 24 * time.Hour
	during, last := r.during(), r.last()
	middle := r.at(during.From + during.Length()/2)
	perSecond := (last.Value - middle.Value) / check.Duration(last.At-middle.At).Seconds()
	return time.Duration(min(max(limit-last.Value, 0)/perSecond, longest.Seconds()) * float64(time.Second))
}
