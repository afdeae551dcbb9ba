package dump

import (
	"slices"

	"github.com/jvmtap/jvmtap/hotspot/javathread"
	"github.com/jvmtap/jvmtap/hotspot/locking"
	"github.com/jvmtap/jvmtap/hotspot/oops"
)

// sighting is what a thread had noted of its own wait, at the moment at which it was read.
type sighting struct {
	entering, waiting locking.Monitor
	blocker           oops.Object
	blockerClass      oops.Klass
}

// lockKey has a monitor, a park blocker and its class, or only a class that is being initialised.
type lockKey struct {
	monitor locking.Monitor
	blocker oops.Object
	class   oops.Klass
}

// waitReader joins threads of both kinds by their waits, and reads each awaited lock once.
type waitReader struct {
	locks   *locking.Locks
	threads map[javathread.Thread]*Thread
	// carriers are by the id of the thread that they carry.
	carriers map[int64]*Thread
	virtual  *virtuals
	known    map[lockKey]*Lock
	// disturbed says that a lock or its owner was lost, probably to a GC.
	disturbed bool
}

// readWaits gives each Java thread its Wait. It returns the unmounted threads that are part of the picture: those
// that own a lock, those that wait for an owner, and those that had been read already.
func readWaits(locks *locking.Locks, platform []*Thread, virtual *virtuals) (unmounted []*Thread, disturbed bool) {
	w := waitReader{locks: locks, known: map[lockKey]*Lock{}, threads: map[javathread.Thread]*Thread{}, carriers: map[int64]*Thread{}, virtual: virtual}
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
		if wait := w.read(&t); virtual.has(listed.ID) || wait.contends() && wait.Lock.isHeld() {
			virtual.thread(listed).Wait = wait
		}
	}
	return virtual.threads(), w.disturbed
}

func (w *waitReader) read(t *Thread) *Wait {
	seen := &t.seen
	switch {
	case !t.Java:
		return nil
	case t.Status == 0:
		w.disturbed = true
		return nil
	case t.Status&blockedOnEnter != 0 && seen.waiting != 0:
		return w.wait(Reentering, lockKey{monitor: seen.waiting})
	case t.Status&blockedOnEnter != 0 && seen.entering != 0:
		return w.wait(Entering, lockKey{monitor: seen.entering})
	case t.Status&parked != 0 && seen.blocker != 0:
		return w.wait(Parking, lockKey{blocker: seen.blocker, class: seen.blockerClass})
	}
	if t.mayAwaitClass() {
		if class, ok := w.locks.AwaitedClass(t.Address, seen.waiting); ok {
			key := lockKey{class: class.Klass}
			if w.known[key] == nil {
				w.known[key] = &Lock{Class: class.Class, Initialization: true, Owner: w.threads[class.Owner], Unowned: ownerEnded, ownable: true}
			}
			return &Wait{Kind: Initializing, Lock: w.known[key]}
		}
	}
	if t.Status&inObjectWait != 0 && seen.waiting != 0 {
		return w.wait(Waiting, lockKey{monitor: seen.waiting})
	}
	return nil
}

// mayAwaitClass reports whether a thread waits inside the VM, which Java code sees as running.
func (t *Thread) mayAwaitClass() bool {
	if t.Unmounted() {
		return t.Status&inObjectWait != 0
	}
	return t.Status&runnable != 0 && t.staysIn(javathread.StateBlocked) && t.inJavaCall
}

// mayContend is true for at least the threads that wait for an owner.
func (t *Thread) mayContend(locks *locking.Locks) bool {
	return t.Status&blockedOnEnter != 0 || t.mayAwaitClass() || t.Status&parked != 0 && t.seen.blocker != 0 && locks.Ownable(t.seen.blockerClass)
}

// wait returns nil for a lock that a GC has moved or freed since the thread was read.
func (w *waitReader) wait(kind WaitKind, key lockKey) *Wait {
	lock, ok := w.known[key]
	if !ok {
		lock = w.readLock(key)
		w.known[key] = lock
	}
	if lock == nil {
		return nil
	}
	return &Wait{Kind: kind, Lock: lock}
}

const ownerEnded = "its owner has just ended"

func (w *waitReader) readLock(key lockKey) *Lock {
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
	lock := &Lock{Object: read.Object, Class: read.Class, Monitor: key.monitor, Unowned: read.Unowned, ownable: read.Ownable, namesOwner: read.OwnerID != 0}
	lock.Owner = w.owner(&read)
	if read.Owner != 0 {
		lock.Unowned = ownerEnded
	}
	w.disturbed = w.disturbed || read.Unmatched && lock.Owner == nil
	return lock
}

func (w *waitReader) owner(read *locking.Lock) *Thread {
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

// withWaits returns the threads that wait for something.
func withWaits(threads ...[]*Thread) []*Thread {
	return slices.DeleteFunc(slices.Concat(threads...), func(t *Thread) bool { return t.Wait == nil })
}
