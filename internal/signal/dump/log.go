package dump

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jvmtap/jvmtap/internal/model"
)

const (
	// dumpRest is the least time between two dumps of one JVM, each of which loads BPF programs.
	dumpRest    = time.Minute
	maxLogBytes = 64 << 10
)

// journal has each hang logged once.
type journal struct {
	logged   map[hangKey]bool
	nextDump time.Time
}

// note takes the hangs that there are now, and calls log if one is new.
func (j *journal) note(hangs map[hangKey]bool, now time.Time, log func() (tried, logged bool)) {
	maps.DeleteFunc(j.logged, func(hang hangKey, _ bool) bool { return !hangs[hang] })
	if len(j.logged) == len(hangs) || now.Before(j.nextDump) {
		return
	}
	tried, logged := log()
	if tried {
		j.nextDump = now.Add(dumpRest)
	}
	if logged {
		j.logged = hangs
	}
}

// log describes the dump's hangs, if it has any.
func (d *Dump) log() (record model.Log, hung bool) {
	var kinds, summaries []string
	for _, cycle := range d.Deadlocks {
		kinds, summaries = append(kinds, "cycle"), append(summaries, "deadlock of "+names(cycle))
	}
	if len(d.PinnedCarriers) > 0 {
		kinds, summaries = append(kinds, "pinned"), append(summaries, "every carrier is pinned: "+names(d.PinnedCarriers))
	}
	if len(d.Stragglers) > 0 {
		kinds, summaries = append(kinds, "safepoint"), append(summaries, "a safepoint is held up by "+names(d.Stragglers))
	}
	const shown = 5
	var text strings.Builder
	_ = d.writeHangs(&text) // A Builder does not fail.
	stacks := text.String()
	if len(stacks) > maxLogBytes {
		stacks = stacks[:strings.LastIndexByte(stacks[:maxLogBytes], '\n')+1] + "[truncated]\n"
	}
	return model.Log{
		Name: "jvm.deadlock", Time: d.Time, Severity: model.Error,
		Message: "The JVM hangs: " + strings.Join(summaries[:min(len(summaries), shown)], "; "),
		Attributes: []model.Attribute{
			model.Text("jvm.deadlock.kind", strings.Join(slices.Compact(kinds), ",")), model.Text("code.stacktrace", strings.Clone(strings.TrimSpace(stacks))),
		},
	}, len(kinds) > 0
}
