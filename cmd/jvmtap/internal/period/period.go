// Package period has the flags that choose a range of stored time.
package period

import (
	"errors"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/jvmtap/jvmtap/internal/store/index"
)

const day index.Millis = 24 * 3_600_000

// Moment is a flag's time, in UTC unless it has an offset. It is zero if it was not given.
type Moment struct {
	time.Time
	// ofDay means that it was given without a date.
	ofDay bool
}

// Set implements pflag.Value.
func (m *Moment) Set(text string) error {
	// A report prints its times like this.
	text = strings.Replace(strings.TrimSuffix(text, " UTC"), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly, time.TimeOnly, "15:04"} {
		if at, err := time.Parse(layout, text); err == nil {
			m.Time, m.ofDay = at, at.Year() == 0
			return nil
		}
	}
	return errors.New("write it like 2026-01-31T14:05:00, or 14:05 for the last such time")
}

func (m *Moment) String() string {
	if m.IsZero() {
		return ""
	}
	return m.Format(time.RFC3339)
}

// Type implements pflag.Value.
func (*Moment) Type() string { return "time" }

// Or returns the moment, or another if it was not given. A time of day is the last before now.
func (m *Moment) Or(otherwise index.Millis) index.Millis {
	return m.after(index.At(time.Now())-day, otherwise)
}

// after is Or, but a time of day is the first from a given moment on.
func (m *Moment) after(earliest, otherwise index.Millis) index.Millis {
	switch {
	case m.IsZero():
		return otherwise
	case m.ofDay:
		return (earliest - index.At(m.Time) + day - 1).Floor(day) + index.At(m.Time)
	default:
		return index.At(m.Time)
	}
}

// Flags are --last, --from and --to.
type Flags struct {
	Last     time.Duration
	From, To Moment
}

// Register adds them to a command's.
func (f *Flags) Register(flags *pflag.FlagSet) {
	flags.DurationVar(&f.Last, "last", 0, "take this much time, up to the service's newest data")
	flags.Var(&f.From, "from", "the start of the range, such as 2026-01-31T14:05 or 14:05, in UTC unless it has an offset")
	flags.Var(&f.To, "to", "the end of the range")
}

// Check refuses flags that contradict each other.
func (f *Flags) Check() error {
	switch {
	case f.Last < 0:
		return errors.New("--last is " + f.Last.String() + "; give a time above 0")
	case f.Last != 0 && (!f.From.IsZero() || !f.To.IsZero()):
		return errors.New("give either --last, or --from and --to")
	case !f.From.IsZero() && !f.To.IsZero() && !f.From.ofDay && !f.To.ofDay && f.To.Before(f.From.Time):
		return errors.New("a range is empty, as --to lies before --from")
	default:
		return nil
	}
}

// Range returns the chosen range. An end that is not given is that of the data.
func (f *Flags) Range(data index.Range) index.Range {
	if f.Last > 0 {
		return index.Range{From: max(data.From, data.To-index.Millis(f.Last.Milliseconds())), To: data.To}
	}
	from, earliestEnd := f.From.after(data.To-day, data.From), data.To-day+1
	if !f.From.IsZero() {
		earliestEnd = from
	}
	return index.Range{From: from, To: f.To.after(earliestEnd, data.To)}
}
