package otlp

import (
	"fmt"

	"github.com/jvmtap/jvmtap/internal/model"
)

// Layout chooses what a cpu or off_cpu sample holds. Its zero value is Timed.
type Layout string

// The layouts.
const (
	// Timed sends the time of each CPU sample, and the end and value of each wait.
	Timed Layout = "timed"
	// Summed sends only each stack's total for the interval.
	Summed Layout = "summed"
)

// Validate refuses an unknown layout.
func (l Layout) Validate() error {
	if l != "" && l != Summed && l != Timed {
		return fmt.Errorf("there is no layout %.40q: choose %s or %s", string(l), Summed, Timed)
	}
	return nil
}

// nameKey holds the name under which the pprof exporter files a profile, where that is not its sample type.
const nameKey = "jvmtap.profile.name"

// measure is what a profile's samples hold.
type measure uint8

const (
	values measure = iota
	counts
	times
	// waits is a value and a time for each wait.
	waits
)

// column is one OTLP profile of a type.
type column struct {
	measure    measure
	name, unit string
	// storedName is the value of nameKey, if the profile needs one.
	storedName string
}

// newColumn makes a column that is sent as otlpName, if that is set, and stored as name.
func newColumn(measure measure, name, otlpName string, unit model.Unit) column {
	if otlpName == "" {
		return column{measure, name, string(unit), ""}
	}
	return column{measure, otlpName, string(unit), name}
}

// columnsOf returns the OTLP profiles that one of ours becomes.
func (l Layout) columnsOf(profile model.ProfileType) []column {
	info := profile.Info()
	value, count := newColumn(values, string(profile), info.OTLPName, info.Unit), newColumn(counts, info.CountName, info.OTLPCountName, model.Count)
	switch {
	case info.Timed && l == Summed:
		return []column{count}
	case info.Timed:
		count.measure = times
		return []column{count}
	case info.Waits && l != Summed:
		value.measure = waits
	case info.CountName == "":
		return []column{value}
	}
	return []column{value, count}
}
