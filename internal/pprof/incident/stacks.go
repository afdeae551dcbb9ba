package incident

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/google/pprof/profile"

	"github.com/jvmtap/jvmtap/internal/pprof/index"
	"github.com/jvmtap/jvmtap/internal/pprof/reduce"
	"github.com/jvmtap/jvmtap/internal/pprof/store"
)

const (
	// maxTraceFiles is how many files are searched for a request, which roll-ups do not know.
	maxTraceFiles = 2500
	maxHistory    = 12
	readAhead     = 2
)

// Stacks is the samples of a range.
type Stacks struct {
	Unit   string  `json:"unit"`
	Frames []Frame `json:"frames"`
	// Stacks run from the root. Each starts with the count of frames that it shares with the one before, and goes on
	// with the places of the others in Frames.
	Stacks  [][]int32 `json:"stacks"`
	Labels  []Label   `json:"labels"`
	Entries []Entry   `json:"entries"`
	// Pools and States are what the filters could be set to.
	Pools  []string `json:"pools"`
	States []string `json:"states"`
	// Notes are the profiles' attributes.
	Notes []string `json:"notes"`
	// Taken is the time of the newest snapshot, if that is what these are.
	Taken index.Millis `json:"taken"`
	// Thinned means that rare stacks are estimates, and Scaled that a profile without times counts by its share of the range.
	Thinned bool   `json:"thinned"`
	Scaled  bool   `json:"scaled"`
	Damage  Damage `json:"damage"`
}

// Label is what tells apart the samples of one stack. All but Pool are set only for a page that filters by itself.
type Label struct {
	Pool    string `json:"pool"`
	Thread  string `json:"thread,omitempty"`
	State   string `json:"state,omitempty"`
	TraceID string `json:"trace,omitempty"`
	PID     int64  `json:"pid,omitempty"`
}

// Entry is the value of a stack and a label.
type Entry struct {
	Stack int          `json:"stack"`
	Label int          `json:"label"`
	Value float64      `json:"value"`
	When  *index.Range `json:"when,omitempty"`
}

// Stacks adds up a range. Of a type whose profiles are states, it takes each process's newest.
func (r *Reader) Stacks(ctx context.Context, q Query) (Stacks, error) {
	sum, err := newStackSum(q, r.detail)
	if err != nil {
		return Stacks{}, err
	}
	pieces, err := r.stackPieces(q)
	if err != nil {
		return Stacks{}, err
	}
	// Reading a file takes longer than adding it, so the next ones are read meanwhile.
	var reading []chan loaded
	for i := 0; i < len(pieces); i++ {
		if err := ctx.Err(); err != nil {
			return Stacks{}, err
		}
		for next := len(reading); next < min(i+1+readAhead, len(pieces)); next++ {
			f, done := pieces[next], make(chan loaded, 1)
			go func() { done <- load(f, q.TraceID) }()
			reading = append(reading, done)
		}
		switch f, piece := pieces[i], <-reading[i]; {
		case piece.err != nil && f.IsRollup():
			pieces = append(pieces, r.listing.Series[q.Type].Instead(f)...)
		case piece.profile == nil:
			sum.Damage.note(piece.err)
		default:
			sum.add(f, piece.profile, piece.index)
		}
	}
	return sum.finish(), nil
}

type loaded struct {
	profile *profile.Profile
	index   index.Index
	err     error
}

// load gives no profile of a file that lacks the trace. Its id is in the string table only if a sample has it.
func load(f store.File, traceID string) (l loaded) {
	var content []byte
	if content, l.err = f.Content(); l.err == nil && bytes.Contains(content, []byte(traceID)) {
		l.profile, l.index, l.err = f.Parse(content)
	}
	return l
}

// History is Stacks, but for a type whose profiles are states it has several of the range's, the newest last.
func (r *Reader) History(ctx context.Context, q Query) (history []Stacks, err error) {
	ranges := []index.Range{q.Range}
	if series := r.listing.Series[q.Type]; series != nil && reduce.IsSnapshot(q.Type) {
		ranges = nil
		before := q.To
		for _, f := range slices.Backward(series.Starting(q.Range)) {
			if at := index.At(f.Start); at < before && q.wants(f.PID) {
				ranges, before = append(ranges, index.Instant(at)), at-q.Length()/maxHistory
			}
		}
		if len(ranges) == 0 {
			ranges = append(ranges, q.Range)
		}
	}
	for _, q.Range = range slices.Backward(ranges) {
		stacks, err := r.Stacks(ctx, q)
		if err != nil {
			return nil, err
		}
		history = append(history, stacks)
	}
	return history, nil
}

func (r *Reader) stackPieces(q Query) ([]store.File, error) {
	if reduce.IsSnapshot(q.Type) {
		return r.snapshots(q), nil
	}
	exact, err := r.pieces(q, nil)
	if q.TraceID != "" && (err != nil || len(exact) > maxTraceFiles) {
		return nil, fmt.Errorf("one request is looked for in %d files at most; choose a shorter range", maxTraceFiles)
	}
	if q.TraceID != "" || err == nil && r.affordable(exact) {
		return exact, nil
	}
	return r.pieces(q, func(x index.Index) bool { return x.To <= q.To })
}

func (r *Reader) affordable(files []store.File) bool {
	size := int64(0)
	return len(files) <= r.detail.exactFiles && !slices.ContainsFunc(files, func(f store.File) bool {
		size += f.Size()
		return size > r.detail.exactBytes
	})
}

// snapshots takes one from before the range for a process that ran in it, or if none ran, for any.
func (r *Reader) snapshots(q Query) []store.File {
	series := r.listing.Series[q.Type]
	if series == nil {
		return nil
	}
	var all, running []store.File
	newest := map[int64]index.Millis{}
	for _, f := range slices.Backward(series.Starting(index.Range{From: q.From - store.Margin, To: q.To})) {
		// A snapshot that was sent in parts is several files of one time.
		if newest[f.PID] = max(newest[f.PID], index.At(f.Start)); q.wants(f.PID) && newest[f.PID] == index.At(f.Start) {
			if all = append(all, f); r.listing.Seen[f.PID] >= q.From-lookBack {
				running = append(running, f)
			}
		}
	}
	if len(running) == 0 {
		return all
	}
	return running
}
