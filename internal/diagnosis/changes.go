package diagnosis

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/query"
	"github.com/jvmtap/jvmtap/internal/store/index"
	"github.com/jvmtap/jvmtap/internal/terminal"
)

const (
	// A range is compared with as long a time before it, within these limits. Of that, minBaseline must have been observed.
	shortestBaseline, longestBaseline index.Millis = 300_000, 3_600_000
	minBaseline                       index.Millis = 10_000
	// A change is listed if the larger figure is changeFactor times the smaller, and they differ by minChange threads
	// or by minAllocationChange bytes a second.
	changeFactor, minChange, minAllocationChange = 2, 0.25, 20 << 20
	// maxChanges limits those of figures, and apart from them those of JVMs.
	maxChanges = 4
)

// Change is one way in which a time differs from that before it.
type Change struct {
	// What is cpu, a cause of waiting, allocation, or start for a new JVM.
	What string `json:"what"`
	Text string `json:"text"`
	// Before and After are in threads, or for allocation in bytes a second.
	Before float64 `json:"before"`
	After  float64 `json:"after"`
	// Range is when it was so, and Base the time that it is compared with. A start has no Base.
	Range index.Range    `json:"range"`
	Base  index.Range    `json:"base,omitzero"`
	Look  *check.Pointer `json:"look,omitempty"`

	// observed is how much of Base was.
	observed index.Millis
}

func differ(before, after, least float64) bool {
	low, high := min(before, after), max(before, after)
	return high-low >= least && high >= changeFactor*low
}

// compare returns how the threads' time in a range differs from that in an earlier one.
func compare(ctx context.Context, reader *query.Reader, q query.Query, base index.Range) (changes []Change, err error) {
	after, err := reader.Spent(ctx, q)
	if err != nil {
		return nil, err
	}
	before, err := reader.Spent(ctx, query.Query{Range: base, JVM: q.JVM})
	if err != nil {
		return nil, err
	}
	for _, cause := range append([]model.WaitCause{cpuCause}, model.WaitCauses...) {
		then, observedThen := threadsIn(before, cause)
		now, observedNow := threadsIn(after, cause)
		if observedThen < minBaseline || observedNow == 0 || !differ(then, now, minChange) {
			continue
		}
		c := Change{What: string(cause), Before: then, After: now, Range: q.Range, Base: base, observed: observedThen}
		c.Look = &check.Pointer{Type: model.OffCPU, Range: q.Range, JVM: q.JVM, Cause: cause}
		c.Text = fmt.Sprintf("%s %s from %s to %s threads", cause, direction(then, now), check.Average(then), check.Average(now))
		if cause == cpuCause {
			c.Look.Type, c.Look.Cause = model.CPU, ""
			c.Text = fmt.Sprintf("CPU use %s from %s to %s cores", direction(then, now), check.Average(then), check.Average(now))
		}
		changes = append(changes, c)
	}
	return changes, nil
}

func direction(before, after float64) string {
	if after > before {
		return "rose"
	}
	return "fell"
}

// changesIn returns what rose at the start of a peak's episode. An error here also befalls the checks, which report it.
func changesIn(ctx context.Context, s stretch) []Change {
	if s.episode.Length() == 0 {
		return nil
	}
	changes, _ := compare(ctx, s.Reader, s.Query(), s.Before().Range)
	changes = slices.DeleteFunc(changes, func(c Change) bool { return c.After < c.Before })
	for i := range changes {
		c := &changes[i]
		c.Range = s.episode
		if p, err := s.Profile(ctx, c.Look.Type); err == nil {
			c.Range = s.episodeOf(p.Of(c.Look.Cause).Seen())
		}
		c.Text += placeOfRise(ctx, s.Subject, c.Look) + ", " + check.Period(c.Range)
	}
	return changes
}

// placeOfRise names the peer or method that has most of a rise, as a phrase to follow it. It is empty if none has.
func placeOfRise(ctx context.Context, s *check.Subject, look *check.Pointer) string {
	rises, total := map[string]float64{}, 0.0
	for sign, subject := range map[float64]*check.Subject{1: s, -1: s.Before()} {
		p, err := subject.Profile(ctx, look.Type)
		if err != nil {
			return ""
		}
		for _, place := range p.Of(look.Cause).By(placeOf) {
			rises[place.Key], total = rises[place.Key]+sign*p.Mean(place.Samples), total+sign*p.Mean(place.Samples)
		}
	}
	places := check.Heaviest(rises, func(rise float64) float64 { return rise })
	if total < minChange || places[0] == "" || 2*rises[places[0]] < total {
		return ""
	}
	return ", mostly " + places[0]
}

