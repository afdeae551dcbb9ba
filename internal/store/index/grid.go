package index

import "time"

// Millis is a time since 1970, or a duration, in milliseconds.
type Millis int64

// At returns the millisecond in which t lies.
func At(t time.Time) Millis { return Millis(t.UnixMilli()) }

// Time is the inverse of At.
func (m Millis) Time() time.Time { return time.UnixMilli(int64(m)).UTC() }

// Floor rounds down to a multiple of step.
func (m Millis) Floor(step Millis) Millis { return m - (m%step+step)%step }

// Range is the half-open time range [From, To).
type Range struct {
	From Millis `json:"from"`
	To   Millis `json:"to"`
}

// Instant is the range of one millisecond.
func Instant(at Millis) Range { return Range{at, at + 1} }

// Length is To minus From.
func (r Range) Length() Millis { return r.To - r.From }

// Within is the part of a range that lies in another, and may be empty.
func (r Range) Within(other Range) Range {
	from := max(r.From, other.From)
	return Range{from, max(from, min(r.To, other.To))}
}

// Overlap is the time that two ranges share.
func (r Range) Overlap(other Range) Millis { return r.Within(other).Length() }

// Union covers both ranges. One that is empty adds nothing.
func (r Range) Union(other Range) Range {
	switch {
	case r.Length() <= 0:
		return other
	case other.Length() <= 0:
		return r
	}
	return Range{min(r.From, other.From), max(r.To, other.To)}
}

// Grid is amounts in equal cells of time.
type Grid struct {
	Start Millis    `json:"start"`
	Step  Millis    `json:"step"`
	Cells []float64 `json:"cells"`
}

// NewGrid covers a range with cells that start at multiples of step.
func NewGrid(r Range, step Millis) Grid {
	start := r.From.Floor(step)
	return Grid{start, step, make([]float64, (r.To-start+step-1)/step)}
}

func (g Grid) cell(i Millis) Range { return Range{g.Start + i*g.Step, g.Start + (i+1)*g.Step} }

// Add spreads an amount evenly over a range. What falls outside the grid is left out.
func (g Grid) Add(r Range, amount float64) {
	for i := max(0, (r.From-g.Start)/g.Step); i < Millis(len(g.Cells)) && g.cell(i).From < r.To; i++ {
		g.Cells[i] += amount * float64(r.Overlap(g.cell(i))) / float64(r.Length())
	}
}

// Round makes the cells whole numbers, which are shorter as text, and keeps their sum.
func (g Grid) Round() Grid {
	owed := 0.0
	for i, amount := range g.Cells {
		g.Cells[i] = float64(int64(amount + owed + 0.5))
		owed += amount - g.Cells[i]
	}
	return g
}
