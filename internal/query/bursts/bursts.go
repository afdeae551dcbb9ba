// Package bursts confirms the stalls that single intervals suggest. It reads the intervals around each, so that a stall is
// not cut at an interval's end, and the thread's waits, which show a loop that is only in step with the timer.
package bursts

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/jvmtap/jvmtap/internal/frames"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/query"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

const (
	// A range of up to wholeUpTo is searched anew. Of a longer one, maxConfirmed suspects are, each with margin on both sides.
	wholeUpTo, margin index.Millis = 60_000, 5000
	maxConfirmed                   = 4
	// maxSteps limits the samples in memory. With more, the suspects stay as they are.
	maxSteps = 50_000
)

// Heat is query.Reader.Heat with confirmed bursts, the longest first. Those of cpu need a reader that has off_cpu too.
func Heat(ctx context.Context, r *query.Reader, q query.Query) (query.Heat, error) {
	heat, err := r.Heat(ctx, q)
	if err == nil && q.Type == model.CPU {
		heat.Bursts, err = confirm(ctx, r, q, heat.Bursts)
	}
	return heat, err
}

// confirm applies, of q's filters, only the JVM.
func confirm(ctx context.Context, r *query.Reader, q query.Query, suspects []index.Burst) ([]index.Burst, error) {
	searches := []query.Query{{Range: q.Range, JVM: q.JVM}}
	if q.Length() > wholeUpTo {
		searches = nil
		for _, b := range index.Longest(slices.Clone(suspects), maxConfirmed) {
			searches = append(searches, query.Query{Range: index.Range{From: b.From - margin, To: b.To + margin}, JVM: b.JVMID})
		}
	}
	bursts := append([]index.Burst{}, suspects...)
	for _, around := range searches {
		found, whole, err := search(ctx, r, around)
		if err != nil {
			return nil, err
		}
		if !whole {
			continue
		}
		// One at the edge of a search may be cut by that.
		inner := around.Range
		if q.Length() > wholeUpTo {
			inner = index.Range{From: around.From + margin, To: around.To - margin}
		}
		isInner := func(b index.Burst) bool { return around.JVM.Matches(b.JVMID) && b.Overlap(inner) > 0 }
		bursts = slices.DeleteFunc(bursts, isInner)
		bursts = append(bursts, slices.DeleteFunc(found, func(b index.Burst) bool { return !isInner(b) })...)
	}
	return index.Longest(bursts, len(bursts)), nil
}

type threadKey struct {
	jvm string
	model.Thread
}

// search finds the bursts of a range as if it were one interval. It reports whether it could hold all of its samples.
func search(ctx context.Context, r *query.Reader, q query.Query) (bursts []index.Burst, whole bool, err error) {
	threads, steps := map[threadKey]*index.ThreadSteps{}, 0
	var period time.Duration
	q.Type = model.CPU
	summary, err := r.Samples(ctx, q, func(s query.Sample) error {
		steps += len(s.Times)
		if len(s.Times) == 0 || steps > maxSteps {
			return nil
		}
		key := threadKey{s.Label.JVM, s.Thread}
		if threads[key] == nil {
			threads[key] = &index.ThreadSteps{Name: s.Thread.Name}
		}
		period = time.Duration(s.Value) / time.Duration(len(s.Times))
		methods := methodsFromRoot(s.Stack)
		for _, when := range s.Times {
			threads[key].Steps = append(threads[key].Steps, index.Step{At: when.From, Methods: methods})
		}
		return nil
	})
	if err != nil || steps > maxSteps || steps == 0 {
		return nil, false, err
	}
	for _, thread := range threads {
		slices.SortFunc(thread.Steps, func(a, b index.Step) int { return cmp.Compare(a.At, b.At) })
	}
	find := func() (found []index.Burst) {
		for _, jvm := range r.JVMs(q) {
			var own []*index.ThreadSteps
			for key, thread := range threads {
				if key.jvm == jvm.Key() {
					own = append(own, thread)
				}
			}
			for _, b := range index.FindBursts(own, index.Millis(period.Milliseconds()), hull(summary.Observed)) {
				b.JVMID = jvm
				found = append(found, b)
			}
		}
		return found
	}
	if len(find()) == 0 {
		return nil, true, nil
	}
	err = addSleeps(ctx, r, q, threads)
	return find(), true, err
}

func addSleeps(ctx context.Context, r *query.Reader, q query.Query, threads map[threadKey]*index.ThreadSteps) error {
	q.Type = model.OffCPU
	_, err := r.Samples(ctx, q, func(s query.Sample) error {
		thread := threads[threadKey{s.Label.JVM, s.Thread}]
		if thread != nil && s.Wait.Cause != model.CauseRunQueue && s.Wait.Cause != model.CauseThrottled {
			for _, when := range s.Times {
				thread.Slept = thread.Slept.Add(when)
			}
		}
		return nil
	})
	return err
}

func hull(observed index.Ranges) (all index.Range) {
	for _, r := range observed {
		all = all.Union(r)
	}
	return all
}

func methodsFromRoot(stack model.Stack) (methods []string) {
	for call := range frames.Calls(stack) {
		methods = append(methods, call.Method())
	}
	slices.Reverse(methods)
	return methods
}
