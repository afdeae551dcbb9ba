package waiting

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

const (
	// A wait is a hang from hangLength, or in a shorter recording from hangShare of that, but never below minHang.
	hangLength, minHang = 5 * time.Second, 500 * time.Millisecond
	hangShare           = 0.8
	// seam is the most time between two parts of one wait, such as those of two intervals.
	seam index.Millis = 100
)

// hang is a long wait of one thread. Samples has all of that thread's waits at the same place.
type hang struct {
	check.Samples
	when index.Range
}

type hangs []hang

// hangsIn returns the waits that are hangs, the longest first.
func (w *waits) hangsIn(samples check.Samples) (all hangs) {
	limit := max(min(hangLength, time.Duration(hangShare*float64(w.Length()))), minHang)
	timed := samples.Where(func(s *check.Sample) bool { return !s.Wait.Estimated && s.Thread.ID != 0 })
	for _, thread := range timed.By(check.ByThread) {
		if thread.Total() < float64(limit) {
			break
		}
		for _, place := range thread.By(func(s *check.Sample) string {
			return string(s.Wait.Cause) + s.Wait.Subject() + s.Class + s.Site.String()
		}) {
			for _, whole := range wholeWaits(place.Samples) {
				if check.Duration(whole.Length()) >= limit && place.Total() >= float64(limit) {
					all = append(all, hang{place.Samples, whole.Range})
				}
			}
		}
	}
	slices.SortStableFunc(all, func(a, b hang) int { return cmp.Compare(b.when.Length(), a.when.Length()) })
	return all
}

// wholeWait is one wait, or one that was sampled and stands for several of its length.
type wholeWait struct {
	index.Range
	weight float64
	// goesOn means that its end is not stored yet.
	goesOn bool
}

// partsOf returns a sample's waits, which are cut at the ends of its interval. Only the last part of a wait is counted.
func partsOf(s *check.Sample) (parts []wholeWait) {
	if len(s.Times) == 0 {
		length := index.Millis(time.Duration(s.Value / max(s.Count, 1)).Milliseconds())
		return []wholeWait{{index.Range{From: s.Interval.To - length, To: s.Interval.To}, s.Value, s.Count == 0}}
	}
	// The time of a sampled wait is as long as all those that it stands for. One that is far longer than the rest stands for itself.
	byLength := slices.SortedFunc(slices.Values(s.Times), func(a, b index.Range) int { return cmp.Compare(a.Length(), b.Length()) })
	usual := 4 * byLength[(len(byLength)-1)/2].Length()
	sampled := slices.DeleteFunc(byLength, func(when index.Range) bool { return when.Length() > usual })
	scale := min(float64(len(sampled))/max(s.Count-float64(len(s.Times)-len(sampled)), 1), 1)
	for i, when := range s.Times {
		weight := float64(check.Duration(when.Length()))
		if when.Length() <= usual {
			when.From = when.To - index.Millis(scale*float64(when.Length()))
		}
		parts = append(parts, wholeWait{when, weight, s.Count == 0 || i > 0 && i == len(s.Times)-1 && s.Interval.To-when.To < seam})
	}
	if s.Wait.Cause == model.CauseLock {
		markRetries(parts, len(parts)-int(math.Round(s.Count)))
	}
	return parts
}

// retryTimes are the sleeps after which, up to JDK 23, one of a monitor's waiters tries again. The first, of 1 ms, is seldom sampled.
var retryTimes = []index.Millis{8, 64, 512, 1000}

// markRetries marks the parts that ended only for such a try, which are at most as many as were not counted.
func markRetries(parts []wholeWait, uncounted int) {
	const slack index.Millis = 2
	for i := 0; i+1 < len(parts) && uncounted > 0; i++ {
		timedOut := slices.ContainsFunc(retryTimes, func(retry index.Millis) bool { return retry <= parts[i].Length() && parts[i].Length() <= retry+slack })
		if timedOut && parts[i+1].From-parts[i].To <= slack {
			parts[i].goesOn, uncounted = true, uncounted-1
		}
	}
}

// wholeWaits joins the parts of one thread's waits.
func wholeWaits(samples check.Samples) (all []wholeWait) {
	var parts []wholeWait
	for _, s := range samples {
		parts = append(parts, partsOf(s)...)
	}
	slices.SortFunc(parts, func(a, b wholeWait) int { return cmp.Compare(a.From, b.From) })
	for _, p := range parts {
		if last := len(all) - 1; last >= 0 && all[last].goesOn && p.From-all[last].To < seam {
			all[last] = wholeWait{all[last].Union(p.Range), all[last].weight + p.weight, p.goesOn}
		} else {
			all = append(all, p)
		}
	}
	return all
}

func shorterFirst(a, b wholeWait) int { return cmp.Compare(a.Length(), b.Length()) }

// longest returns the longest of one thread's waits, of which there must be one.
func longest(samples check.Samples) index.Range {
	return slices.MaxFunc(wholeWaits(samples), shorterFirst).Range
}

// typicalWait returns the length of the waits that take most of the time: half of it is spent in longer ones. A mean would be
// that of the many short ones. It is 0 if it is not known, as for unmounted virtual threads.
func typicalWait(samples check.Samples) time.Duration {
	var all []wholeWait
	rest := 0.0
	for _, thread := range samples.Where(func(s *check.Sample) bool { return !s.Wait.Estimated }).By(check.ByThread) {
		for _, w := range wholeWaits(thread.Samples) {
			all, rest = append(all, w), rest+w.weight/2
		}
	}
	slices.SortFunc(all, shorterFirst)
	for _, w := range all {
		rest -= w.weight
		if rest <= 0 {
			return check.Duration(w.Length())
		}
	}
	return 0
}

// lastsToTheEnd reports whether a wait was still under way when the profile ended.
func (w *waits) lastsToTheEnd(when index.Range) bool {
	return w.Observed[len(w.Observed)-1].To-when.To < 5*seam
}

// together returns the hangs of the moment with the most of them, of those just before one of the longest ended.
func (h hangs) together() (most hangs) {
	const maxMoments = 64
	for _, candidate := range h[:min(len(h), maxMoments)] {
		moment := index.Instant(candidate.when.To - 2*seam)
		if then := slices.DeleteFunc(slices.Clone(h), func(one hang) bool { return one.when.Overlap(moment) == 0 }); len(then) > len(most) {
			most = then
		}
	}
	return most
}

func (h hangs) samples() (all check.Samples) {
	seen := map[*check.Sample]bool{}
	for _, one := range h {
		if !seen[one.Samples[0]] {
			all, seen[one.Samples[0]] = append(all, one.Samples...), true
		}
	}
	return all
}

// length writes how long the hangs were seen to last.
func (h hangs) length() string {
	most, least := h[0].when.Length(), h[len(h)-1].when.Length()
	if 10*least < 8*most {
		return "up to " + check.Span(check.Duration(most))
	}
	return check.Span(check.Duration(most))
}

// addPlaces adds a line for each of the main places of the hangs, with its threads.
func (h hangs) addPlaces(finding *check.Finding) {
	places := h.samples().By(check.ByMethod)
	for _, place := range places[:min(len(places), check.Shown)] {
		finding.Evidence = append(finding.Evidence, "at "+place.Place()+": "+place.Threads())
	}
}
