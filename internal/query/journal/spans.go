package journal

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

const maxSpans = 20

// Span is one JVM's span.
type Span struct {
	model.JVMID
	model.Span
}

// Spans returns the longest stored spans of a name, longest first. Those that make up a pause come from Pauses, and waits
// from the off_cpu profile.
func (r *Reader) Spans(ctx context.Context, q Query, name string) (longest []Span, err error) {
	err = r.records(ctx, q, &store.Damage{}, func(record store.Record) {
		if record.Kind != store.SpanRecord || record.Text != name || len(longest) == maxSpans && time.Duration(record.Value) <= longest[maxSpans-1].Duration() {
			return
		}
		if spans := record.Spans(); len(spans) > 0 {
			longest = append(longest, Span{record.JVMID, spans[0]})
			slices.SortStableFunc(longest, func(a, b Span) int { return cmp.Compare(b.Duration(), a.Duration()) })
			longest = longest[:min(len(longest), maxSpans)]
		}
	})
	return longest, err
}

// Pauses sums up one JVM's pauses in a range.
type Pauses struct {
	model.JVMID
	// Coverage is the time for which the JVM's counter of paused time was read. It is empty without metrics.
	index.Coverage
	// Total is all the paused time. What Causes lack of it was in pauses too frequent to be stored individually.
	Total time.Duration
	// Causes has the one with the most time first.
	Causes []PauseCause
	// SlowestToStop has the longest time to safepoint, or is nil if none was notable.
	SlowestToStop *model.Pause
}

// PauseCause sums up the individually stored pauses that have one model.Pause.Cause.
type PauseCause struct {
	Cause          string
	Count          int64
	Total, Longest time.Duration
	LongestAt      index.Millis
	// Whole is the longest with all of its spans, or nil if none was notable.
	Whole *model.Pause
}

// Pauses returns the pauses of each JVM that had any, or whose counter was read.
func (r *Reader) Pauses(ctx context.Context, q Query) (all []Pauses, err error) {
	jvms := pausesByJVM{all: map[model.JVMID]*Pauses{}}
	paused := PausedTime{
		Add: func(jvm model.JVMID, when index.Range, amount float64) {
			if when.Overlap(q.Range) > 0 {
				jvms.of(jvm).Total += shareWithin(amount, when, q.Range)
			}
		},
		Observe: func(o index.Observation) {
			if o.Overlap(q.Range) > 0 {
				jvms.of(o.JVMID).Observe(o, q.Range)
			}
		},
	}
	err = r.Events(ctx, q, &store.Damage{}, paused, func(e store.Event, when index.Range) {
		if e.Kind != store.Pause {
			return
		}
		name, _, _ := strings.Cut(e.Text, "\n")
		cause := jvms.of(e.JVMID).cause(name)
		cause.Count, cause.Total = cause.Count+1, cause.Total+shareWithin(float64(e.Value), when, q.Range)
		if length := time.Duration(e.Value); length > cause.Longest {
			cause.Longest, cause.LongestAt = length, when.From
		}
	})
	err = cmp.Or(err, r.records(ctx, q, &store.Damage{}, jvms.addRecord))
	for _, jvm := range slices.SortedFunc(maps.Keys(jvms.all), model.CompareJVMIDs) {
		slices.SortStableFunc(jvms.all[jvm].Causes, func(a, b PauseCause) int { return cmp.Compare(b.Total, a.Total) })
		all = append(all, *jvms.all[jvm])
	}
	return all, err
}

// LongestPause returns the start and the length of the longest of the pauses that Pauses sums up, or zeros. It reads no
// metrics and adds nothing up, so it suits a whole day.
func (r *Reader) LongestPause(ctx context.Context, q Query) (at index.Millis, length time.Duration, err error) {
	note := func(e *store.Event) {
		if time.Duration(e.Value) > length {
			at, length = index.At(e.At), time.Duration(e.Value)
		}
	}
	err = NewReader(store.Listing{Journals: r.listing.Journals}).Events(ctx, q, &store.Damage{}, PausedTime{}, func(e store.Event, _ index.Range) {
		if e.Kind == store.Pause {
			note(&e)
		}
	})
	// In a storm, the timeline has the longest only as part of a sum.
	recordsErr := r.records(ctx, q, &store.Damage{}, func(record store.Record) {
		if record.Kind == store.PauseRecord {
			note(&record.Event)
		}
	})
	return at, length, cmp.Or(err, recordsErr)
}

func shareWithin(nanoseconds float64, when, within index.Range) time.Duration {
	return time.Duration(nanoseconds * (float64(when.Overlap(within)) / float64(when.Length())))
}

// pausesByJVM holds at most maxChoices JVMs, each with as many causes. What is added to any other is lost.
type pausesByJVM struct {
	all map[model.JVMID]*Pauses
	// last is that of the last event, and most likely of the next.
	last *Pauses
}

func (b *pausesByJVM) of(jvm model.JVMID) *Pauses {
	if b.last != nil && b.last.JVMID == jvm {
		return b.last
	}
	b.last = b.all[jvm]
	if b.last == nil {
		b.last = &Pauses{JVMID: jvm}
		if len(b.all) < maxChoices {
			b.all[jvm] = b.last
		}
	}
	return b.last
}

func (p *Pauses) cause(name string) *PauseCause {
	i := slices.IndexFunc(p.Causes, func(c PauseCause) bool { return c.Cause == name })
	if i < 0 && len(p.Causes) == maxChoices {
		return &PauseCause{}
	} else if i < 0 {
		i, p.Causes = len(p.Causes), append(p.Causes, PauseCause{Cause: name})
	}
	return &p.Causes[i]
}

func (b *pausesByJVM) addRecord(record store.Record) {
	keepIfLonger := func(kept **model.Pause, length func(model.Pause) time.Duration) {
		if *kept != nil && length(**kept) >= time.Duration(record.Value) {
			return
		}
		if pauses := model.Pauses(record.Spans()); len(pauses) > 0 {
			*kept = &pauses[0]
		}
	}
	switch record.Kind {
	case store.PauseRecord:
		cause := b.of(record.JVMID).cause(record.Text)
		keepIfLonger(&cause.Whole, model.Pause.Duration)
		// In a storm, the timeline has this pause only as part of a sum.
		if length := time.Duration(record.Value); length > cause.Longest {
			cause.Count, cause.Longest, cause.LongestAt = max(cause.Count, 1), length, index.At(record.At)
		}
	case store.SlowStopRecord:
		keepIfLonger(&b.of(record.JVMID).SlowestToStop, model.Pause.TimeToSafepoint)
	}
}
