package deadlock

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jvmtap/jvmtap/internal/format/jstack"
	"github.com/jvmtap/jvmtap/internal/jvm/threaddump"
	"github.com/jvmtap/jvmtap/internal/model"
)

// minDumpInterval is the least time between two dumps of one JVM, since each loads BPF programs.
const minDumpInterval = time.Minute

// journal remembers which hangs have been logged, so that each is logged once.
type journal struct {
	logged   map[threaddump.HangKey]bool
	nextDump time.Time
}

// note takes the current hangs. It calls log if one of them is new, and minDumpInterval has passed since the last
// attempt.
func (j *journal) note(hangs map[threaddump.HangKey]bool, now time.Time, log func() (tried, logged bool)) {
	maps.DeleteFunc(j.logged, func(hang threaddump.HangKey, _ bool) bool { return !hangs[hang] })
	if len(j.logged) == len(hangs) || now.Before(j.nextDump) {
		return
	}
	tried, logged := log()
	if tried {
		j.nextDump = now.Add(minDumpInterval)
	}
	if logged {
		j.logged = hangs
	}
}

// Describe returns the log record for a dump, and reports whether the dump has any hang.
func Describe(d *threaddump.Dump) (record model.Log, hung bool) {
	var kinds, summaries []string
	for _, cycle := range d.Deadlocks {
		kinds, summaries = append(kinds, model.HangCycle), append(summaries, "deadlock of "+jstack.Names(cycle))
	}
	if len(d.PinnedCarriers) > 0 {
		kinds, summaries = append(kinds, model.HangPinned), append(summaries, "every carrier is pinned: "+jstack.Names(d.PinnedCarriers))
	}
	if len(d.Stragglers) > 0 {
		kinds, summaries = append(kinds, model.HangSafepoint), append(summaries, "a safepoint is held up by "+jstack.Names(d.Stragglers))
	}
	const shown = 5
	return model.Log{
		Name: model.HangEvent, Time: d.Time, Severity: model.Error,
		Message: "The JVM hangs: " + strings.Join(summaries[:min(len(summaries), shown)], "; "),
		Attributes: []model.Attribute{
			model.Text(model.HangKindKey, strings.Join(slices.Compact(kinds), ",")), model.Text(model.HangSummaryKey, summarize(d)),
			model.Text("code.stacktrace", jstack.HangsForLog(d)),
		},
	}, len(kinds) > 0
}
