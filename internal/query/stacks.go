package query

import (
	"context"
	"slices"

	"github.com/jvmtap/jvmtap/internal/store"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

// maxHistory is how many snapshots of one type a saved file has.
const maxHistory = 12

// Stacks is the samples of a range.
type Stacks struct {
	Summary
	Frames []Frame `json:"frames"`
	// Stacks are listed from the root. Each starts with the number of frames that it shares with the previous one,
	// followed by the indexes in Frames of its other frames.
	Stacks [][]int32 `json:"stacks"`
	// Labels have only their Pool, unless they are for a page that filters by itself.
	Labels  []Label `json:"labels"`
	Entries []Entry `json:"entries"`
}

// Entry is the value of a stack and a label.
type Entry struct {
	Stack int          `json:"stack"`
	Label int          `json:"label"`
	Value float64      `json:"value"`
	When  *index.Range `json:"when,omitempty"`
	// Timed means that When is the sample's own time, and not its interval.
	Timed bool `json:"timed,omitempty"`
}

// Stacks adds up a range. Of a type whose profiles are snapshots, it takes each JVM's newest.
func (r *Reader) Stacks(ctx context.Context, q Query) (Stacks, error) {
	sum := newStackSum(r.detail)
	summary, err := r.scan(ctx, q, sum.add)
	if err != nil {
		return Stacks{}, err
	}
	return sum.finish(summary), nil
}

// History is like Stacks, but for snapshots it returns the answers at several times of the range, the newest last.
func (r *Reader) History(ctx context.Context, q Query) (history []Stacks, err error) {
	ends := []index.Millis{q.To}
	if series := r.listing.Series[q.Type]; series != nil && q.Type.IsSnapshot() {
		files := slices.DeleteFunc(slices.Clone(series.Starting(q.Range)), func(f store.File) bool { return !q.mayBeIn(f) })
		var spacing index.Millis
		if len(files) > maxHistory {
			spacing = q.Length() / maxHistory
		}
		// The answer for a range that ends at a snapshot's start is the state before that snapshot.
		for _, f := range slices.Backward(files) {
			if at := index.At(f.Start); at < ends[len(ends)-1]-spacing {
				ends = append(ends, at)
			}
		}
	}
	for _, q.To = range slices.Backward(ends) {
		stacks, err := r.Stacks(ctx, q)
		if err != nil {
			return nil, err
		}
		history = append(history, stacks)
	}
	return history, nil
}
