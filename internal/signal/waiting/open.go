package waiting

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/jvmtap/jvmtap/hotspot/javathread"
	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

// resendings limits how often the kernel is asked to walk every sleeping thread again.
type resendings struct {
	last time.Time
	// sought holds the still contended locks for which that was already done, in search of their owner.
	sought map[unwinder.LockID]bool
}

// BeforeReport counts the waits in progress, so that a wait that never ends is reported while it lasts.
func (s *source) BeforeReport(drain func()) {
	const maxPasses, resendPause = 32, 30 * time.Second
	if s.unmounted != nil {
		s.drained = *s.unmounted.looked.Load()
	}
	s.jvm.Unblocked = false
	if s.sampler == nil {
		return
	}
	resend, whole, wasCut := false, true, false
	more := true
	for pass := 0; more && pass < maxPasses; pass++ {
		passed, err := s.sampler.Pass(drain)
		if err != nil && !errors.Is(s.jvm.Explain(err), discovery.ErrNoProcess) {
			s.readFailures.Note(err)
		}
		if pass == 0 {
			s.passed = time.Now()
		}
		drain()
		resend = !s.addTimes(passed.Times) || resend
		// If that happens twice, the threads fill their last batch exactly.
		wasCut = passed.MayBeCut && !wasCut
		if !wasCut && max(len(s.open), len(s.idle)) > len(passed.Times) {
			s.forgetEnded(passed.Times)
		}
		more, whole = passed.NoRoom || wasCut, whole && err == nil
		if !more && time.Since(s.resent.last) > resendPause && (s.lacksAnOwner() || resend) {
			s.resent.last, more = time.Now(), s.sampler.Resend() == nil
		}
	}
	s.jvm.Unblocked = whole && !more && len(s.lost) == 0 && !slices.ContainsFunc(s.waits, (*wait).mayBeBlocked) && !s.mayHaveVirtualThreads()
}

func (s *source) mayHaveVirtualThreads() bool {
	layout := s.jvm.Layout
	return layout.Thread.VirtualObject != 0 && (layout.Continuation.ReturnSlot == 0 || layout.Continuation.HasRun(s.jvm.VM.VM))
}

// mayBeBlocked reports whether a wait can be part of a deadlock.
func (w *wait) mayBeBlocked() bool {
	if w.Slept == 0 || w.idleness == knownIdle || w.cause == model.CauseSleep || w.cause == model.CauseSocket || w.cause == model.CauseFile {
		return false
	}
	return w.Open || w.cause == model.CauseLock
}

// addTimes adds what a pass has counted to each thread's known waits. It returns false if a record of those was lost.
func (s *source) addTimes(times []unwinder.ThreadTimes) (complete bool) {
	now := time.Now()
	complete = true
	extend := func(known *wait, by time.Duration, otherwise model.WaitCause) *wait {
		if known == nil {
			s.lose(otherwise, by)
			complete = false
			return nil
		}
		more := *known
		more.End, more.Open, more.Whole, more.Slept, more.SleptWeight = now, true, known.Whole+by, by, by
		more.Queued, more.QueuedWeight, more.Throttled = 0, 0, 0
		s.keep(&more)
		return &more
	}
	for _, thread := range times {
		if thread.Lost > 0 {
			s.lose(model.CauseOther, thread.Lost)
		}
		if thread.Idle > 0 {
			extend(s.idle[thread.TID], thread.Idle, model.CauseIdle)
		}
		if thread.Open > 0 {
			s.open[thread.TID] = extend(s.open[thread.TID], thread.Open, model.CauseOther)
		}
	}
	return complete
}

// forgetEnded forgets the waits of the threads that a pass has not seen.
func (s *source) forgetEnded(times []unwinder.ThreadTimes) {
	alive := make(map[javathread.TID]bool, len(times))
	for _, thread := range times {
		alive[thread.TID] = true
	}
	for _, byThread := range [...]map[javathread.TID]*wait{s.open, s.idle} {
		maps.DeleteFunc(byThread, func(tid javathread.TID, _ *wait) bool { return !alive[tid] })
	}
}

// lacksAnOwner reports whether threads are stuck on a newly contended lock whose owner has not been sampled. The owner
// may have been asleep since before the lock was contended, when its stack was last walked.
func (s *source) lacksAnOwner() bool {
	if !s.options.LockOwner {
		return false
	}
	stuck := map[unwinder.LockID]bool{}
	for _, w := range s.waits {
		if w.Open && w.Lock != 0 {
			stuck[w.Lock] = true
		}
	}
	for _, w := range s.waits {
		delete(stuck, w.Held[0])
		delete(stuck, w.Held[1])
	}
	sought := s.resent.sought
	s.resent.sought = stuck
	for lock := range stuck {
		if !sought[lock] {
			return true
		}
	}
	return false
}
