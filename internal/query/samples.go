package query

import (
	"context"

	"github.com/jvmtap/jvmtap/internal/format/pprof"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

// Checks is the detail for a diagnosis, which looks for the worst minutes of a day, and reads the stacks of those alone.
var Checks = Detail{cells: 1500, points: 1500, exactFiles: 400, exactBytes: 8 << 20}

// Sample is the part of a stored sample that lies in a range.
type Sample struct {
	Stack  model.Stack
	Thread model.Thread
	Wait   model.WaitLabels
	Label  Label
	// Value is in the profile's unit, and Count is that of model.Sample. A wait is counted when it ends.
	Value, Count float64
	// Times has the moment of each CPU sample, or the time of each wait, in order. It is empty if those are not known.
	Times []index.Range
	// Interval is the part of the range that the sample's file covers.
	Interval index.Range
}

// Samples visits the samples that answer a query.
func (r *Reader) Samples(ctx context.Context, q Query, visit func(Sample) error) (Summary, error) {
	return r.scan(ctx, q, func(p *pprof.Flat, matches []match) error {
		var decoder pprof.Decoder
		for _, m := range matches {
			decoded := decoder.Sample(m.sample)
			sample := Sample{Stack: decoded.Stack, Thread: decoded.Thread, Wait: decoded.Wait, Label: m.label, Value: m.value, Interval: m.interval}
			if len(p.SampleType) == 2 {
				sample.Count = m.share * float64(m.sample.Value[1-pprof.MainColumn(p.Profile)])
			}
			for _, t := range m.times {
				sample.Times = append(sample.Times, t.when)
			}
			if err := visit(sample); err != nil {
				return err
			}
		}
		return nil
	})
}
