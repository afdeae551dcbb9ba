package hotspot

import "iter"

// Parking is what a java.lang.Thread says of its own wait.
type Parking struct {
	// Status is in JVMTI's bits.
	Status       uint32
	Blocker      Object
	BlockerClass Klass
}

// Parking reads a thread's objects through ZGC's forwarding tables, which the kernel's paths do not follow.
func (l *Locks) Parking(thread Thread, layout *ThreadLayout) (Parking, error) {
	return l.parking(l.vm.reader(), thread, layout)
}

func (l *Locks) parking(r *reader, thread Thread, layout *ThreadLayout) (Parking, error) {
	object := l.vm.threadObject(r, thread)
	holder := object
	if layout.JavaHolder != 0 {
		holder = l.vm.reference(r, object, layout.JavaHolder)
	}
	if layout.VirtualObject != 0 {
		object = l.vm.rootAt(r, r.pointer(Address(thread).Add(layout.VirtualObject)))
	}
	parking := Parking{Status: r.u32(Address(holder).Add(layout.JavaStatus)), Blocker: l.vm.reference(r, object, l.Layout.ParkBlocker)}
	if parking.Blocker != 0 {
		parking.BlockerClass = l.vm.klassOf(r, parking.Blocker)
	}
	if r.err != nil {
		return Parking{}, r.err
	}
	return parking, nil
}

// Waiting is what a platform thread, or the virtual thread that it carries, is doing.
type Waiting struct {
	Parking
	State ThreadState
	// Entering is the monitor that it needs, and Awaited the one whose wait it is in.
	Entering, Awaited Monitor
	// InJavaCall says that it has Java frames, and has left them for native code or the VM's.
	InJavaCall bool
	// VirtualID is the threadId() of the virtual thread, or 0.
	VirtualID int64
}

// Waiting reads threads without the kernel's help, so the parts of one may be microseconds apart. Only a thread
// that is blocked in a Java call has its Parking and VirtualID, and they stay zero if a GC got in the way.
func (l *Locks) Waiting(threads []Thread, layout *ThreadLayout) iter.Seq2[Thread, Waiting] {
	return func(yield func(Thread, Waiting) bool) {
		lines := newLineCache(l.vm.memory)
		defer lines.release()
		for _, thread := range threads {
			if !yield(thread, l.waiting(&reader{memory: lines}, thread, layout)) {
				return
			}
		}
	}
}

func (l *Locks) waiting(r *reader, thread Thread, layout *ThreadLayout) (waiting Waiting) {
	field := func(offset Offset) Address { return r.pointer(Address(thread).Add(offset)) }
	waiting.State, _ = l.vm.ThreadState(r.u32(Address(thread).Add(l.Layout.State)))
	if waiting.InJavaCall = field(layout.Anchor) != 0; !waiting.InJavaCall || waiting.State != StateBlocked {
		return waiting
	}
	waiting.Entering, waiting.Awaited = Monitor(field(l.Layout.EnteringMonitor)), Monitor(field(l.Layout.WaitingMonitor))
	if waiting.Parking, _ = l.parking(r, thread, layout); layout.VirtualObject != 0 {
		if mounted := l.vm.rootAt(r, field(layout.VirtualObject)); mounted != l.vm.threadObject(r, thread) {
			waiting.VirtualID = r.i64(Address(mounted).Add(l.vm.threads.javaID))
		}
	}
	return waiting
}

// IsCarrier reports whether a thread belongs to the JDK's scheduler of virtual threads.
func (l *Locks) IsCarrier(thread Thread) bool {
	r := l.vm.reader()
	return l.describe(r, l.vm.threadObject(r, thread)) == "jdk.internal.misc.CarrierThread"
}
