package dump

import (
	"github.com/jvmtap/jvmtap/hotspot"
	"github.com/jvmtap/jvmtap/unwinder"
)

// lockKey has either a monitor or a park blocker.
type lockKey struct {
	monitor hotspot.Monitor
	blocker hotspot.Object
	class   hotspot.Klass
}

// waitReader reads each awaited lock once.
type waitReader struct {
	locks   *hotspot.Locks
	threads map[hotspot.Thread]*Thread
	known   map[lockKey]*Lock
	// disturbed says that a lock or its owner was lost, probably to a GC.
	disturbed bool
}

func (w *waitReader) read(t *Thread, arguments [unwinder.MaxArguments]unwinder.Value) *Wait {
	entering, waiting := hotspot.Monitor(arguments[enteringArgument]), hotspot.Monitor(arguments[waitingArgument])
	blocker := lockKey{blocker: hotspot.Object(arguments[blockerArgument]), class: hotspot.Klass(arguments[blockerClassArgument])}
	switch {
	case t.Java && t.Status == 0:
		w.disturbed = true
		return nil
	case t.Status&blockedOnEnter != 0 && waiting != 0:
		return w.wait(Reentering, lockKey{monitor: waiting})
	case t.Status&blockedOnEnter != 0 && entering != 0:
		return w.wait(Entering, lockKey{monitor: entering})
	case t.Status&inObjectWait != 0 && waiting != 0:
		return w.wait(Waiting, lockKey{monitor: waiting})
	case t.Status&parked != 0 && blocker.blocker != 0:
		return w.wait(Parking, blocker)
	default:
		return nil
	}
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

func (w *waitReader) readLock(key lockKey) *Lock {
	var read hotspot.Lock
	var err error
	if key.monitor != 0 {
		read, err = w.locks.Monitor(key.monitor)
	} else {
		read, err = w.locks.Blocker(key.blocker, key.class)
	}
	if w.disturbed = w.disturbed || err != nil || read.Unmatched; err != nil {
		return nil
	}
	lock := &Lock{Object: read.Object, Class: read.Class, Monitor: key.monitor, Owner: w.threads[read.Owner], ownable: read.Ownable}
	if read.Owner == 0 {
		lock.Unowned = read.Unowned
	} else if lock.Owner == nil {
		lock.Unowned = "its owner has just ended"
	}
	return lock
}
