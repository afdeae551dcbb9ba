package locking

import (
	"iter"

	"github.com/jvmtap/jvmtap/hotspot/javathread"
	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/hotspot/remote"
)

// Parking is what a java.lang.Thread says of its own wait.
type Parking struct {
	// Status is in JVMTI's bits.
	Status       uint32
	Blocker      oops.Object
	BlockerClass oops.Klass
}

// Parking reads a thread's objects through ZGC's forwarding tables, which the kernel's paths do not follow.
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
	// Entering is the monitor that it needs, and Awaited the one whose wait it is in.
	Entering, Awaited Monitor
	// InJavaCall says that it has Java frames, and has left them for native code or the VM's.
	InJavaCall bool
	// VirtualID is the threadId() of the virtual thread, or 0.
	VirtualID int64
}

// Waiting reads threads without the kernel's help, so the parts of one may be microseconds apart. Only a thread
// that is blocked in a Java call has its Parking and VirtualID, and they stay zero if a GC got in the way.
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
