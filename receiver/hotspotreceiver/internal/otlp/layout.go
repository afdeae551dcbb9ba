package otlp

import (
	"fmt"

	"github.com/jvmtap/jvmtap/internal/model"
)

// Layout chooses the names and shapes of profiles on the wire. Its zero value is Summed.
type Layout string

// The layouts.
const (
	// Summed gives each sample one total for the interval.
	Summed Layout = "summed"
	// Timed gives cpu samples their times, and suits Pyroscope and Elasticsearch.
	Timed Layout = "timed"
)

// Validate refuses an unknown layout.
func (l Layout) Validate() error {
	if l != "" && l != Summed && l != Timed {
		return fmt.Errorf("there is no layout %.40q: choose %s or %s", string(l), Summed, Timed)
	}
	return nil
}

// nameKey holds a renamed profile's name in the summed layout, which the pprof exporter gives it back.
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
	// summedName is set where the summed layout has the same values under another name.
	summedName string
}

// layoutRules are all that tells two layouts apart.
type layoutRules struct {
	columns map[model.ProfileType][]column
	// fullBytes ends a batch. The rest of maxBytes is room for the sample that crosses it.
	fullBytes, maxBytes int
	// burstBytes, if set, also limits a batch as Pyroscope measures it.
	burstBytes int
	// typedMarkers gives markers a frame type, without which Elasticsearch refuses their whole profile.
	typedMarkers bool
}

var summedRules = layoutRules{
	columns: map[model.ProfileType][]column{
		model.CPU:   {{values, "cpu", "nanoseconds", ""}},
		model.Wall:  {{values, "wall", "nanoseconds", ""}, {counts, "wall_samples", "count", ""}},
		model.Lock:  {{values, "lock", "nanoseconds", ""}, {counts, "lock_contentions", "count", ""}},
		model.Alloc: {{values, "alloc", "bytes", ""}, {counts, "alloc_objects", "count", ""}},
		model.Heap:  {{values, "heap", "bytes", ""}, {counts, "heap_objects", "count", ""}},

		model.Holders:      {{values, "holders", "bytes", ""}, {counts, "holders_objects", "count", ""}},
		model.Exceptions:   {{values, "exceptions", "count", ""}},
		model.NativeMemory: {{values, "native", "bytes", ""}, {counts, "native_blocks", "count", ""}},
	},
	fullBytes: 3 << 20, maxBytes: maxBatchBytes,
}

// timedMaxBytes is Pyroscope's default burst of 2 MiB, less room for what processors add.
const timedMaxBytes = 1_900_000

var timedRules = layoutRules{
	columns: map[model.ProfileType][]column{
		model.CPU:   {{times, "samples", "count", ""}},
		model.Wall:  summedRules.columns[model.Wall],
		model.Lock:  {{values, "delay", "nanoseconds", "lock"}, {counts, "contentions", "count", "lock_contentions"}},
		model.Alloc: {{values, "alloc_space", "bytes", "alloc"}, {counts, "alloc_objects", "count", ""}},
		model.Heap:  {{values, "inuse_space", "bytes", "heap"}, {counts, "inuse_objects", "count", "heap_objects"}},

		model.Holders:      summedRules.columns[model.Holders],
		model.Exceptions:   summedRules.columns[model.Exceptions],
		model.NativeMemory: summedRules.columns[model.NativeMemory],
	},
	fullBytes: 1 << 20, maxBytes: timedMaxBytes, burstBytes: timedMaxBytes, typedMarkers: true,
}

func (l Layout) rules() *layoutRules {
	if l == Timed {
		return &timedRules
	}
	return &summedRules
}

// periods are the same in both layouts. Pyroscope names a profile after its period type, so each has one.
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
