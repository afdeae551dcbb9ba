package deadlock

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jvmtap/jvmtap/internal/frames"
	"github.com/jvmtap/jvmtap/internal/jvm/threaddump"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/terminal"
)

// maxSummarized is how many threads of one kind of hang get a line.
const maxSummarized = 6

// summarize returns the value of model.HangSummaryKey.
func summarize(d *threaddump.Dump) string {
	var lines []string
	add := func(kind, title string, threads []*threaddump.Thread, describe func(*threaddump.Thread) string) {
		if len(threads) > 0 {
			lines = append(lines, kind+": "+title)
		}
		for _, t := range threads[:min(len(threads), maxSummarized)] {
			lines = append(lines, kind+": "+terminal.Safe(describe(t)))
		}
	}
	holdsUp := func(t *threaddump.Thread) string { return "held up by " + placed(t) }
	deadlocked := slices.Concat(d.Deadlocks...)
	title := fmt.Sprintf("a deadlock of %d threads", len(deadlocked))
	if len(d.Deadlocks) > 1 {
		title = fmt.Sprintf("%d deadlocks, of %d threads", len(d.Deadlocks), len(deadlocked))
	}
	add(model.HangCycle, title, deadlocked, waitsFor)
	add(model.HangSafepoint, "a safepoint is not reached, so all other Java threads wait", d.Stragglers, holdsUp)
	add(model.HangPinned, fmt.Sprintf("every carrier is pinned, and virtual threads that are ready to run wait: %d", d.Queued), d.PinnedCarriers, holdsUp)
	return strings.Join(lines, "\n")
}

func placed(t *threaddump.Thread) string {
	return fmt.Sprintf(`"%s" at %s`, t.Name, frames.Blamed(t.Stack))
}

func waitsFor(t *threaddump.Thread) string {
	if t.Wait == nil || t.Wait.Lock.Owner == nil {
		return placed(t)
	}
	lock, what := t.Wait.Lock, "a "
	if lock.Initialization {
		what = "the initialisation of "
	}
	return fmt.Sprintf(`%s waits for %s%s, which "%s" holds`, placed(t), what, lock.Class, lock.Owner.Name)
}
