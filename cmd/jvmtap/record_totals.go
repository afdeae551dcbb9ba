package main

import (
	"fmt"
	"slices"

	"github.com/jvmtap/jvmtap/cmd/jvmtap/internal/recording"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal/native"
)

// totals is the part of an output that adds the intervals up in memory.
type totals struct {
	destination
	recording.Recording
}

func (t *totals) Progress() string { return fmt.Sprintf("%d stacks", t.Stacks()) }

// finish returns the totals, and says what they lack.
func (t *totals) finish() model.Report {
	report := t.Report()
	for _, name := range t.profiles {
		if !slices.ContainsFunc(report.Profiles, func(p model.Profile) bool { return string(p.Type) == name && len(p.Samples) > 0 }) {
			say("the %s profile has no samples", name)
		}
	}
	if slices.ContainsFunc(report.Profiles, native.IsPartial) {
		say("the native profile's totals are partial, since the budget detached its probes; --budget 0 counts everything, and slows the JVM")
	}
	if t.LostLinks() {
		say("the recording had no room for the trace ids of its later samples; record for a shorter time, or run the collector")
	}
	return report
}
