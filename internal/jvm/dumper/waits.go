package dumper

import (
	"github.com/jvmtap/jvmtap/hotspot/javathread"
	"github.com/jvmtap/jvmtap/hotspot/locking"
	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/internal/jvm/threaddump"
)

// lockKey identifies a lock: by a monitor, by a park blocker and its class, or by a class that is being initialized.
type lockKey struct {
	monitor locking.Monitor
	blocker oops.Object
	class   oops.Klass
}

// waitReader links platform and virtual threads to the owners of the locks that they wait for. It reads each lock once.
type waitReader struct {
	locks   *locking.Locks
	threads map[javathread.Thread]*threaddump.Thread
	// carriers is keyed by the id of the mounted virtual thread.
	carriers map[int64]*threaddump.Thread
	virtual  *virtuals
	known    map[lockKey]*threaddump.Lock
	// disturbed says that a lock or its owner could not be read, probably because of a GC.
	disturbed bool
}

// readWaits sets the Wait of each Java thread. It returns the unmounted threads that own a lock, that wait for an owned
// lock, or that had been read already.
func readWaits(locks *locking.Locks, platform []*threaddump.Thread, virtual *virtuals) (unmounted []*threaddump.Thread, disturbed bool) {
	w := waitReader{locks: locks, known: map[lockKey]*threaddump.Lock{}, threads: map[javathread.Thread]*threaddump.Thread{}, carriers: map[int64]*threaddump.Thread{}, virtual: virtual}
	for _, t := range platform {
		if t.Java {
			w.threads[t.Address], w.carriers[t.VirtualID] = t, t
			virtual.noteMounted(t.VirtualID)
		}
	}
	for _, t := range platform {
		t.Wait = w.read(t)
	}
	for listed := range virtual.unmounted() {
		if listed.Monitor == 0 && listed.Blocker == 0 || !virtual.has(listed.ID) && listed.Blocker != 0 && !locks.Ownable(listed.BlockerClass) {
			continue
		}
		t := unmountedThread(listed)
		if wait := w.read(&t); virtual.has(listed.ID) || wait.Contends() && wait.Lock.IsHeld() {
			virtual.thread(listed).Wait = wait
		}
	}
	return virtual.threads(), w.disturbed
}

func (w *waitReader) read(t *threaddump.Thread) *threaddump.Wait {
	seen := &t.Target
	switch {
	case !t.Java:
		return nil
	case t.Status == 0:
		w.disturbed = true
		return nil
	case t.Status&threaddump.BlockedOnEnter != 0 && seen.Waiting != 0:
		return w.wait(threaddump.Reentering, lockKey{monitor: seen.Waiting})
	case t.Status&threaddump.BlockedOnEnter != 0 && seen.Entering != 0:
		return w.wait(threaddump.Entering, lockKey{monitor: seen.Entering})
	case t.Status&threaddump.Parked != 0 && seen.Blocker != 0:
		return w.wait(threaddump.Parking, lockKey{blocker: seen.Blocker, class: seen.BlockerClass})
	}
	if mayAwaitClass(t) {
		if class, ok := w.locks.AwaitedClass(t.Address, seen.Waiting); ok {
			key := lockKey{class: class.Klass}
			if w.known[key] == nil {
				w.known[key] = &threaddump.Lock{Class: class.Class, Initialization: true, Owner: w.threads[class.Owner], Unowned: ownerEnded, Ownable: true}
			}
			return &threaddump.Wait{Kind: threaddump.Initializing, Lock: w.known[key]}
		}
	}
	if t.Status&threaddump.InObjectWait != 0 && seen.Waiting != 0 {
		return w.wait(threaddump.Waiting, lockKey{monitor: seen.Waiting})
	}
	return nil
}

// mayAwaitClass reports whether a thread may be waiting for a class's initialization. A platform thread does that inside
// the VM, while its Java state is RUNNABLE.
func mayAwaitClass(t *threaddump.Thread) bool {
	if t.Unmounted() {
		return t.Status&threaddump.InObjectWait != 0
	}
	return t.Status&threaddump.Runnable != 0 && t.StaysIn(javathread.StateBlocked) && t.InJavaCall
}

// mayContend is a cheap test that is true for every thread that waits for an owned lock, and for some others.
func mayContend(t *threaddump.Thread, locks *locking.Locks) bool {
	return t.Status&threaddump.BlockedOnEnter != 0 || mayAwaitClass(t) || t.Status&threaddump.Parked != 0 && t.Target.Blocker != 0 && locks.Ownable(t.Target.BlockerClass)
}

// wait returns a Wait for a lock, or nil if a GC has moved or freed the lock since the thread was read.
func (w *waitReader) wait(kind threaddump.WaitKind, key lockKey) *threaddump.Wait {
	lock, ok := w.known[key]
	if !ok {
		lock = w.readLock(key)
		w.known[key] = lock
	}
	if lock == nil {
		return nil
	}
	return &threaddump.Wait{Kind: kind, Lock: lock}
}

const ownerEnded = "its owner has just ended"

func (w *waitReader) readLock(key lockKey) *threaddump.Lock {
	var read locking.Lock
	var err error
	if key.monitor != 0 {
		read, err = w.locks.Monitor(key.monitor)
	} else {
		read, err = w.locks.Blocker(key.blocker, key.class)
	}
	if err != nil {
		w.disturbed = true
		return nil
	}
	lock := &threaddump.Lock{Object: read.Object, Class: read.Class, Monitor: key.monitor, Unowned: read.Unowned, Ownable: read.Ownable, NamesOwner: read.OwnerID != 0}
	lock.Owner = w.owner(&read)
	if read.Owner != 0 {
		lock.Unowned = ownerEnded
	}
	w.disturbed = w.disturbed || read.Unmatched && lock.Owner == nil
	return lock
}

func (w *waitReader) owner(read *locking.Lock) *threaddump.Thread {
	carrier := w.threads[read.Owner]
	switch {
	case read.Unmatched:
		return w.virtual.fastLocker(read.Object)
	case read.OwnerID == 0:
		return carrier
	case carrier != nil && (carrier.VirtualID == read.OwnerID || !w.virtual.lists(read.OwnerID)):
		return carrier
	}
	// A virtual thread may have changed its carrier, or left it, since the carriers were read.
	if t := w.carriers[read.OwnerID]; t != nil {
		return t
	}
	return w.virtual.withID(read.OwnerID)
}
