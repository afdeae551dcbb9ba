package triage

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
	"github.com/jvmtap/jvmtap/internal/jvm/threaddump"
)

// passingLevel ranks a stall that was seen only at the end of the watch, and may be over by now.
const passingLevel = 0.9

func judgeDeadlock(w *Watch) (*Finding, error) {
	// A deadlock lasts, so the first dump will do for a JVM that has exited.
	latest := cmp.Or(w.dumps.last, w.dumps.first)
	if latest == nil || len(latest.Deadlocks) == 0 {
		return nil, w.dumps.lacksLast()
	}
	threads := slices.Concat(latest.Deadlocks...)
	finding := atLevel(1, fmt.Sprintf("%s, of %s", counted(len(latest.Deadlocks), "deadlock"), counted(len(threads), "thread")), w.command("stack"))
	for _, t := range threads[:min(len(threads), 2*shown)] {
		lock := t.Wait.Lock
		finding.Evidence = append(finding.Evidence, fmt.Sprintf("%s waits for %s, which %s holds", placed(t), lockName(lock), quoted(lock.Owner.Name)))
	}
	return finding, nil
}

// judgeStall finds the hangs of the whole JVM, or of all its virtual threads.
func judgeStall(w *Watch) (*Finding, error) {
	if err := w.dumps.lacksEither(); err != nil {
		return nil, err
	}
	first, last := w.dumps.first, w.dumps.last
	// If a pause has ended in between, the two dumps saw different pauses.
	samePause := w.pauses.count == 0 && w.probes.counting[pauseSignal] && w.probes.detached(pauseSignal, w.end) == 0
	switch {
	case len(last.Stragglers) > 0:
		return w.stall("a safepoint is not reached, so all other Java threads wait", last.Stragglers, samePause && sameThreads(first.Stragglers, last.Stragglers)), nil
	case len(last.PinnedCarriers) > 0:
		title := fmt.Sprintf("every carrier is pinned, with %s ready to run", counted(last.Queued, "virtual thread"))
		return w.stall(title, last.PinnedCarriers, sameThreads(first.PinnedCarriers, last.PinnedCarriers)), nil
	case samePause && first.Safepoint == vmstructs.SafepointReached && last.Safepoint == vmstructs.SafepointReached:
		return atLevel(1, "one pause has lasted for the whole watch", w.command("stack", "--native")), nil
	case last.Safepoint == vmstructs.SafepointUnknown:
		return nil, errStripped("a safepoint that never ends")
	default:
		return nil, nil
	}
}

func errStripped(what string) error {
	return fmt.Errorf("%s cannot be read; if libjvm is stripped, install its debug package or give --debug-dir", what)
}

func sameThreads(before, after []*threaddump.Thread) bool {
	return slices.EqualFunc(before, after, func(a, b *threaddump.Thread) bool { return keyOf(a) == keyOf(b) })
}

func (w *Watch) stall(title string, culprits []*threaddump.Thread, lasted bool) *Finding {
	finding := atLevel(passingLevel, "at the end, "+title, w.command("stack"))
	if lasted {
		finding = atLevel(1, title, finding.Next)
	}
	for _, t := range culprits[:min(len(culprits), shown)] {
		finding.Evidence = append(finding.Evidence, "held up by "+placed(t))
	}
	return finding
}
