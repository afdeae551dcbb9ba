package model

import "time"

// Metrics is a JVM's state at the end of an interval. A nil part could not be had, which is not zero.
type Metrics struct {
	Time time.Time
	// Events is what the probes have counted.
	Events *EventTotals
	// Heap holds the largest classes of the newest heap profile.
	Heap []ClassUsage
}

// EventTotals are cumulative from Since, when the probes were attached.
type EventTotals struct {
	Since time.Time
	GC    []GCDurations
	// Counts has one entry for each attached event, those below its threshold included.
	Counts []EventCount
	// Deoptimizations counts by reason.
	Deoptimizations map[string]int64
	// SafepointSync is the time spent bringing threads to safepoints. It is nil without that hook.
	SafepointSync *time.Duration
}

// GCBounds are the bucket bounds of jvm.gc.duration, in seconds.
var GCBounds = [...]float64{0.01, 0.1, 1, 10}

// GCDurations is one series of the jvm.gc.duration histogram.
type GCDurations struct {
	Name, Action, Cause string
	Buckets             [len(GCBounds) + 1]int64
	Sum, Min, Max       time.Duration
}

// EventCount totals one event. Duration is 0 for an event that has none.
type EventCount struct {
	Event    EventName
	Count    int64
	Duration time.Duration
}

// ClassUsage is one class's share of the heap.
type ClassUsage struct {
	Class          string
	Objects, Bytes int64
}
