package waiting

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/hotspot/vthread"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal"
	"github.com/jvmtap/jvmtap/unwinder"
)

const (
	// threadsPerSample is about how many virtual threads a sample chooses at random.
	threadsPerSample = 32
	// longestGap is the most time for which a sample's stack can speak. Gaps are that long only if jvmtap gets no CPU, or
	// the JVM is in constant GC.
	longestGap = 5 * time.Second
)

// unmounted samples the waits of virtual threads that have left their carrier. The kernel's scheduler never sees those
// waits, and a probe at each unmount would cost too much, so it periodically reads a few of the threads. The kernel
// completes each sample, which then reaches AddWait like any other.
type unmounted struct {
	sampler *signal.Sampler
	kernel  *unwinder.UnmountedSampler
	idle    *idleStacks
	// looked is the moment of the last look at the followed threads. Its records have all been sent.
	looked atomic.Pointer[time.Time]
	// failures is how many samples in a row have failed.
	failures atomic.Int32

	// Only the sampler's goroutine uses these.
	objects  *oops.Objects
	threads  *vthread.Reader
	followed followed
	// owed is the part of the last period that a GC kept from being sent. The next sample stands for it too.
	owed      time.Duration
	spans     bool
	untracked signal.ReadFailures
}

func wantsUnmounted(options *signal.Options) bool {
	return options.OffCPU || options.Lock || options.LockOwner || options.WallFrequency > 0 || options.WaitTime || options.RequestSpans
}

// startUnmounted returns nil if the JVM's virtual threads cannot be sampled, or it is too old to have any.
func startUnmounted(options *signal.Options, jvm *observed.JVM) *unmounted {
	if !wantsUnmounted(options) || jvm.Layout.Continuation.ReturnSlot == 0 {
		return nil
	}
	kernel, err := jvm.Target.NewUnmountedSampler()
	if err != nil {
		signal.Unavailable(jvm, model.OffCPU, err)
		return nil
	}
	u := &unmounted{
		kernel: kernel, idle: newIdleStacks(), objects: jvm.VM.Objects, threads: jvm.VM.NewVirtualThreads(),
		spans:     options.Spans && options.RequestSpans,
		untracked: signal.ReadFailures{Logger: jvm.Logger, What: "the waits of some virtual threads"},
	}
	u.looked.Store(new(time.Now()))
	u.sampler = signal.SampleVirtualThreads(jvm, "the waits of virtual threads", u.sample, u)
	return u
}

func (u *unmounted) sample(period time.Duration) error {
	seen, err := u.look(threadsPerSample, u.followed, period)
	if err != nil {
		u.failures.Add(1)
		return err
	}
	u.failures.Store(0)
	u.followed = chooseFollowed(seen)
	return nil
}

// isBlind reports whether samples have been failing for about a second or more, so that a report lacks their waits.
func (u *unmounted) isBlind() bool {
	const tolerated = 4
	return u.failures.Load() > tolerated
}

// lacksVirtualWaits reports whether the JVM has virtual threads whose waits the current interval lacks.
func (s *source) lacksVirtualWaits() bool {
	if s.unmounted != nil {
		return s.unmounted.isBlind()
	}
	if s.unsampled != nil && s.sampler != nil && s.unsampled.InUse() {
		s.unsampled, s.hasUnsampled = nil, true
		s.jvm.Logger.Warn("The waits of this JVM's virtual threads are missing; if libjvm is stripped, install the debug package that `jvmtap doctor` names")
	}
	return s.hasUnsampled
}

// Following reports whether a thread in a sampled request is followed.
func (u *unmounted) Following() bool { return len(u.followed.inRequests()) > 0 }

// Follow looks at the threads in sampled requests, to find the ends of their waits. It adds nothing to the profiles.
func (u *unmounted) Follow() error {
	seen, err := u.look(0, u.followed.inRequests(), 0)
	if err == nil {
		u.followed = append(chooseFollowed(seen), u.followed.others()...)
	}
	return err
}

