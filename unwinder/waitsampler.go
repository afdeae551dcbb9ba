package unwinder

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"reflect"
	"time"
	"unsafe"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"

	"github.com/jvmtap/jvmtap/hotspot/javathread"
	"github.com/jvmtap/jvmtap/hotspot/locking"
)

// Waits under shortWait, or under a lower threshold, are sampled before anything else is known of them. A sample represents
// from half of that to twice that, as the number of such waits allows.
const shortWait = 10 * time.Millisecond // LONG_WAIT in waits.h

// WaitLayout says where a thread records what it waits for, and where a monitor records its owner.
type WaitLayout struct {
	locking.WaitLayout
	locking.OwnerLayout
}

// WaitOptions say which of a JVM's waits are sent.
type WaitOptions struct {
	Layout WaitLayout
	// FramesPerSecond roughly limits the frames walked per second for monitor waits. Run-queue waits have the same
	// limit, and all other waits four times that. Sample weights are scaled to compensate.
	FramesPerSecond int
	// Thresholds has the lengths from which every wait of a kind is sent. Waits of 10 ms always are if they are in a
	// sampled span, or if their thread holds a lock with Owners. That of NoSleep is for any time in the run queue.
	// Sleeps in a stack that was given to MarkIdle meet no threshold.
	Thresholds map[WaitKind]time.Duration
	// NativeFrames keeps the frames of native code and of stubs.
	NativeFrames bool
	// Owners finds out which threads hold the locks that others wait for.
	Owners bool
}

// WaitSampler sends a Record with a Wait for a sample of the times that a JVM's threads spend off the CPU. It belongs to
// its Target's goroutine.
type WaitSampler struct {
	target   *Target
	iterator *link.Iter
}

// ThreadTimes is the time that a thread has waited since the last pass, and that no record has reported.
type ThreadTimes struct {
	TID javathread.TID
	// Idle is time spent in the thread's most recent stack that was passed to MarkIdle.
	Idle time.Duration
	// Open is further time in its last Wait that was Open.
	Open time.Duration
	// Lost is the time of waits whose stacks there was no room to walk.
	Lost time.Duration
}

