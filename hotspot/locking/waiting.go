package locking

import (
	"iter"

	"github.com/jvmtap/jvmtap/hotspot/javathread"
	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/hotspot/remote"
)

// Parking holds a java.lang.Thread's status and park blocker.
type Parking struct {
	// Status is a set of JVMTI thread state bits.
	Status       uint32
	Blocker      oops.Object
	BlockerClass oops.Klass
}

// Parking reads a thread's status and park blocker. It follows ZGC's forwarding tables, which an unwinder.Path does not.
func (l *Locks) Parking(thread javathread.Thread, layout *javathread.Layout) (Parking, error) {
	return l.parking(l.vm.NewReader(), thread, layout)
}

func (l *Locks) parking(r *remote.Reader, thread javathread.Thread, layout *javathread.Layout) (Parking, error) {
	object := l.threads.Object(r, thread)
	holder := object
	if layout.JavaHolder != 0 {
		holder = l.objects.Reference(r, object, layout.JavaHolder)
	}
	if layout.VirtualObject != 0 {
		object = l.objects.RootAt(r, r.Pointer(remote.Address(thread).Add(layout.VirtualObject)))
	}
	parking := Parking{Status: r.U32(remote.Address(holder).Add(layout.JavaStatus)), Blocker: l.objects.Reference(r, object, l.Layout.ParkBlocker)}
	if parking.Blocker != 0 {
		parking.BlockerClass = l.objects.KlassOf(r, parking.Blocker)
	}
	if r.Err != nil {
		return Parking{}, r.Err
	}
	return parking, nil
}

// Waiting is what a platform thread, or the virtual thread that it carries, is doing.
type Waiting struct {
	Parking
	State javathread.State
	// Entering is the monitor that the thread is blocked on, and Awaited the one on which it has called Object.wait.
	Entering, Awaited Monitor
	// InJavaCall says that the thread has Java frames, and has called from them into native code or the VM.
	InJavaCall bool
	// VirtualID is the threadId() of the virtual thread, or 0.
	VirtualID int64
}

// Waiting yields what each thread is doing. It reads without BPF, so the fields of one thread may be microseconds apart.
// Parking and VirtualID are set only for a thread that is blocked below Java frames, and stay zero if a GC interfered.
func (l *Locks) Waiting(threads []javathread.Thread, layout *javathread.Layout) iter.Seq2[javathread.Thread, Waiting] {
	return func(yield func(javathread.Thread, Waiting) bool) {
		lines := remote.NewLineCache(l.vm.Memory)
		defer lines.Release()
		for _, thread := range threads {
			if !yield(thread, l.waiting(&remote.Reader{Memory: lines}, thread, layout)) {
				return
			}
		}
	}
}

func (l *Locks) waiting(r *remote.Reader, thread javathread.Thread, layout *javathread.Layout) (waiting Waiting) {
	field := func(offset remote.Offset) remote.Address { return r.Pointer(remote.Address(thread).Add(offset)) }
	waiting.State, _ = l.threads.DecodeState(r.U32(remote.Address(thread).Add(l.Layout.State)))
	waiting.InJavaCall = field(layout.Anchor) != 0
	if !waiting.InJavaCall || waiting.State != javathread.StateBlocked {
		return waiting
	}
	waiting.Entering, waiting.Awaited = Monitor(field(l.Layout.EnteringMonitor)), Monitor(field(l.Layout.WaitingMonitor))
	waiting.Parking, _ = l.parking(r, thread, layout)
	if layout.VirtualObject != 0 {
		if mounted := l.objects.RootAt(r, field(layout.VirtualObject)); mounted != l.threads.Object(r, thread) {
			waiting.VirtualID = r.I64(remote.Address(mounted).Add(l.threads.Fields.ThreadID))
		}
	}
	return waiting
}

// IsCarrier reports whether a thread belongs to the JDK's scheduler of virtual threads.
func (l *Locks) IsCarrier(thread javathread.Thread) bool {
	r := l.vm.NewReader()
	return l.describe(r, l.threads.Object(r, thread)) == "jdk.internal.misc.CarrierThread"
}
