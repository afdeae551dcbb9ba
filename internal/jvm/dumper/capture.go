package dumper

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jvmtap/jvmtap/hotspot/codecache"
	"github.com/jvmtap/jvmtap/hotspot/javathread"
	"github.com/jvmtap/jvmtap/hotspot/locking"
	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
	"github.com/jvmtap/jvmtap/internal/jvm/naming"
	"github.com/jvmtap/jvmtap/internal/jvm/threaddump"
	"github.com/jvmtap/jvmtap/internal/marker"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

// These are the indexes of the values that the BPF program reads along with each stack.
const (
	stateArgument = iota
	anchorArgument
	enteringArgument
	waitingArgument
	blockerArgument
	blockerClassArgument
)

const (
	// patience is how long a dump waits for a missing Java thread, counted from the last thread that was read.
	patience = time.Second
	// ownPatience is the same for the JVM's own threads, whose number is known only roughly.
	ownPatience = 20 * time.Millisecond
	// maxThreads and maxFrames limit a dump. maxFrames take about 500 MiB, including the copies of the stacks.
	maxThreads = 1 << 17
	maxFrames  = 1 << 22
)

var (
	noAnswer = model.Mark(marker.NeverStill)
	tooLarge = model.Mark(marker.Truncated)
)

type capturer struct {
	*Detector
	options Options
	code    *codecache.Resolver

	// These are from the last capture.
	disturbed  bool
	safepoint  vmstructs.SafepointState
	identities map[javathread.Thread]identity
}

// capture takes a dump. It tries again if a GC interfered, since one unread lock can hide a deadlock, or if a running
// thread was sampled at an instruction that cannot be unwound.
func (c *capturer) capture(ctx context.Context) (*threaddump.Dump, error) {
	const attempts, pause, longTry = 4, 20 * time.Millisecond, time.Second
	for attempt := 1; ; attempt++ {
		began := time.Now()
		dump, err := c.captureOnce(ctx)
		// With very many virtual threads a GC interrupts nearly every attempt, so a slow one is not repeated.
		if err != nil || attempt == attempts || time.Since(began) > longTry && c.options.Virtual || !c.disturbed && !slices.ContainsFunc(dump.Threads, failedToUnwind) {
			return dump, err
		}
		if err := sleep(ctx, pause); err != nil {
			return nil, err
		}
	}
}

func failedToUnwind(t *threaddump.Thread) bool {
	if len(t.Stack) == 0 || lostInNativeCode(t) {
		return false
	}
	last := t.Stack[len(t.Stack)-1]
	return t.Java && last.Kind == model.Marker && last != noAnswer && last.Lines[0].Function.Marker.UnwindFailed()
}

