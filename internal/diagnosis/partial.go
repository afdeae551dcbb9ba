package diagnosis

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

// maxListedPeaks limits the peaks that a report names as not examined.
const maxListedPeaks = 5

// Partial says how much of a long range the checks of rates and shares have judged.
type Partial struct {
	Checks []check.Name `json:"checks"`
	// Seconds is the time in their stretches, and OfSeconds all that was observed. Both add up the time of each JVM.
	Seconds   float64 `json:"seconds"`
	OfSeconds float64 `json:"of_seconds"`
}

// partialOf returns nil if the stretches cover all the time.
func partialOf(jvms []*examined, stretches []stretch) *Partial {
	var judged, observed index.Millis
	for _, jvm := range jvms {
		var union index.Ranges
		for _, s := range stretches {
			if s.JVM != jvm.JVM {
				continue
			}
			for _, part := range s.Observed {
				union = union.Add(part)
			}
		}
		judged, observed = judged+union.Length(), observed+jvm.Observed.Length()
	}
	if judged >= observed {
		return nil
	}
	partial := &Partial{Seconds: check.Duration(judged).Seconds(), OfSeconds: check.Duration(observed).Seconds()}
	for _, c := range Checks {
		if c.Scope == check.Stretches {
			partial.Checks = append(partial.Checks, c.Name)
		}
	}
	return partial
}

// unexaminedPeaks returns a gap that says when the highest peaks were that no stretch lies in, or nothing.
func unexaminedPeaks(peaks []peak, stretches []stretch) []Unchecked {
	var left []peak
	for _, p := range peaks {
		isExamined := slices.ContainsFunc(stretches, func(s stretch) bool {
			return s.JVM == p.JVM && 2*s.Range.Overlap(p.episode) >= min(s.Range.Length(), p.episode.Length())
		})
		isListed := slices.ContainsFunc(left, func(other peak) bool { return other.episode.Overlap(p.episode) > 0 })
		if !isExamined && !isListed && len(left) <= maxListedPeaks {
			left = append(left, p)
		}
	}
	if len(left) == 0 {
		return nil
	}
	var times []string
	for _, p := range left[:min(len(left), maxListedPeaks)] {
		times = append(times, fmt.Sprintf("%s %s", p.cause, check.Period(p.episode)))
	}
	if len(left) > maxListedPeaks {
		times = append(times, "and more")
	}
	return []Unchecked{{"peaks", "these also stood out, and were not examined: " + strings.Join(times, ", ") + "; choose a shorter range around each"}}
}
