package diagnosis

import (
	"cmp"
	"slices"
	"strings"

	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

const (
	// aftermath is how long after a trend or an event its symptoms may come, as an exit follows the heap's last reading.
	aftermath index.Millis = 600_000
	// minSymptomLevel keeps what is faint at any time from being blamed on an alarm.
	minSymptomLevel = 0.05
	// minCauseLost is the share of the time from which a loss may explain a larger one.
	minCauseLost = 0.1
	// maxNotes limits the findings that are no alarms.
	maxNotes = 8
)

// ranked is a finding with what orders it, and its place in a chain.
type ranked struct {
	*check.Finding
	// row is its check's place in Checks.
	row   int
	harm  check.Harm
	scope check.Scope
	// episode is that of the stretch in which it was found.
	episode index.Range

	cause    *ranked
	symptoms []*ranked
}

// rank puts each symptom under its cause, joins the findings that repeat, and orders the rest.
func rank(all []*ranked) []*check.Finding {
	slices.SortStableFunc(all, byRank)
	// A claim that needs an alarm holds once its cause has taken a symptom's rank, so this goes on until none is left.
	for claimed := true; claimed; {
		claimed = false
		for _, symptom := range all {
			claimed = symptom.cause == nil && symptom.joinCause(all) || claimed
		}
	}
	roots := slices.DeleteFunc(slices.Clone(all), func(r *ranked) bool { return r.cause != nil })
	// What is explained in one stretch is not listed again for being faint in another.
	roots = slices.DeleteFunc(roots, func(root *ranked) bool {
		return !root.Alarm && slices.ContainsFunc(all, func(other *ranked) bool { return other.cause != nil && other.Alarm && other.repeats(root) })
	})
	findings := finish(roots)
	if notes := slices.IndexFunc(findings, func(f *check.Finding) bool { return !f.Alarm }); notes >= 0 {
		findings = findings[:min(len(findings), notes+maxNotes)]
	}
	return findings
}

func byRank(a, b *ranked) int {
	if a.Alarm && b.Alarm {
		return cmp.Or(cmp.Compare(a.harm, b.harm), cmp.Compare(b.Lost, a.Lost), cmp.Compare(a.row, b.row), cmp.Compare(b.Level, a.Level))
	}
	return cmp.Or(trueFirst(a.Alarm, b.Alarm), cmp.Compare(b.Level, a.Level))
}

// joinCause makes a finding the symptom of another, if any explains it. A link that the evidence shows wins over one that
// is only likely, and then the cause with the higher rank.
func (r *ranked) joinCause(all []*ranked) bool {
	for _, onlyShown := range []bool{true, false} {
		i := slices.IndexFunc(all, func(cause *ranked) bool { return cause.explains(r, onlyShown) && !cause.follows(r) })
		if i < 0 {
			continue
		}
		r.cause, all[i].symptoms = all[i], append(all[i].symptoms, r)
		for cause := r.cause; cause != nil; cause = cause.cause {
			cause.Level = max(cause.Level, r.Level)
			if r.Alarm {
				cause.Alarm, cause.harm, cause.Lost = true, min(cause.harm, r.harm), max(cause.Lost, r.Lost)
			}
		}
		return true
	}
	return false
}

// follows reports whether a finding is another, or lies below it in a chain.
func (r *ranked) follows(other *ranked) bool {
	return r != nil && (r == other || r.cause.follows(other))
}

func (r *ranked) explains(symptom *ranked, onlyShown bool) bool {
	during := r.Range
	if r.scope == check.WholeRange {
		during.To += aftermath
	}
	if r.JVMs[0] != symptom.JVMs[0] || during.Overlap(symptom.Range) == 0 {
		return false
	}
	isLikely := r.Alarm && (symptom.Alarm || symptom.Level >= minSymptomLevel) && r.sufficesFor(symptom)
	names := func(other *ranked) func(check.Claim) bool {
		return func(c check.Claim) bool {
			return c.Check == other.Check && (c.Key == "" || c.Key == other.Key) && (c.Shown || isLikely && !onlyShown)
		}
	}
	return slices.ContainsFunc(r.Explains, names(symptom)) || slices.ContainsFunc(symptom.CausedBy, names(r))
}

// sufficesFor reports whether a loss of time is large enough to have caused a symptom. One pause of half a second does not
// explain a minute's queue.
func (r *ranked) sufficesFor(symptom *ranked) bool {
	return r.scope == check.WholeRange || r.Lost == 0 || r.Lost >= minCauseLost || symptom.Lost > 0 && 2*r.Lost >= symptom.Lost
}

func (r *ranked) repeats(other *ranked) bool { return r.Check == other.Check && r.Key == other.Key }

// finish orders findings that have the same cause, or none, and keeps the highest of those that repeat.
func finish(siblings []*ranked) []*check.Finding {
	slices.SortStableFunc(siblings, byRank)
	findings := []*check.Finding{}
	for len(siblings) > 0 {
		first := siblings[0]
		var repeats []*ranked
		siblings = slices.DeleteFunc(siblings[1:], func(other *ranked) bool {
			if first.repeats(other) && first.Alarm == other.Alarm {
				repeats = append(repeats, other)
			}
			return first.repeats(other)
		})
		first.absorb(repeats)
		first.Symptoms = finish(first.symptoms)
		findings = append(findings, first.Finding)
	}
	return findings
}

// absorb notes in which other JVMs, and at which other times, the same was found.
func (r *ranked) absorb(repeats []*ranked) {
	var times []string
	for _, other := range repeats {
		r.symptoms = append(r.symptoms, other.symptoms...)
		if !slices.Contains(r.JVMs, other.JVMs[0]) {
			r.JVMs = append(r.JVMs, other.JVMs[0])
		}
		at := check.Clock(other.Range.From.Time())
		if other.Range.Overlap(r.Range.Union(r.episode)) == 0 && !slices.Contains(times, at) {
			times = append(times, at)
		}
	}
	if r.Alarm && r.episode.Length() > r.Range.Length() && r.episode.Overlap(r.Range) > r.Range.Length()/2 && r.Range.Length() >= minStretch {
		r.Episode = r.episode
	}
	if len(times) > 0 && r.cause == nil && r.Alarm {
		slices.Sort(times)
		r.Evidence = append(r.Evidence, "also found at "+strings.Join(times[:min(len(times), check.Shown)], ", "))
	}
}
