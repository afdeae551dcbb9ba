package lock

import (
	"cmp"
	"errors"
	"slices"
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
	threadsPerLook = 32
	// maxWaitingFrames bounds the stacks that have yet to be named, at 8 MiB.
	maxWaitingFrames = 1 << 19
)

// unmounted is the waits of virtual threads that have left their carrier. They pass no probe that tells a lock from
// a socket, and a trap at each unmount would be too dear. So it looks at some of them now and then.
type unmounted struct {
	jvm     *observed.JVM
	sampler *signal.Sampler

	// Only look uses these.
	threads   *vthread.Reader
	untracked signal.Lapses

	mu      sync.Mutex
	unnamed []unmountedWait
	frames  int

	start   time.Time
	samples []model.Sample
}

type unmountedWait struct {
	thread model.Thread
	class  string
	// frames is empty if the wait ended before they were read.
	frames []unwinder.Frame
	time   time.Duration
}

func startUnmounted(jvm *observed.JVM) *unmounted {
	u := &unmounted{jvm: jvm, threads: jvm.VM.NewVirtualThreads(), start: time.Now()}
	u.untracked = signal.Lapses{Logger: jvm.Logger, What: "a part of the lock profile"}
	u.sampler = signal.SampleVirtualThreads(jvm, "the lock profile", u.look)
	return u
}

func (u *unmounted) look(period time.Duration) error {
	sample, err := u.threads.Sample(threadsPerLook)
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
			waits = append(waits, unmountedWait{class: class, time: period * time.Duration(sample.OneIn)})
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

// Woken names the stacks early, while their code is still there.
func (u *unmounted) Woken() {
	u.mu.Lock()
	waits := u.unnamed
	u.unnamed = nil
	u.mu.Unlock()
	for _, wait := range waits {
		stack := append(model.Stack{model.Synthetic(model.Class, wait.class)}, u.jvm.Names.Stack(wait.frames)...)
		if len(wait.frames) == 0 {
			stack = append(stack, model.Mark(marker.FrozenFrames))
		}
		u.samples = append(u.samples, model.Sample{Stack: stack, Thread: wait.thread, Value: int64(wait.time)})
	}
}

// addTo reports whether there were any waits.
func (u *unmounted) addTo(report *model.Report) (found bool) {
	u.sampler.Reported()
	u.Woken()
	u.mu.Lock()
	u.frames = 0
	u.mu.Unlock()
	end := time.Now()
	if i := slices.IndexFunc(report.Profiles, func(p model.Profile) bool { return p.Type == model.Lock }); i >= 0 {
		report.Profiles[i].Samples = append(report.Profiles[i].Samples, u.samples...)
	} else if len(u.samples) > 0 {
		report.Profiles = append(report.Profiles, model.Profile{Type: model.Lock, Start: u.start, Duration: end.Sub(u.start), Samples: u.samples})
	}
	found, u.start, u.samples = len(u.samples) > 0, end, nil
	return found
}

func (u *unmounted) Stop() {
	u.sampler.Stop()
	u.Woken()
}
