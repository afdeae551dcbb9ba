package waiting

import (
	"slices"
	"strings"
	"time"

	"github.com/jvmtap/jvmtap/internal/jvm/naming"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

// vmWaits gives the cause of a wait inside the JVM, by the start of a function's name in its stack. The first row that
// matches any frame wins.
var vmWaits = []struct {
	function string
	cause    model.WaitCause
}{
	{"ZPageAllocator::alloc_page_stall", model.CauseAllocationStall},
	{"XPageAllocator::alloc_page_stall", model.CauseAllocationStall},
	{"ZPageAllocator::alloc_page", model.CauseAllocationStall},
	{"XPageAllocator::alloc_page", model.CauseAllocationStall},
	{"ShenandoahController::handle_alloc_failure", model.CauseAllocationStall},
	{"ShenandoahControlThread::handle_alloc_failure", model.CauseAllocationStall},
	{"ShenandoahPacer::", model.CauseAllocationStall},
	{"GCLocker::stall_until_clear", model.CauseAllocationStall},
	{"GC_locker::stall_until_clear", model.CauseAllocationStall},
	{"SafepointSynchronize::", model.CausePause},
	{"SafepointMechanism::", model.CausePause},
	{"VMThread::execute", model.CausePause},
	{"VMThread::wait_until_executed", model.CausePause},
	// The thread that has asked for a collection holds the heap's lock until that is over.
	{"G1CollectedHeap::attempt_allocation", model.CausePause},
	{"ParallelScavengeHeap::mem_allocate", model.CausePause},
	{"SerialHeap::mem_allocate", model.CausePause},
	{"GenCollectedHeap::mem_allocate", model.CausePause},
	{"GenCollectorPolicy::mem_allocate", model.CausePause},
}

// kindOfMethod infers a wait's kind from its innermost method, for when a GC kept the kernel from reading the thread's
// status.
func kindOfMethod(innermost model.Method) unwinder.WaitKind {
	switch name := innermost.Short(); {
	case name == "Unsafe.park":
		return unwinder.InPark
	case strings.HasPrefix(name, "Thread.sleep"):
		return unwinder.InSleep
	default:
		return unwinder.OnNativeLock
	}
}

// isLatch reports whether a library's own synchronizer is used like a latch or a semaphore. The kernel takes them all
// for locks.
func isLatch(class *model.Location, methods []model.Method) bool {
	if class == nil || class.Kind != model.Class || model.Method(class.Lines[0].Function.Name).InJDK() {
		return false
	}
	for _, m := range methods {
		if !m.InJDK() || strings.Contains(m.Simple(), "cquireShared") {
			return m.InJDK()
		}
	}
	return false
}

const subPollerLoop model.Method = "sun.nio.ch.Poller.subPollerLoop"

// parkCallers gives the kind of a virtual thread's park by the JDK's method that asked for it. The outermost one wins.
var parkCallers = map[model.Method]unwinder.WaitKind{
	"java.lang.VirtualThread.sleepNanos": unwinder.InSleep,
	"sun.nio.ch.Poller.poll":             unwinder.OnSocket,
	"sun.nio.ch.Poller.pollSelector":     unwinder.InSelect,
	subPollerLoop:                        unwinder.InSelect,
}

// kindOfUnmounted corrects a wait's kind by its methods, since a virtual thread parks for most purposes.
func kindOfUnmounted(kind unwinder.WaitKind, methods []model.Method) unwinder.WaitKind {
	// After a notify, the thread is blocked until it has the monitor back.
	if kind == unwinder.InMonitorEnter && len(methods) > 0 && methods[0] == "java.lang.Object.wait0" {
		return unwinder.InObjectWait
	}
	if kind != unwinder.InPark && kind != unwinder.OnOther {
		return kind
	}
	corrected := kind
	for _, m := range methods[:innermostOwn(methods)] {
		// The kernel has found out if the descriptor is a pipe.
		if by, known := parkCallers[m]; known && (kind == unwinder.InPark || by == unwinder.InSelect) {
			corrected = by
		}
	}
	return corrected
}

// innermostOwn returns the index of the first method outside the JDK, or else the number of methods.
func innermostOwn(methods []model.Method) int {
	for i, m := range methods {
		if !m.InJDK() {
			return i
		}
	}
	return len(methods)
}

// causeOf returns the cause of the sleeps at a place, if they are not idle.
func (at *place) causeOf(methods []model.Method) model.WaitCause {
	for _, row := range vmWaits {
		if at.kind == unwinder.OnNativeLock && hasFunction(at.all, row.function) {
			return row.cause
		}
	}
	switch at.kind {
	case unwinder.InMonitorEnter, unwinder.OnLock:
		return model.CauseLock
	case unwinder.InPark:
		if own := innermostOwn(methods); at.class == nil && own > 0 && own < len(methods) && methods[own-1].Short() == "LockSupport.parkNanos" {
			return model.CauseSleep
		}
		return model.CauseWait
	case unwinder.InObjectWait:
		return model.CauseWait
	case unwinder.InSleep:
		return model.CauseSleep
	case unwinder.OnSocket, unwinder.InSelect:
		return model.CauseSocket
	case unwinder.OnFile:
		return model.CauseFile
	case unwinder.ForCarrier:
		return model.CauseCarrier
	case unwinder.Stopped:
		return model.CauseStopped
	default:
		return model.CauseOther
	}
}

func hasFunction(stack model.Stack, prefix string) bool {
	return slices.ContainsFunc(stack, func(l *model.Location) bool {
		return l.Kind == model.Native && len(l.Lines) > 0 && strings.HasPrefix(l.Lines[0].Function.Name, prefix)
	})
}

func labelsOf(w *wait) model.WaitLabels {
	switch {
	case w.Slept == 0:
		return model.WaitLabels{}
	case w.idleness != notIdle && w.link == model.Link{} && w.endpoint == "" && w.Held[0] == 0:
		return model.WaitLabels{Cause: model.CauseIdle, Estimated: w.idleness == guessedIdle}
	}
	return naming.WaitLabels(w.cause, w.Descriptor)
}

// part is the piece of a wait that has one cause.
type part struct {
	labels model.WaitLabels
	// weight is the time that it represents after sampling, and length is how long it really took.
	weight, length time.Duration
	end            time.Time
	asleep         bool
}

// parts yields those of a wait's three parts that have any weight: asleep, throttled, and in the run queue.
func (w *wait) parts(yield func(part) bool) {
	var throttledWeight time.Duration
	if w.Throttled > 0 {
		throttledWeight = time.Duration(float64(w.QueuedWeight) * float64(w.Throttled) / float64(w.Queued))
	}
	for _, p := range [...]part{
		{w.labels, w.SleptWeight, w.Slept, w.End.Add(-w.Queued), true},
		{model.WaitLabels{Cause: model.CauseThrottled}, throttledWeight, w.Throttled, w.End.Add(w.Throttled - w.Queued), false},
		{model.WaitLabels{Cause: model.CauseRunQueue}, w.QueuedWeight - throttledWeight, w.Queued - w.Throttled, w.End, false},
	} {
		if p.weight > 0 && !yield(p) {
			return
		}
	}
}

// goesOn reports whether the thread has not got what it sleeps for. Up to JDK 23, one of a monitor's waiters wakes up now
// and then only to try again.
func (w *wait) goesOn() bool { return w.Open || w.kind == unwinder.InMonitorEnter && w.TimedOut }

// waits returns how many waits a part represents. A wait that is still in progress is counted when it ends.
func (w *wait) waits(p part) float64 {
	if p.asleep && (w.goesOn() || w.Waking) || p.length <= 0 {
		return 0
	}
	return float64(p.weight) / float64(p.length)
}