func (c *capturer) captureOnce(ctx context.Context) (*threaddump.Dump, error) {
	vm := c.jvm.VM
	virtual := c.all()
	if c.options.Virtual {
		if err := c.walkAll(ctx, virtual); err != nil {
			return nil, err
		}
	}
	listed, err := c.listThreads()
	if err != nil {
		return nil, err
	}
	locks, err := vm.NewLocks(listed)
	if err != nil {
		return nil, err
	}
	dump, before := &threaddump.Dump{Time: time.Now(), Runtime: vm.Runtime()}, vm.SafepointState()
	held := heldReader{locks: locks, code: c.code, epoch: vm.Objects.Epoch()}
	awaitIdentities := startReadingIdentities(vm, listed)
	defer awaitIdentities() //nolint:errcheck // This only keeps the reader from outliving a failed capture.
	answers, silent, err := c.ask(ctx, listed, locks.Layout)
	if err != nil {
		return nil, err
	}
	c.safepoint = vm.SafepointState()
	dump.Safepoint = c.safepoint.Phase

	if vm.Collector() == vmstructs.ZGC {
		c.reread(locks, answers)
	}
	for i := range answers {
		dump.Threads = append(dump.Threads, c.thread(&answers[i]))
	}
	// Lock owners change fastest, so they are read before the names.
	dump.Involved, c.disturbed = readWaits(locks, dump.Threads, virtual)
	if c.identities, err = awaitIdentities(); err != nil {
		return nil, err
	}
	for i, t := range dump.Threads {
		c.name(t, &answers[i])
		t.Held = held.read(t, &answers[i])
	}
	for _, thread := range silent {
		t := &threaddump.Thread{Address: thread, Java: true}
		c.name(t, &unwinder.DumpedThread{Record: unwinder.Record{Key: unwinder.Key{TID: vm.JavaThreads.TID(thread)}, Thread: thread, JavaThread: true}})
		t.Stack, dump.Threads = model.Stack{noAnswer}, append(dump.Threads, t)
	}
	order := func(t *threaddump.Thread) int64 { return cmp.Or(t.JavaID, math.MaxInt64) }
	slices.SortFunc(dump.Threads, func(a, b *threaddump.Thread) int {
		return cmp.Or(cmp.Compare(order(a), order(b)), cmp.Compare(a.ID, b.ID))
	})

	dump.Deadlocks = threaddump.FindCycles(threaddump.WithWaits(dump.Threads, dump.Involved))
	dump.Queued = virtual.queued()
	if dump.Queued > 0 {
		dump.PinnedCarriers = pinnedCarriers(dump.Threads, locks, c.virtual)
	}
	if before == c.safepoint && before.Phase == vmstructs.SafepointSynchronizing {
		// The JDKs that keep their threads in a linked list are those that have a Safepoint_lock.
		dump.Stragglers = threaddump.FindStragglers(dump.Threads, c.jvm.Layout.Threads.First != 0)
	}
	c.addUnmounted(ctx, dump, virtual, held)
	// A JVM that has exited would appear as threads without names or stacks, so check that it is still there.
	_, err = c.listThreads()
	return dump, cmp.Or(err, ctx.Err())
}

func (c *capturer) thread(answer *unwinder.DumpedThread) *threaddump.Thread {
	arguments := &answer.Arguments
	t := &threaddump.Thread{
		Thread: model.Thread{VirtualID: answer.Key.VirtualID}, Address: answer.Thread, Java: answer.JavaThread, Status: threaddump.Status(answer.Key.Status),
		Nice: answer.Nice, Age: answer.Age, CPU: answer.CPU, Link: model.Link{Trace: answer.Key.Span.Trace, Span: answer.Key.Span.ID},
		StackPage: remote.Address(arguments[anchorArgument]) &^ 0xfff, InJavaCall: arguments[anchorArgument] != 0,
		Target: threaddump.WaitTarget{
			Entering: locking.Monitor(arguments[enteringArgument]), Waiting: locking.Monitor(arguments[waitingArgument]),
			Blocker: oops.Object(arguments[blockerArgument]), BlockerClass: oops.Klass(arguments[blockerClassArgument]),
		},
	}
	t.VMState, t.InTransition = c.jvm.VM.JavaThreads.DecodeState(uint32(arguments[stateArgument]))
	switch on := answer.Descriptor; {
	case len(on.Folders) > 0:
		t.IO = naming.WaitLabels(model.CauseFile, on)
	case on.Peer.IsValid() || on.LocalPort != 0:
		t.IO = naming.WaitLabels(model.CauseSocket, on)
	}
	return t
}

// reread replaces the values that the BPF program read from the heap. Under ZGC, an idle thread's references can still
// point to its objects' old addresses.
func (c *capturer) reread(locks *locking.Locks, answers []unwinder.DumpedThread) {
	for i := range answers {
		if answer := &answers[i]; answer.JavaThread {
			parking, _ := locks.Parking(answer.Thread, &c.jvm.Layout.Thread) // The zero value shows as an unknown state.
			answer.Key.Status = parking.Status
			answer.Arguments[blockerArgument], answer.Arguments[blockerClassArgument] = unwinder.Value(parking.Blocker), unwinder.Value(parking.BlockerClass)
		}
	}
}

