// Package jfr writes one JVM's reports as a Flight Recorder file, with the JDK's own types of event.
package jfr

import (
	"fmt"
	"io"
	"maps"
	"time"

	"github.com/jvmtap/jvmtap/internal/model"
)

// A chunk is written when it takes this much memory or covers this long, which is all that a kill can lose.
const (
	maxChunkSize = 16 << 20
	maxChunkAge  = time.Minute
)

// Totals are what a reader of the file will find.
type Totals struct {
	// Values are in samples for cpu, bytes for alloc and nanoseconds for lock_owner.
	Values map[model.ProfileType]int64
	// Waits is the number of events of waits, and Waited their time by cause.
	Waits  int
	Waited map[model.WaitCause]time.Duration
	Pauses int
}

// Writer holds one chunk in memory, and hands it over in one Write. It is not safe for concurrent use.
type Writer struct {
	out         io.Writer
	err         error
	written     int64
	chunk       chunk
	collections collections

	resource  model.Resource
	period    time.Duration
	values    map[model.ProfileType]int64
	waits     int
	waited    map[model.WaitCause]time.Duration
	threshold time.Duration
	// start and end are the chunk's.
	start, end time.Time
}

// NewWriter writes nothing yet. The file will state the threshold from which its reports have every wait.
func NewWriter(out io.Writer, threshold time.Duration) *Writer {
	w := &Writer{out: out, threshold: threshold, waited: map[model.WaitCause]time.Duration{}, values: map[model.ProfileType]int64{}}
	w.chunk.reset()
	w.collections.chunk = &w.chunk
	return w
}

// Add takes the cpu, alloc and lock_owner profiles, the waits and the pauses of an interval that has just ended.
// After an error it takes no more.
func (w *Writer) Add(report model.Report, now time.Time) error {
	if w.err != nil {
		return w.err
	}
	if w.start.IsZero() {
		w.start = earliest(report, now)
	}
	w.resource, w.end = report.Resource, now
	for _, profile := range report.Profiles {
		switch profile.Type {
		case model.CPU:
			w.period = profile.Period
			w.chunk.addCPU(profile)
		case model.Alloc:
			w.chunk.addAllocations(profile)
		case model.LockOwner:
			w.chunk.addLockOwners(profile)
		default:
			continue
		}
		for _, sample := range profile.Samples {
			if profile.Type == model.CPU {
				w.values[profile.Type] += sample.Count
			} else {
				w.values[profile.Type] += sample.Value
			}
		}
	}
	for i := range report.Waits {
		wait := &report.Waits[i]
		w.chunk.addWait(wait)
		w.waits++
		w.waited[wait.Cause] += wait.Duration()
	}
	pauses := model.Pauses(report.Spans)
	w.chunk.addSafepoints(report.Spans, pauses)
	w.collections.add(report.Spans, pauses)
	if w.chunk.size() >= maxChunkSize || w.end.Sub(w.start) >= maxChunkAge {
		w.flush()
	}
	return w.err
}

// Close writes the rest. Even a recording without events makes a file that can be read.
func (w *Writer) Close(now time.Time) error {
	if w.err != nil {
		return w.err
	}
	w.end = now
	if w.start.IsZero() {
		w.start = now
	}
	w.collections.finish()
	w.flush()
	return w.err
}

// Written is the length of the chunks that were written whole.
func (w *Writer) Written() int64 { return w.written }

// Size is about how large the file would be now.
func (w *Writer) Size() int64 {
	return w.written + int64(len(w.chunk.events)+w.chunk.constants.encodedSize())
}

// Totals includes what is not yet written.
func (w *Writer) Totals() Totals {
	return Totals{Values: maps.Clone(w.values), Waits: w.waits, Waited: maps.Clone(w.waited), Pauses: w.chunk.counts[safepointBegin]}
}

func earliest(report model.Report, at time.Time) time.Time {
	for _, profile := range report.Profiles {
		if profile.Start.Before(at) {
			at = profile.Start
		}
	}
	for _, span := range report.Spans {
		if span.Start.Before(at) {
			at = span.Start
		}
	}
	return at
}

func (w *Writer) flush() {
	// Mission Control skips a chunk that starts when another does.
	if !w.end.After(w.start) {
		w.end = w.start.Add(1)
	}
	w.describe()
	var whole []byte
	whole, w.err = w.chunk.encode(w.start, w.end)
	if w.err == nil {
		_, w.err = w.out.Write(whole)
	}
	if w.err == nil {
		w.written += int64(len(whole))
	}
	w.start = w.end
	w.chunk.reset()
}

// describe adds the JVM and the settings to each chunk, so that it still has them when a file is split.
func (w *Writer) describe() {
	if r := w.resource; r.PID != 0 {
		w.chunk.add(jvmInformation, startingAt(w.start).text(r.RuntimeName).text(r.RuntimeDescription).noText().noText().noText().long(r.StartTime.UnixMilli()).long(int64(r.PID)))
	}
	set := func(event typeID, name, value string) {
		w.chunk.add(activeSetting, startingAt(w.start).duration(0).key(noKey).long(int64(event)).text(name).text(value))
	}
	for event := executionSample; event < activeSetting; event++ {
		if w.chunk.counts[event] > 0 {
			set(event, "enabled", "true")
		}
		if w.chunk.counts[event] > 0 && event >= monitorEnter && event <= otherWait {
			set(event, "threshold", fmt.Sprintf("%d ns", w.threshold.Nanoseconds()))
		}
	}
	if w.period > 0 {
		set(executionSample, "period", fmt.Sprintf("%d ns", w.period.Nanoseconds()))
	}
}
