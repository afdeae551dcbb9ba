package main

import (
	"errors"
	"time"

	"github.com/jvmtap/jvmtap/internal/store/index"
)

// timeFlag is a moment, in UTC unless it has an offset. It is zero if it was not given.
type timeFlag struct{ time.Time }

func (f *timeFlag) Set(text string) error {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if at, err := time.Parse(layout, text); err == nil {
			f.Time = at
			return nil
		}
	}
	return errors.New("write it like 2026-01-31T14:05:00")
}

func (f *timeFlag) String() string {
	if f.IsZero() {
		return ""
	}
	return f.Format(time.RFC3339)
}

func (*timeFlag) Type() string { return "time" }

func (f *timeFlag) or(otherwise index.Millis) index.Millis {
	if f.IsZero() {
		return otherwise
	}
	return index.At(f.Time)
}