func (c *capturer) dumpOptions(layout locking.WaitLayout) unwinder.DumpOptions {
	thread, blocker := unwinder.CurrentThread(), c.jvm.ParkBlocker(layout.LockLayout)
	return unwinder.DumpOptions{NativeFrames: c.options.NativeFrames, Arguments: [unwinder.MaxArguments]unwinder.Path{
		stateArgument: thread.Load(layout.State, 4), anchorArgument: thread.Pointer(c.jvm.Layout.Thread.Anchor),
		enteringArgument: thread.Pointer(layout.EnteringMonitor), waitingArgument: thread.Pointer(layout.WaitingMonitor),
		blockerArgument: blocker, blockerClassArgument: blocker.Klass(),
	}}
}

// ask has the BPF programs read every thread. It returns their records, and the listed threads that are still alive but
// could not be read.
func (c *capturer) ask(ctx context.Context, listed []javathread.Thread, layout locking.WaitLayout) (answers []unwinder.DumpedThread, silent []javathread.Thread, err error) {
	awaited := map[javathread.Thread]bool{}
	for _, thread := range listed {
		awaited[thread] = true
	}
	frames, last := 0, time.Now()
	answer := func(answer unwinder.DumpedThread) {
		if awaited[answer.Thread] {
			delete(awaited, answer.Thread)
			last = time.Now()
		}
		frames += len(answer.Frames)
		if frames > maxFrames {
			answer.Places, answer.Stack = nil, nil
			answer.Record = unwinder.Record{Key: answer.Key, Thread: answer.Thread, JavaThread: answer.JavaThread, Comm: answer.Comm}
		}
		if len(answers) < maxThreads {
			answers = append(answers, answer)
		}
	}
	done := func() bool {
		if len(awaited) > 0 {
			c.forgetEnded(awaited)
		}
		waited := time.Since(last)
		return ctx.Err() != nil || waited > patience || len(awaited) == 0 && (waited > ownPatience || len(answers) >= c.osThreads())
	}
	err = c.jvm.Target.Dump(c.dumpOptions(layout), answer, done)
	return answers, slices.Collect(maps.Keys(awaited)), err
}

func (c *capturer) forgetEnded(awaited map[javathread.Thread]bool) {
	alive, err := c.listThreads()
	if err != nil {
		return
	}
	slices.Sort(alive)
	maps.DeleteFunc(awaited, func(thread javathread.Thread, _ bool) bool {
		_, found := slices.BinarySearch(alive, thread)
		return !found
	})
}

// osThreads counts the process's threads. It uses the link count of /proc/PID/task, which is far cheaper than reading
// the stat file.
func (c *capturer) osThreads() int {
	var stat unix.Stat_t
	_ = unix.Stat(fmt.Sprintf("/proc/%d/task", c.jvm.Resource.PID), &stat) // A process that is gone has none.
	return int(stat.Nlink) - 2
}

func (c *capturer) name(t *threaddump.Thread, answer *unwinder.DumpedThread) {
	known, ok := c.identities[t.Address]
	if ok && known.tid == answer.Key.TID && answer.Key.VirtualID == 0 {
		t.ID, t.Name = model.ThreadID(known.tid), known.name
		// A thread that has been renamed meanwhile gets the name that was read with its stack. That one may be cut.
		start, cut := strings.CutSuffix(answer.ThreadName, "…")
		if answer.Key.Identity != 0 && (!cut || !strings.HasPrefix(known.name, start)) {
			t.Name = answer.ThreadName
		}
	} else {
		t.Thread = c.jvm.Names.Thread(&answer.Record)
		if t.Java {
			known.info, _ = c.jvm.VM.JavaThreads.Info(t.Address) // A thread that is starting or has ended has none.
		}
	}
	if t.Java {
		t.JavaID, t.Daemon, t.Priority = known.info.JavaID, known.info.Daemon, known.info.Priority
	}
	// A Java thread that is outside Java code and has no JavaFrameAnchor, such as a compiler thread, has no Java frames.
	frameless := !t.Java || t.VMState != javathread.StateInJava && t.StackPage == 0
	if answer.Event == nil {
		t.Stack = model.Stack{tooLarge}
	} else if c.options.NativeFrames || !frameless {
		t.Stack = c.jvm.Names.Stack(answer.Frames)
	}
}
