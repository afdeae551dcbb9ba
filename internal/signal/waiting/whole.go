package waiting

import (
	"slices"
	"time"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

// kindsOfCause has the kinds of wait that can turn out to have each cause.
var kindsOfCause = map[model.WaitCause][]unwinder.WaitKind{
	model.CauseLock:            {unwinder.InMonitorEnter, unwinder.OnLock},
	model.CauseWait:            {unwinder.InPark, unwinder.InObjectWait, unwinder.OnNativeLock},
	model.CauseSocket:          {unwinder.OnSocket, unwinder.InSelect},
	model.CauseFile:            {unwinder.OnFile},
	model.CauseRunQueue:        {unwinder.NoSleep},
	model.CauseThrottled:       {unwinder.NoSleep},
	model.CauseStopped:         {unwinder.Stopped},
	model.CausePause:           {unwinder.OnNativeLock},
	model.CauseAllocationStall: {unwinder.OnNativeLock},
	model.CauseSleep:           {unwinder.InSleep, unwinder.InPark, unwinder.OnNativeLock},
	model.CauseOther:           {unwinder.OnOther, unwinder.OnNativeLock},
}

var mechanisms = map[unwinder.WaitKind]model.WaitMechanism{
	unwinder.InMonitorEnter: model.ByMonitorEnter, unwinder.InObjectWait: model.ByObjectWait,
	unwinder.OnLock: model.ByPark, unwinder.InPark: model.ByPark, unwinder.InSleep: model.BySleep,
}

// withWholeWaits lowers the kernel's thresholds, so that it sends every wait that must be reported individually.
func withWholeWaits(lowest map[unwinder.WaitKind]time.Duration, wanted map[model.WaitCause]time.Duration) map[unwinder.WaitKind]time.Duration {
	for cause, threshold := range wanted {
		for _, kind := range kindsOfCause[cause] {
			if known, seen := lowest[kind]; !seen || threshold < known {
				lowest[kind] = threshold
			}
		}
	}
	return lowest
}

// wholeWaits returns an interval's waits that reach the threshold of their cause. One that goes on is left for the
// interval in which it ends, unless nothing may be held back.
func wholeWaits(waits []*wait, thresholds map[model.WaitCause]time.Duration, held holdings, flush bool) (whole []model.WholeWait) {
	if len(thresholds) == 0 {
		return nil
	}
	// Only a thread's latest record can be of a wait that is still under way.
	latest := map[model.ThreadID]*wait{}
	for _, w := range waits {
		if known := latest[w.thread.ID]; flush && (known == nil || w.End.After(known.End)) {
			latest[w.thread.ID] = w
		}
	}
	for _, w := range waits {
		for p := range w.parts {
			unfinished := p.asleep && w.goesOn()
			if p.asleep {
				p.length = w.Whole
			}
			threshold, wanted := thresholds[p.labels.Cause]
			if wanted && (!p.asleep || !w.Waking) && !w.Unmounted && p.length > 0 && p.length >= threshold && (!unfinished || latest[w.thread.ID] == w) {
				whole = append(whole, w.whole(p, held))
			}
		}
	}
	slices.SortStableFunc(whole, func(a, b model.WholeWait) int { return a.End.Compare(b.End) })
	return whole
}

func (w *wait) whole(p part, held holdings) model.WholeWait {
	whole := model.WholeWait{WaitLabels: p.labels, Start: p.end.Add(-p.length), End: p.end, Thread: w.thread, Stack: w.java, Link: w.link, Endpoint: w.endpoint}
	if !p.asleep {
		return whole
	}
	whole.Mechanism, whole.Unfinished, whole.TimedOut = mechanisms[w.kind], w.goesOn(), w.TimedOut
	if w.class != nil && w.class.Kind == model.Class {
		whole.Class = w.class.Lines[0].Function.Name
	}
	if owner, guessed := held.ownerDuring(w.Lock, whole.Start, whole.End); owner != nil {
		whole.Owner = &model.WaitOwner{Thread: owner.thread, Stack: owner.java, Estimated: guessed}
	}
	return whole
}