// look samples some known threads and count random ones, for a period. It returns those that may be worth following.
func (u *unmounted) look(count int, known followed, period time.Duration) (followed, error) {
	epoch := u.objects.Epoch()
	drawn, err := u.threads.Draw(count, known.handles())
	if errors.Is(err, vthread.ErrUntracked) {
		u.untracked.Note(err)
	} else if err != nil {
		return nil, err
	}
	now, weight := time.Now(), period
	if period > 0 {
		weight += u.owed
	}
	var seen followed
	var waits []unwinder.UnmountedWait
	for _, thread := range drawn {
		earlier, isKnown := known.find(thread.Handle)
		// A mounted thread's waits, pinned ones included, are its carrier's, which the scheduler's hook counts.
		if thread.Phase == vthread.Mounted {
			if isKnown {
				seen = append(seen, earlier)
			}
			continue
		}
		w := unwinder.UnmountedWait{Drawn: thread, Since: period, Weight: time.Duration(thread.OneIn * float64(weight))}
		if earlier.inRequest {
			w.Since = now.Sub(*u.looked.Load())
		}
		waits = append(waits, w)
	}
	sightings, err := u.kernel.Sample(now, epoch, waits)
	if err != nil && len(sightings) == 0 {
		return nil, err
	}
	unsent := waits[len(sightings):]
	if period > 0 {
		u.owed = time.Duration(float64(weight) * threadsOf(unsent) / max(threadsOf(waits), 1))
	}
	for _, w := range unsent {
		if earlier, isKnown := known.find(w.Handle); isKnown {
			seen = append(seen, earlier)
		}
	}
	u.looked.Store(&now)
	for i, sighting := range sightings {
		earlier, isKnown := known.find(waits[i].Handle)
		thread := followedThread{handle: waits[i].Handle, stack: sighting.Stack, inRequest: u.spans && sighting.Sampled, known: isKnown}
		evenInSpan, idle := u.idle.get(sighting.Stack)
		switch {
		case sighting.Lost && isKnown:
			seen = append(seen, earlier)
		case sighting.Lost, idle && (evenInSpan || !sighting.Busy):
		case thread.inRequest || waits[i].Crowded:
			seen = append(seen, thread)
		}
	}
	return seen, nil
}

// threadsOf returns how many threads some samples represent.
func threadsOf(waits []unwinder.UnmountedWait) (threads float64) {
	for _, w := range waits {
		threads += w.OneIn
	}
	return threads
}

func (u *unmounted) stop() error {
	u.sampler.Stop()
	return u.kernel.Close()
}

// addUnmounted takes a sample of an unmounted virtual thread.
func (s *source) addUnmounted(stack unwinder.StackHash, w *wait) {
	// The JDK starts its pollers in whichever request first needs them, and a tracer may leave them in its span for ever.
	if w.poller {
		*w = wait{Wait: w.Wait, place: w.place, thread: w.thread, state: w.state, labels: model.WaitLabels{Cause: model.CauseIdle}}
	}
	if w.labels.Cause == model.CauseIdle {
		// Each sample has other threads, which would use up the labels that busy ones need.
		w.thread = model.Thread{Name: model.ThreadPool(w.thread.Name)}
		s.unmounted.idle.add(stack, w.poller)
	}
	w.labels.Estimated = true
	if w.sampled && s.options.Spans && s.options.RequestSpans && !s.stretches.add(w) {
		s.jvm.Drop("waits_full", 1)
	}
	if w.Slept > longestGap {
		unseen := time.Duration(float64(w.SleptWeight) * (1 - float64(longestGap)/float64(w.Slept)))
		w.SleptWeight -= unseen
		s.lost[w.labels.Cause] += unseen
		s.totals.ByCause[w.labels.Cause] += unseen
	}
	if w.SleptWeight > 0 {
		s.keep(w)
	}
}