// NewWaitSampler starts sampling. It needs Options.Waits, and calls Update.
func (t *Target) NewWaitSampler(options WaitOptions) (*WaitSampler, error) {
	const windowsPerSecond, never = 10, math.MaxInt64 // WALK_WINDOW in thinning.h
	waits := &t.config.Waits
	err := fill(reflect.ValueOf(&waits.Layout).Elem(), reflect.ValueOf(options.Layout), "WaitLayout")
	if err != nil {
		return nil, err
	}
	waits.NativeFrames, waits.Owners, waits.Shortest, waits.ShortBelow = options.NativeFrames, options.Owners, never, uint64(shortWait)
	for kind := range waits.Thresholds {
		threshold, wanted := options.Thresholds[WaitKind(kind)]
		if !wanted {
			threshold = never
		}
		waits.Thresholds[kind], waits.ShortBelow = uint64(threshold), min(waits.ShortBelow, uint64(threshold))
		if WaitKind(kind) != InMonitorEnter && WaitKind(kind) != NoSleep {
			waits.Shortest = min(waits.Shortest, uint64(threshold))
		}
	}
	for class := range waits.Thinning {
		waits.Thinning[class].FramesPerWindow = uint32(max(options.FramesPerSecond/windowsPerSecond, 2))
	}
	waits.Finest, waits.Coarsest = min(waits.ShortBelow, uint64(shortWait/2)), 2*waits.ShortBelow
	waits.ShortWaits.FramesPerWindow = 2 * waits.Thinning[bpfWaitClassOTHER_WAITS].FramesPerWindow
	waits.Thinning[bpfWaitClassOTHER_WAITS].FramesPerWindow *= 4

	iterator, err := iterateOverProcess(t.unwinder.bpf.OnOpenWait, t.pidfd)
	if err != nil {
		return nil, fmt.Errorf("make an iterator of the JVM's threads: %w", err)
	}
	err = t.unwinder.resumes.acquire(t.unwinder.bpf.OnResume)
	if err != nil {
		return nil, errors.Join(err, iterator.Close())
	}
	s := &WaitSampler{target: t, iterator: iterator}
	waits.Enabled, t.config.Since = true, uint64(monotonic())
	err = t.Update()
	if err == nil {
		// Each thread's time counts from when the kernel first sees it.
		_, err = s.Pass(func() {})
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Passed is the result of a pass.
type Passed struct {
	Times []ThreadTimes
	// NoRoom means that some records did not fit, and need another Pass after a Drain.
	NoRoom bool
	// MayBeCut means that it ended just after a batch. The kernel also does that if the next thread has ended meanwhile.
	MayBeCut bool
}

// Pass accounts for the waits in progress, without waking any thread. It sends a Record for each wait that it has not
// sent before, so call Drain before using the times. It calls handle after each batch of threads, so that the records of
// thousands do not pile up.
func (s *WaitSampler) Pass(handle func()) (passed Passed, err error) {
	const batch, size = 256, int(unsafe.Sizeof(bpfThreadTimes{}))
	pass, err := s.iterator.Open()
	if err != nil {
		return passed, fmt.Errorf("open the task iterator: %w", err)
	}
	defer pass.Close()
	var raw bytes.Buffer
	for {
		end := s.target.unwinder.admitPass()
		read, err := io.CopyN(&raw, pass, int64(batch*size))
		end()
		for raw.Len() >= size {
			thread := (*bpfThreadTimes)(unsafe.Pointer(&raw.Next(size)[0]))
			passed.Times = append(passed.Times, ThreadTimes{
				TID: javathread.TID(thread.Tid), Idle: time.Duration(thread.Idle), Open: time.Duration(thread.Open), Lost: time.Duration(thread.Lost),
			})
			passed.NoRoom = passed.NoRoom || thread.NoRoom
		}
		if errors.Is(err, io.EOF) {
			passed.MayBeCut = read == 0 && len(passed.Times) > 0
			return passed, nil
		} else if err != nil {
			return passed, err
		}
		handle()
	}
}

// maxPasses is how many JVMs' passes run at once. A pass that is preempted keeps its place for a walk, and all JVMs' intervals end
// together, so more would leave none of the spare places for samples.
const maxPasses = 3

// admitPass waits for a pass's turn, and returns the function that ends it. It does not wait long, since a pass can hang on a JVM's memory.
func (u *Unwinder) admitPass() (end func()) {
	const patience = 200 * time.Millisecond
	select {
	case u.passes <- struct{}{}:
		return func() { <-u.passes }
	case <-time.After(patience):
		return func() {}
	}
}

// Resend has the next Pass send a Record for every thread that is asleep.
func (s *WaitSampler) Resend() error {
	s.target.config.Waits.Epoch++
	return s.target.Update()
}

// MarkIdle declares that waits like this one, in this stack, are waits for work. After a thread's first such Record, its
// further sleeps there are only summed. A long one is first checked for a span, unless the stack is a pool's own between two tasks.
func (s *WaitSampler) MarkIdle(stack StackHash, like *Wait, betweenTasks bool) error {
	key := stack + StackHash(like.Kind)<<1 // idle_key in waits.h
	if like.LocalPort != 0 {
		key++
	}
	return s.target.unwinder.bpf.IdleStacks.Put(key, betweenTasks)
}

// keepWaitState copies what the kernel has learnt of the JVM's waits, which shares an entry with the settings.
func (t *Target) keepWaitState() {
	var current bpfJvm
	err := t.unwinder.bpf.Jvms.Lookup(t.pidfd, &current)
	if err == nil && current.Id == t.config.Id && current.Waits.Enabled {
		current.Waits.Epoch = t.config.Waits.Epoch
		t.config.Waits = current.Waits
	}
}

// Close frees the sampler. The kernel stops sampling when the Target is closed.
func (s *WaitSampler) Close() error {
	return errors.Join(s.iterator.Close(), s.target.unwinder.resumes.release())
}

// iterateOverProcess is link.AttachIter, which cannot leave out the other threads of the host.
func iterateOverProcess(program *ebpf.Program, pidfd int32) (*link.Iter, error) {
	if program == nil {
		return nil, errors.New("its program is not loaded")
	}
	type taskInfo struct{ _, _, pidfd, _ int32 } // A thread or a process could also be chosen by its number.
	attributes := struct {
		program, target, attachType, flags uint32
		info                               *taskInfo
		infoSize, _                        uint32
	}{
		program: uint32(program.FD()), attachType: uint32(ebpf.AttachTraceIter),
		info: &taskInfo{pidfd: pidfd}, infoSize: uint32(unsafe.Sizeof(taskInfo{})),
	}
	created, err := createLink(&attributes)
	iterator, _ := created.(*link.Iter)
	return iterator, err
}
