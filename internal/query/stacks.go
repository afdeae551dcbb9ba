package query

import (
	"context"

	"github.com/jvmtap/jvmtap/internal/store/index"
)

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
	Stack int     `json:"stack"`
	Label int     `json:"label"`
	Value float64 `json:"value"`
	// Count is only for a page that filters by itself.
	Count float64      `json:"count,omitempty"`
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
