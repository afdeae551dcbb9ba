package triage

import (
	"fmt"
	"time"

	"github.com/jvmtap/jvmtap/internal/model"
)

const (
	// Waits for locks are an alarm when waitingAlarm threads wait on average, and waitingPerCore for each that runs.
	waitingAlarm, waitingPerCore = 0.5, 0.25
	waitingNote                  = 0.01
)

type lockWaits struct {
	sites
	sampled bool
	threads map[model.ThreadID]*waiter
}

type waiter struct {
	waited time.Duration
	// gotThrough says that a wait was seen to end, which that of an unmounted virtual thread is not.
	gotThrough bool
}

func timeWaited(w *waiter) int64 { return int64(w.waited) }

func (l *lockWaits) add(profile model.Profile) {
	l.sampled = l.sampled || attribute(profile.Attributes, "jvm.lock.sampled").Number != 0
	for _, sample := range profile.Samples {
		l.sites.add(sample, framesOf(sample.Stack), "")
		thread := entry(&l.threads, sample.Thread.ID, maxKeys, timeWaited)
		thread.waited, thread.gotThrough = thread.waited+time.Duration(sample.Value), thread.gotThrough || sample.Count > 0
	}
}

func (l *lockWaits) gotThrough(id model.ThreadID) bool {
	return l.threads[id] != nil && l.threads[id].gotThrough
}

// timesLocks reports whether every wait was seen to end, and none was thinned out.
func (w *Watch) timesLocks() bool {
	return w.subject.Missing[lockSignal] == nil && !w.locks.sampled
}

func judgeLocks(w *Watch) (*Finding, error) {
	l := &w.locks
	waited := time.Duration(l.total)
	waiting := w.shareOf(waited)
	if waiting < waitingNote {
		return nil, nil
	}
	finding := atLevel(waiting/max(waitingAlarm, waitingPerCore*w.cores()),
		fmt.Sprintf("%.2f threads wait for a lock on average, %s in all", waiting, span(waited)), w.recordCommand(model.CPU, model.Lock, model.LockOwner))
	finding.lost = min(waiting/float64(len(l.threads)), 1)
	l.describe(finding)
	class := l.top()[0].class
	if owner := w.dumps.ownerOf(class); owner != "" {
		finding.Evidence = append(finding.Evidence, "at the end, "+class+" was held by "+owner)
	}
	if l.sampled {
		finding.Estimates = append(finding.Estimates, "some waits were sampled, not timed")
	}
	return finding, nil
}
