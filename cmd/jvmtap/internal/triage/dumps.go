package triage

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/jvm/threaddump"
)

// dumps are the thread dumps from before and after the watch. They show the waits that never end.
type dumps struct {
	first, last       *threaddump.Dump
	firstErr, lastErr error
}

// Threads is a dump, or why there is none.
type Threads struct {
	Dump *threaddump.Dump
	Err  error
}

// SetDumps takes the threads from before the watch and from after it.
func (w *Watch) SetDumps(first, last Threads) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.dumps = dumps{first.Dump, last.Dump, first.Err, last.Err}
	w.exited = errors.Is(last.Err, discovery.ErrNoProcess)
}

func (d *dumps) lacksLast() error {
	if d.last == nil {
		return fmt.Errorf("the threads could not be read at the end: %w", cmp.Or(d.lastErr, errNothingSeen))
	}
	return nil
}

func (d *dumps) lacksEither() error {
	if d.first == nil {
		return fmt.Errorf("the threads could not be read at the start: %w", cmp.Or(d.firstErr, errNothingSeen))
	}
	return d.lacksLast()
}

// threadKey tells a thread from any other, a mounted virtual thread from the next on its carrier included.
type threadKey struct{ javaID, virtualID int64 }

func keyOf(t *threaddump.Thread) threadKey { return threadKey{t.JavaID, t.VirtualID} }

// blocker returns the lock whose owner a thread waits for, if that owner is known.
func blocker(t *threaddump.Thread) *threaddump.Lock {
	if t.Wait == nil || t.Wait.Kind == threaddump.Waiting || t.Wait.Lock.Owner == nil || t.Wait.Lock.Owner == t {
		return nil
	}
	return t.Wait.Lock
}

func placed(t *threaddump.Thread) string { return quoted(t.Name) + at(t.Stack) }

func lockName(lock *threaddump.Lock) string {
	if lock.Initialization {
		return "the initialisation of " + lock.Class
	}
	return "a " + lock.Class
}

// ownerOf describes a thread that held a contended lock of the given class at the end of the watch.
func (d *dumps) ownerOf(class string) string {
	if d.last == nil {
		return ""
	}
	for _, t := range d.last.Threads {
		if lock := blocker(t); lock != nil && lock.Class == class {
			return placed(lock.Owner)
		}
	}
	return ""
}