func placeOf(s *check.Sample) string {
	if subject := s.Wait.Subject(); subject != "" {
		return "for " + subject
	}
	if method := cmp.Or(model.Method(s.Site.Method()).InSource(), s.Row); method != "" {
		return "in " + method
	}
	return ""
}

// listChanges compares the whole range with the time before it, and adds the changes of episodes and the JVMs that started.
func listChanges(ctx context.Context, reader *query.Reader, request Request, jvms []*examined, episodes []Change) ([]Change, error) {
	q := query.Query{Range: request.Range, JVM: request.JVM}
	base := index.Range{From: q.From - min(max(q.Length(), shortestBaseline), longestBaseline), To: q.From}
	whole, err := compare(ctx, reader, q, base)
	if err != nil {
		return nil, err
	}
	for i := range whole {
		if c := &whole[i]; len(jvms) == 1 && c.After > c.Before && q.Length() <= check.MaxStretch {
			c.Text += placeOfRise(ctx, jvms[0].End(), c.Look)
		}
		whole[i].Text += ", against the " + check.Span(check.Duration(whole[i].observed)) + " before"
	}
	slices.SortStableFunc(episodes, largestFirst)
	slices.SortStableFunc(whole, largestFirst)
	changes := []Change{}
	for _, c := range slices.Concat(episodes, whole) {
		isListed := slices.ContainsFunc(changes, func(other Change) bool { return other.What == c.What && other.Range.Overlap(c.Range) > 0 })
		if !isListed && len(changes) < maxChanges {
			changes = append(changes, c)
		}
	}
	allocation, err := compareAllocation(ctx, reader, q, base)
	if err != nil {
		return nil, err
	}
	earlier, err := reader.Processes(ctx, query.Query{Range: base, JVM: q.JVM})
	return append(changes, slices.Concat(allocation, starts(jvms, earlier))...), err
}

func largestFirst(a, b Change) int {
	return cmp.Compare(max(b.After-b.Before, b.Before-b.After), max(a.After-a.Before, a.Before-a.After))
}

func compareAllocation(ctx context.Context, reader *query.Reader, q query.Query, base index.Range) ([]Change, error) {
	var rates [2]float64
	for i, within := range []index.Range{base, q.Range} {
		all, err := reader.Series(ctx, query.Query{Range: within, JVM: q.JVM}, "jvm.memory.allocated")
		var observed index.Ranges
		for _, series := range all {
			rates[i] += series.Increase
			for _, r := range series.Observed {
				observed = observed.Add(r)
			}
		}
		if err != nil || observed.Length() < minBaseline {
			return nil, err
		}
		rates[i] /= check.Duration(observed.Length()).Seconds()
	}
	before, after := rates[0], rates[1]
	if !differ(before, after, minAllocationChange) {
		return nil, nil
	}
	return []Change{{
		What: "allocation", Before: before, After: after, Range: q.Range, Base: base, Look: &check.Pointer{Type: model.Alloc, Range: q.Range, JVM: q.JVM},
		Text: fmt.Sprintf("allocation %s from %s to %s a second", direction(before, after), terminal.Bytes(int64(before)), terminal.Bytes(int64(after))),
	}}, nil
}

// starts lists the last JVMs that joined or replaced others, and says which of them brought a new version.
func starts(jvms []*examined, earlier []query.Process) (changes []Change) {
	versions := map[string]bool{}
	for _, p := range earlier {
		versions[p.Resource.ServiceVersion] = true
	}
	byStart := slices.SortedFunc(slices.Values(jvms), func(a, b *examined) int { return cmp.Compare(a.started, b.started) })
	for i, jvm := range byStart {
		version, order := jvm.Resource.ServiceVersion, "after"
		// Of two that start together, neither has replaced the other.
		if first := byStart[0]; i > 0 && len(earlier) == 0 && first.exited == 0 && jvm.started-first.started < minBaseline {
			order = "beside"
		}
		if jvm.started != 0 && len(versions) > 0 {
			text := fmt.Sprintf("PID %d started at %s", jvm.JVM.PID, check.Clock(jvm.started.Time()))
			if others := slices.Sorted(maps.Keys(versions)); !versions[version] && version != "" {
				text += fmt.Sprintf(", with version %s %s %s", version, order, cmp.Or(others[len(others)-1], "none"))
			}
			changes = append(changes, Change{What: "start", Text: text, Range: index.Instant(jvm.started)})
		}
		versions[version] = true
	}
	return changes[max(len(changes)-maxChanges, 0):]
}
