package waiting

import (
	"cmp"
	"errors"
	"sync"
	"time"

	"github.com/jvmtap/jvmtap/hotspot/vthread"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/marker"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal"
	"github.com/jvmtap/jvmtap/unwinder"
)

const (
	threadsPerSample = 32
	// maxWaitingFrames bounds the stacks that have yet to be named, at 8 MiB.
	maxWaitingFrames = 1 << 19
)

// unmounted samples the lock waits of virtual threads that have left their carrier. The kernel's scheduler never sees
// those waits, and a probe at each unmount would cost too much, so it periodically reads a few of the threads.
type unmounted struct {
	jvm     *observed.JVM
	sampler *signal.Sampler

	// Only sample uses these.
	threads   *vthread.Reader
	untracked signal.ReadFailures

	mu      sync.Mutex
	unnamed []unmountedWait
	frames  int
}

type unmountedWait struct {
	thread model.Thread
	class  string
	// frames is empty if the wait ended before they were read.
	frames []unwinder.Frame
	time   time.Duration
	end    time.Time
}

func startUnmounted(jvm *observed.JVM) *unmounted {
	u := &unmounted{jvm: jvm, threads: jvm.VM.NewVirtualThreads()}
	u.untracked = signal.ReadFailures{Logger: jvm.Logger, What: "a part of the lock profile"}
	u.sampler = signal.SampleVirtualThreads(jvm, "the lock profile", u.sample)
	return u
}

func (u *unmounted) sample(period time.Duration) error {
	sample, err := u.threads.Sample(threadsPerSample)
	if errors.Is(sample.Gap, vthread.ErrUntracked) {
		u.untracked.Note(sample.Gap)
	} else if err := cmp.Or(err, sample.Gap); err != nil {
		return err
	}
	var waiters []vthread.Thread
	var walks []unwinder.UnmountedThread
	var waits []unmountedWait
	for _, thread := range sample.Threads {
		if class, witness := u.threads.WantedLock(thread); class != "" {
			waiters, walks = append(waiters, thread), append(walks, unwinder.UnmountedThread{Object: thread.Object, ID: thread.ID, Witness: witness})
			waits = append(waits, unmountedWait{class: class, end: time.Now(), time: period * time.Duration(sample.OneIn)})
		}
	}
	if err := u.jvm.Target.WalkUnmounted(walks, func(i int, frames []unwinder.Frame) { waits[i].frames = frames }); err != nil {
		return err
	}
	for i, thread := range waiters {
		waits[i].thread = model.Thread{VirtualID: thread.ID, Name: u.jvm.VM.JavaThreads.VirtualName(thread.Object, thread.ID)}
		// A witness does not tell one monitor from another.
		if thread.Monitor != 0 {
			if later := waiters[i : i+1]; len(u.threads.Update(later)) > 0 || later[0].Monitor != thread.Monitor {
				waits[i].frames = nil
			}
		}
		u.keep(waits[i])
	}
	return nil
}

func (u *unmounted) keep(wait unmountedWait) {
	const overhead = 16
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.frames >= maxWaitingFrames {
		u.jvm.Drop("stacks_full", 1)
		return
	}
	u.unnamed, u.frames = append(u.unnamed, wait), u.frames+overhead+len(wait.frames)
}

// name resolves the stacks of the sampled waits, and returns them.
func (u *unmounted) name(keep func(*wait)) {
	u.mu.Lock()
	waits := u.unnamed
	u.unnamed = nil
	u.mu.Unlock()
	for _, sampled := range waits {
		stack := append(model.Stack{model.Synthetic(model.Class, sampled.class)}, u.jvm.Names.Stack(sampled.frames)...)
		if len(sampled.frames) == 0 {
			stack = append(stack, model.Mark(marker.FrozenFrames))
		}
		at := newPlace(unwinder.OnLock, false, stack)
		at.all = nil
		keep(&wait{
			Wait:  unwinder.Wait{End: sampled.end, Kind: unwinder.OnLock, SleptWeight: sampled.time, Open: true},
			place: at, thread: sampled.thread, labels: model.WaitLabels{Cause: model.CauseLock},
		})
	}
}

// reported is like name, but for the end of an interval.
func (u *unmounted) reported(keep func(*wait)) {
	u.sampler.Reported()
	u.name(keep)
	u.mu.Lock()
	defer u.mu.Unlock()
	u.frames = 0
}

func (u *unmounted) stop(keep func(*wait)) {
	u.sampler.Stop()
	u.name(keep)
}
