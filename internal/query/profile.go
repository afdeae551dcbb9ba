package query

import (
	"context"
	"math"
	"time"

	"github.com/google/pprof/profile"

	"github.com/jvmtap/jvmtap/internal/format/pprof"
	"github.com/jvmtap/jvmtap/internal/model"
)

// maxRequests is how many requests a merged profile tells apart.
const maxRequests = 100

// Merged is the samples of a range as one pprof profile.
type Merged struct {
	Summary
	// Profile is nil if no file could be read. Its duration is the time that was observed.
	Profile *profile.Profile
}

// Merge returns the same samples as Stacks, with all of their columns, lines and labels.
func (r *Reader) Merge(ctx context.Context, q Query) (Merged, error) {
	type request struct {
		trace         string
		virtualThread int64
	}
	sum, requests := pprof.Sum{Limit: r.detail.frames}, map[request]bool{}
	// remainders carries each column's rounding error forward, so that the total is off by at most 1.
	remainders := map[string]float64{}
	summary, err := r.scan(ctx, q, func(p *pprof.Flat, matches []match) error {
		var kept []*pprof.FlatSample
		for _, m := range matches {
			if m.share < 1 {
				for i, column := range p.SampleType {
					exact := m.share*float64(m.sample.Value[i]) + remainders[column.Type]
					m.sample.Value[i] = int64(math.Round(exact))
					remainders[column.Type] = exact - math.Round(exact)
				}
			}
			if !sum.JoinRequests {
				requests[request{m.label.TraceID, m.sample.Number(model.VirtualThreadIDKey)}] = true
				sum.JoinRequests = len(requests) > maxRequests
			}
			kept = append(kept, m.sample)
		}
		return sum.Add(p.ExpandOnly(kept))
	})
	if err != nil {
		return Merged{}, err
	}
	p, err := sum.Profile()
	if p == nil && summary.Files > 0 && err == nil {
		// No file has the trace.
		p = &profile.Profile{SampleType: []*profile.ValueType{{Type: string(q.Type), Unit: summary.Unit}}, PeriodType: &profile.ValueType{}}
	}
	if p != nil && len(summary.Observed) > 0 {
		p.TimeNanos, p.DurationNanos = summary.Observed[0].From.Time().UnixNano(), int64(summary.Observed.Length())*int64(time.Millisecond)
	}
	summary.Thinned = summary.Thinned || sum.Thinned
	return Merged{summary, p}, err
}

// BaselineFactor returns what a baseline's amounts are multiplied by, to compare them with those of this summary: the
// ratio of their observed times. Snapshots are compared as they are.
func (s Summary) BaselineFactor(base Summary) float64 {
	if s.Taken != 0 || base.Observed.Length() == 0 {
		return 1
	}
	return float64(s.Observed.Length()) / float64(base.Observed.Length())
}
