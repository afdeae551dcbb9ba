package triage

import (
	"fmt"
	"slices"

	"github.com/jvmtap/jvmtap/internal/jvm/threaddump"
)

const (
	// A thread that waits for a monitor wakes now and then, and so may use stillShare of a core. That is also enough to
	// take a slow lock by turns, which only seeing each wait end tells apart. frozenShare is not.
	stillShare, frozenShare = 0.001, 0.0001
	// unwantedLevel ranks a held lock that no thread is waiting for yet.
	unwantedLevel  = 0.01
	sameAtBothEnds = "the threads were read at the start and at the end, and the lock may have been free in between"
)

// judgeHeldLock finds a lock that its owner held for the whole watch.
func judgeHeldLock(w *Watch) (*Finding, error) {
	if err := w.dumps.lacksEither(); err != nil {
		return nil, err
	}
	earlier := map[threadKey]*threaddump.Thread{}
	for _, t := range w.dumps.first.Threads {
		if t.Java {
			earlier[keyOf(t)] = t
		}
	}
	if finding := w.wantedLock(earlier); finding != nil {
		return finding, nil
	}
	return w.unwantedLock(earlier), nil
}

func (w *Watch) wantedLock(earlier map[threadKey]*threaddump.Thread) *Finding {
	last := w.dumps.last
	deadlocked, between := slices.Concat(last.Deadlocks...), last.Time.Sub(w.dumps.first.Time)
	ran := func(t *threaddump.Thread) float64 {
		return (t.CPU - earlier[keyOf(t)].CPU).Seconds() / between.Seconds()
	}
	waiters := map[*threaddump.Lock][]*threaddump.Thread{}
	var worst *threaddump.Lock
	for _, t := range last.Threads {
		before := earlier[keyOf(t)]
		if before == nil || !stillWaits(before, t) || ran(t) >= stillShare || w.locks.gotThrough(t.ID) || slices.Contains(deadlocked, t) || accepts(t) {
			continue
		}
		lock := t.Wait.Lock
		waiters[lock] = append(waiters[lock], t)
		if len(waiters[lock]) > len(waiters[worst]) {
			worst = lock
		}
	}
	if worst == nil {
		return nil
	}
	stuck := waiters[worst]
	finding := atLevel(1, fmt.Sprintf("%s waited for %s during the whole watch", counted(len(stuck), "thread"), lockName(worst)), w.command("stack"))
	if !w.timesLocks() && !slices.ContainsFunc(stuck, func(t *threaddump.Thread) bool { return ran(t) < frozenShare }) {
		finding = atLevel(passingLevel, fmt.Sprintf("%s waited for %s at the start and at the end", counted(len(stuck), "thread"), lockName(worst)), finding.Next)
	}
	finding.Evidence, finding.Estimates = []string{"held by " + placed(worst.Owner)}, []string{sameAtBothEnds}
	for _, t := range stuck[:min(len(stuck), shown)] {
		finding.Evidence = append(finding.Evidence, "wanted by "+placed(t))
	}
	return finding
}

// stillWaits reports whether a thread is in the same wait in both dumps. It does not compare the lock objects, which a
// GC may have moved.
func stillWaits(before, after *threaddump.Thread) bool {
	then, now := blocker(before), blocker(after)
	return then != nil && now != nil && then.Class == now.Class && keyOf(then.Owner) == keyOf(now.Owner)
}

// accepts reports whether a thread awaits a connection. The other acceptors of an idle server queue for the socket's lock.
func accepts(t *threaddump.Thread) bool {
	return slices.ContainsFunc(framesOf(t.Stack), func(f frame) bool {
		return f.Function.Name == "sun.nio.ch.ServerSocketChannelImpl.accept" || f.Function.Name == "java.net.ServerSocket.accept"
	})
}

func (w *Watch) unwantedLock(earlier map[threadKey]*threaddump.Thread) *Finding {
	threads := w.dumps.last.Threads
	owners := map[*threaddump.Thread]bool{}
	for _, t := range threads {
		if lock := blocker(t); lock != nil {
			owners[lock.Owner] = true
		}
	}
	var evidence []string
	for _, t := range threads {
		before := earlier[keyOf(t)]
		if before == nil || owners[t] || len(evidence) == shown {
			continue
		}
		for _, held := range heldWhileWaiting(t) {
			if slices.Contains(heldWhileWaiting(before), held) {
				evidence = append(evidence, fmt.Sprintf("%s waits%s, with %s", quoted(t.Name), at(t.Stack), held))
				break
			}
		}
	}
	if evidence == nil {
		return nil
	}
	finding := atLevel(unwantedLevel, "a thread holds a monitor while it waits; no other thread is blocked on it now", w.command("stack"))
	finding.Evidence, finding.Estimates = evidence, []string{sameAtBothEnds}
	return finding
}

// heldWhileWaiting describes the monitors that application code holds in a waiting thread. It leaves out those that the
// JDK's idle threads hold by design, and the one that Object.wait releases.
func heldWhileWaiting(t *threaddump.Thread) (monitors []string) {
	if state := t.Status.State(); state != "WAITING" && state != "TIMED_WAITING" {
		return nil
	}
	for _, held := range t.Held {
		lines := t.Stack[held.Location].Lines
		released := t.Wait != nil && t.Wait.Kind == threaddump.Waiting && t.Wait.Lock.Class == held.Class
		if held.Line < len(lines) && !released && !held.Eliminated && isOwn(lines[held.Line].Function.Name) {
			monitors = append(monitors, fmt.Sprintf("a %s locked in %s", held.Class, frame{Line: lines[held.Line]}))
		}
	}
	return monitors
}
