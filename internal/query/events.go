package query

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/query/journal"
	"github.com/jvmtap/jvmtap/internal/store"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

const (
	maxMarksOfAKind = 200
	maxHeaps        = 20
	// minFreeze leaves out the short stops of a debugger or of strace.
	minFreeze index.Millis = 50
)

// Freeze is the kind of Mark for an index.Freeze.
const Freeze store.EventKind = "freeze"

// Events holds a range's pauses, heap readings and other events, for the timeline.
type Events struct {
	// Paused is in nanoseconds.
	Paused Chart `json:"paused"`
	// Marks has the longest pause of each slice of the range, and the other events.
	Marks []Mark `json:"marks"`
	// Omitted counts those other events for which there was no room.
	Omitted int    `json:"omitted"`
	Heaps   []Heap `json:"heaps"`
	// MoreHeaps is set if some JVMs' heaps were left out for lack of room.
	MoreHeaps bool   `json:"moreHeaps"`
	Damage    Damage `json:"damage"`
}

// Mark is one event.
type Mark struct {
	Kind     store.EventKind `json:"kind"`
	At       index.Millis    `json:"at"`
	Duration time.Duration   `json:"duration"`
	model.JVMID
	Text string `json:"text"`
}

// Heap is the highest reading of one JVM's heap in each slice of the range.
type Heap struct {
	model.JVMID
	Readings []Reading `json:"readings"`
}

// Reading is the bytes in use at a time.
type Reading struct {
	At    index.Millis `json:"at"`
	Bytes int64        `json:"bytes"`
}

// Events returns a range's events. Of q's filters it applies only the JVM. Freezes need a reader of off_cpu.
func (r *Reader) Events(ctx context.Context, q Query) (Events, error) {
	events := Events{Paused: Chart{Grid: index.NewGrid(q.Range, stepFor(q.Range, r.detail.cells))}, Marks: []Mark{}, Heaps: []Heap{}}
	slice := q.Length()/r.detail.points + 1
	pauses, heaps := map[index.Millis]Mark{}, map[model.JVMID]map[index.Millis]Reading{}
	others, counts := map[Mark]bool{}, map[store.EventKind]int{}
	paused := journal.PausedTime{
		Add: func(_ model.JVMID, when index.Range, amount float64) {
			addWithin(events.Paused.Grid, q.Range, when, amount)
		},
		Observe: func(o index.Observation) { events.Paused.Observe(o, q.Range) },
	}
	err := r.journals.Events(ctx, q.ofJournals(), &events.Damage, paused, func(e store.Event, when index.Range) {
		mark, place := Mark{e.Kind, when.From, time.Duration(e.Value), e.JVMID, e.Text}, when.From.Floor(slice)
		switch e.Kind {
		case store.ShortPauses, store.PausedTotal:
		case store.Pause:
			if mark.At == q.Mark {
				others[mark] = true
			} else if mark.Duration >= pauses[place].Duration {
				pauses[place] = mark
			}
		case store.HeapUsed:
			if heaps[e.JVMID] == nil && len(heaps) < maxHeaps {
				heaps[e.JVMID] = map[index.Millis]Reading{}
			}
			if heap := heaps[e.JVMID]; heap == nil {
				events.MoreHeaps = true
			} else if e.Value >= heap[place].Bytes {
				heap[place] = Reading{when.From, e.Value}
			}
		default:
			if others[mark] { // A collector that restarts reports each JVM's start again.
				break
			}
			counts[e.Kind]++
			if counts[e.Kind] > maxMarksOfAKind && mark.At != q.Mark {
				events.Omitted++
			} else {
				others[mark] = true
			}
		}
	})
	if err == nil {
		events.Marks, err = r.freezes(ctx, q)
	}
	events.Paused.Round()
	events.Marks = slices.AppendSeq(slices.AppendSeq(events.Marks, maps.Values(pauses)), maps.Keys(others))
	slices.SortFunc(events.Marks, func(a, b Mark) int {
		return cmp.Or(cmp.Compare(a.At, b.At), model.CompareJVMIDs(a.JVMID, b.JVMID), cmp.Compare(a.Kind, b.Kind))
	})
	for _, jvm := range slices.SortedFunc(maps.Keys(heaps), model.CompareJVMIDs) {
		events.Heaps = append(events.Heaps, Heap{jvm, slices.SortedFunc(maps.Values(heaps[jvm]), func(a, b Reading) int { return cmp.Compare(a.At, b.At) })})
	}
	return events, err
}

// freezes returns the marks of those that overlap a range. It looks before the range for their starts.
func (r *Reader) freezes(ctx context.Context, q Query) ([]Mark, error) {
	var all []index.Freeze
	wide := Query{Type: model.OffCPU, Range: index.Range{From: q.From - store.Margin, To: q.To}, JVM: q.JVM}
	// The heat map reports damage.
	err := r.indexes(ctx, wide, steps[len(steps)-1], &Damage{}, func(x index.Index) { all = append(all, x.Freezes...) })
	if errors.Is(err, errTooManyFiles) {
		err = nil
	}
	marks := []Mark{}
	for _, f := range index.JoinFreezes(all) {
		if q.JVM.Matches(f.JVMID) && f.Overlap(q.Range) > 0 && f.Length() >= minFreeze {
			marks = append(marks, Mark{Freeze, f.From, time.Duration(f.Length()) * time.Millisecond, f.JVMID, "Held by SIGSTOP, a debugger or a frozen cgroup"})
		}
	}
	return marks, err
}
