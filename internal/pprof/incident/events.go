package incident

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/jvmtap/jvmtap/internal/pprof/convert"
	"github.com/jvmtap/jvmtap/internal/pprof/index"
	"github.com/jvmtap/jvmtap/internal/pprof/store"
)

const (
	maxMarksOfAKind = 200
	maxHeaps        = 20
)

// Events is what happened beside the samples.
type Events struct {
	// Paused is in nanoseconds.
	Paused index.Grid `json:"paused"`
	// Marks has the longest pause of each slice of the range, and the other events.
	Marks []Mark `json:"marks"`
	// Omitted counts those other events for which there was no room.
	Omitted int    `json:"omitted"`
	Heaps   []Heap `json:"heaps"`
	// MoreHeaps means that there was no room for some JVMs' heaps.
	MoreHeaps bool   `json:"moreHeaps"`
	Damage    Damage `json:"damage"`
}

// Mark is one event.
type Mark struct {
	Kind     convert.EventKind `json:"kind"`
	At       index.Millis      `json:"at"`
	Duration time.Duration     `json:"duration"`
	PID      int64             `json:"pid"`
	Text     string            `json:"text"`
}

// Heap is the highest reading of one JVM's heap in each slice of the range.
type Heap struct {
	PID      int64     `json:"pid"`
	Readings []Reading `json:"readings"`
}

// Reading is the bytes in use at a time.
type Reading struct {
	At    index.Millis `json:"at"`
	Bytes int64        `json:"bytes"`
}

// Events filters by process alone.
func (r *Reader) Events(ctx context.Context, q Query) (Events, error) {
	events := Events{Paused: index.NewGrid(q.Range, stepFor(q.Range, r.detail.cells)), Marks: []Mark{}, Heaps: []Heap{}}
	slice := q.Length()/r.detail.points + 1
	pauses, heaps := map[index.Millis]Mark{}, map[int64]map[index.Millis]Reading{}
	others, counts := map[Mark]bool{}, map[convert.EventKind]int{}
	err := r.journal(ctx, q, &events.Damage, func(e convert.Event, when index.Range) {
		mark, place := Mark{e.Kind, when.From, time.Duration(e.Value), e.PID, e.Text}, when.From.Floor(slice)
		switch e.Kind {
		case convert.Pause, convert.ShortPauses:
			addWithin(events.Paused, q.Range, when, float64(e.Value))
			if e.Kind == convert.Pause && mark.Duration >= pauses[place].Duration {
				pauses[place] = mark
			}
		case convert.HeapUsed:
			if heaps[e.PID] == nil && len(heaps) < maxHeaps {
				heaps[e.PID] = map[index.Millis]Reading{}
			}
			if heap := heaps[e.PID]; heap == nil {
				events.MoreHeaps = true
			} else if e.Value >= heap[place].Bytes {
				heap[place] = Reading{when.From, e.Value}
			}
		default:
			if others[mark] { // A collector that restarts tells of each start again.
				break
			}
			if counts[e.Kind]++; counts[e.Kind] > maxMarksOfAKind {
				events.Omitted++
			} else {
				others[mark] = true
			}
		}
	})
	events.Paused.Round()
	events.Marks = slices.AppendSeq(slices.AppendSeq(events.Marks, maps.Values(pauses)), maps.Keys(others))
	slices.SortFunc(events.Marks, func(a, b Mark) int {
		return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.PID, b.PID), cmp.Compare(a.Kind, b.Kind))
	})
	for _, pid := range slices.Sorted(maps.Keys(heaps)) {
		events.Heaps = append(events.Heaps, Heap{pid, slices.SortedFunc(maps.Values(heaps[pid]), func(a, b Reading) int { return cmp.Compare(a.At, b.At) })})
	}
	return events, err
}

// journal visits the events that touch a range, with the time that each took.
func (r *Reader) journal(ctx context.Context, q Query, damage *Damage, visit func(convert.Event, index.Range)) error {
	for _, f := range r.listing.Journals {
		if err := ctx.Err(); err != nil {
			return err
		}
		// A pause may last into the next file's time.
		if q.Overlap(index.Range{From: index.At(f.Start), To: index.At(f.Start.Add(store.JournalSpan)) + lookBack}) == 0 {
			continue
		}
		damage.note(f.Events(func(e convert.Event) {
			when := index.Instant(index.At(e.At))
			switch e.Kind {
			case convert.Pause:
				when.To = max(when.To, index.At(e.At.Add(time.Duration(e.Value))))
			case convert.ShortPauses:
				when.To = index.At(e.At.Add(time.Second))
			}
			if q.wants(e.PID) && when.Overlap(q.Range) > 0 {
				visit(e, when)
			}
		}))
	}
	return nil
}
