// Package period has the flags that choose a range of stored time.
package period

import (
	"errors"
	"time"

	"github.com/spf13/pflag"

	"github.com/jvmtap/jvmtap/internal/store/index"
)

// Moment is a flag's time, in UTC unless it has an offset. It is zero if it was not given.
type Moment struct{ time.Time }

// Set implements pflag.Value.
func (m *Moment) Set(text string) error {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if at, err := time.Parse(layout, text); err == nil {
			m.Time = at
			return nil
		}
	}
	return errors.New("write it like 2026-01-31T14:05:00")
}

func (m *Moment) String() string {
	if m.IsZero() {
		return ""
	}
	return m.Format(time.RFC3339)
}

// Type implements pflag.Value.
func (*Moment) Type() string { return "time" }

// Or returns the moment, or another if it was not given.
func (m *Moment) Or(otherwise index.Millis) index.Millis {
	if m.IsZero() {
		return otherwise
	}
	return index.At(m.Time)
}

// Flags are --last, --from and --to.
type Flags struct {
	Last     time.Duration
	From, To Moment
}

// Register adds them to a command's.
func (f *Flags) Register(flags *pflag.FlagSet) {
	flags.DurationVar(&f.Last, "last", 0, "take this much time, up to the service's newest data")
	flags.Var(&f.From, "from", "the start of the range, such as 2026-01-31T14:05, in UTC unless it has an offset")
	flags.Var(&f.To, "to", "the end of the range")
}

// Check refuses flags that contradict each other.
func (f *Flags) Check() error {
	switch {
	case f.Last < 0:
		return errors.New("--last is " + f.Last.String() + "; give a time above 0")
	case f.Last != 0 && (!f.From.IsZero() || !f.To.IsZero()):
		return errors.New("give either --last, or --from and --to")
	default:
		return nil
	}
}

// Range returns the chosen range. An end that is not given is that of the data.
func (f *Flags) Range(data index.Range) index.Range {
	if f.Last > 0 {
		return index.Range{From: max(data.From, data.To-index.Millis(f.Last.Milliseconds())), To: data.To}
	}
	return index.Range{From: f.From.Or(data.From), To: f.To.Or(data.To)}
}
