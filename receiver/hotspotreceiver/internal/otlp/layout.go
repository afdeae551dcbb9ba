package otlp

import (
	"fmt"
	"slices"

	"github.com/jvmtap/jvmtap/internal/model"
)

// Layout chooses what a cpu sample holds. Its zero value is Timed.
type Layout string

// The layouts.
const (
	// Timed sends the time of each CPU sample.
	Timed Layout = "timed"
	// Summed sends how many CPU samples a stack had in the interval.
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
)

// column is one OTLP profile of a type.
type column struct {
	measure    measure
	name, unit string
	// storedName is the value of nameKey, if the profile needs one.
	storedName string
}

// columns have the sample types that Pyroscope, Grafana and Elasticsearch expect.
var columns = map[model.ProfileType][]column{
	model.CPU:   {{times, "samples", "count", ""}},
	model.Wall:  {{values, "wall", "nanoseconds", ""}, {counts, "wall_samples", "count", ""}},
	model.Lock:  {{values, "delay", "nanoseconds", "lock"}, {counts, "contentions", "count", "lock_contentions"}},
	model.Alloc: {{values, "alloc_space", "bytes", "alloc"}, {counts, "alloc_objects", "count", ""}},
	model.Heap:  {{values, "inuse_space", "bytes", "heap"}, {counts, "inuse_objects", "count", "heap_objects"}},

	model.Holders:      {{values, "holders", "bytes", ""}, {counts, "holders_objects", "count", ""}},
	model.Exceptions:   {{values, "exceptions", "count", ""}},
	model.NativeMemory: {{values, "native", "bytes", ""}, {counts, "native_blocks", "count", ""}},
}

// columnsOf returns the OTLP profiles that one of ours becomes.
func (l Layout) columnsOf(profile model.ProfileType) []column {
	all := columns[profile]
	if l == Summed && all[0].measure == times {
		all = slices.Clone(all)
		all[0].measure = counts
	}
	return all
}

// periods are the period types. Pyroscope names a profile after its period type, so each has one.
var periods = map[model.ProfileType]struct{ name, unit string }{
	model.CPU:   {"cpu", "nanoseconds"},
	model.Wall:  {"wall", "nanoseconds"},
	model.Lock:  {"mutex", "count"},
	model.Alloc: {"space", "bytes"},
	model.Heap:  {"space", "bytes"},

	model.Holders:      {"space", "bytes"},
	model.Exceptions:   {"exceptions", "count"},
	model.NativeMemory: {"space", "bytes"},
}
