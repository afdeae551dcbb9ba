package journal

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

const (
	maxSeriesPoints = 720
	// sameStart is by how much two collectors may differ on the time at which a JVM started.
	sameStart index.Millis = 2000
)

// Series is one JVM's values of a metric over a range.
type Series struct {
	model.JVMID
	// Attributes has those that were asked for.
	Attributes map[string]string
	// Coverage is the time between readings, without the gaps.
	index.Coverage
	// Points are in the order of time, and never empty. A gauge's are its readings; a counter's are its increase since the
	// first. Of a long range, they are the last of each slice.
	Points []Point
	// These are of all points, before any were left out.
	First, Last, Min, Max Point
	// Increase is by how much a counter rose while it was observed. Where the range ends between two readings, it has a
	// proportional share of that step. For a gauge it is the last value minus the first.
	Increase float64
}

// Point is a value at a time.
type Point struct {
	At    index.Millis `json:"at"`
	Value float64      `json:"value"`
}

// Rate returns the increase in a second of observed time, or 0 without any.
func (s Series) Rate() float64 {
	if s.Observed.Length() == 0 {
		return 0
	}
	return s.Increase / (float64(s.Observed.Length()) / 1000)
}

// Series returns a metric's series for each JVM and each value of the attributes in by, added up over all other
// attributes. A metric that was not observed has none.
func (r *Reader) Series(ctx context.Context, q Query, name string, by ...string) (all []Series, err error) {
	err = r.histories(ctx, q, name, func(h *history) {
		sums := map[string]*seriesSum{}
		for _, key := range slices.Sorted(maps.Keys(h.tracks)) {
			t := h.tracks[key]
			kept := maps.Clone(t.attributes)
			maps.DeleteFunc(kept, func(key, _ string) bool { return !slices.Contains(by, key) })
			group := keyOf(kept)
			if sums[group] == nil {
				sums[group] = newSeriesSum(h, kept, t.counter)
			}
			sums[group].add(t)
		}
		for _, group := range slices.Sorted(maps.Keys(sums)) {
			if series, observed := sums[group].finish(); observed {
				all = append(all, series)
			}
		}
	})
	return all, err
}

func keyOf(attributes map[string]string) string { return fmt.Sprintf("%q", attributes) }

// seriesSum adds up tracks.
type seriesSum struct {
	*history
	series  Series
	counter bool
	// amounts has each row's value, or for a counter the increase up to that row.
	amounts []float64
	present []bool
}

func newSeriesSum(h *history, attributes map[string]string, counter bool) *seriesSum {
	return &seriesSum{
		history: h, series: Series{JVMID: h.jvm, Attributes: attributes}, counter: counter,
		amounts: make([]float64, len(h.times)), present: make([]bool, len(h.times)),
	}
}

func (s *seriesSum) add(t *track) {
	if s.counter {
		s.addCounter(s.withZeros(t.values))
		return
	}
	first, end := s.rows()
	for _, v := range t.values {
		s.series.Observe(index.Observation{Range: s.stepTo(v.row), Estimated: v.estimated}, s.within)
		if v.row >= first && v.row < end {
			s.amounts[v.row], s.present[v.row] = s.amounts[v.row]+v.value, true
		}
	}
}

// withZeros adds the readings from before a counter's first event, such as the first GC of a kind, in which it had no point.
// A counter from the JVM's start is different: while it is absent, it cannot be read.
func (s *seriesSum) withZeros(values []trackValue) []trackValue {
	if len(values) == 0 || values[0].since == 0 || values[0].since == index.At(s.resource.StartTime) {
		return values
	}
	var zeros []trackValue
	for row, at := range s.times[:values[0].row] {
		if at > values[0].since {
			zeros = append(zeros, trackValue{row: row, since: values[0].since})
		}
	}
	return append(zeros, values...)
}

func (s *seriesSum) addCounter(values []trackValue) {
	for i, v := range values {
		step, amount := index.Range{From: v.since, To: s.times[v.row]}, v.value
		if i > 0 && v.since < s.times[values[i-1].row] {
			before := values[i-1]
			if v.value < before.value || max(v.since-before.since, before.since-v.since) > sameStart {
				continue // It started again, at an unknown time.
			}
			step.From, amount = s.times[before.row], v.value-before.value
		}
		// A counter runs on through a gap, but when within it the increase came is not known.
		inside := step.Overlap(s.within)
		if step.From <= 0 || inside == 0 || step.Length() > s.longestStep && inside < step.Length() {
			continue
		}
		s.series.Observe(index.Observation{Range: step, Estimated: v.estimated}, s.within)
		s.amounts[v.row] += amount * (float64(inside) / float64(step.Length()))
		s.present[v.row] = true
	}
}

// finish returns the series, and reports whether it has any point.
func (s *seriesSum) finish() (Series, bool) {
	series, total, slice := s.series, 0.0, s.within.Length()/maxSeriesPoints+1
	put := func(p Point) {
		last := len(series.Points) - 1
		if last < 0 {
			series.First, series.Min, series.Max = p, p, p
		} else if last > 0 && series.Points[last].At.Floor(slice) == p.At.Floor(slice) {
			series.Points = series.Points[:last]
		}
		if p.Value < series.Min.Value {
			series.Min = p
		}
		if p.Value > series.Max.Value {
			series.Max = p
		}
		series.Points, series.Last = append(series.Points, p), p
	}
	if s.counter && len(series.Observed) > 0 {
		put(Point{At: series.Observed[0].From})
	}
	for row, amount := range s.amounts {
		switch {
		case !s.present[row]:
		case s.counter:
			total += amount
			put(Point{min(s.times[row], s.within.To), total})
		default:
			put(Point{s.times[row], amount})
		}
	}
	series.Increase = series.Last.Value - series.First.Value
	return series, len(series.Points) > 0
}
