package threaddump

import (
	"fmt"
	"slices"
)

// Blocker returns the thread that must release a lock before this one can continue, or nil.
func (t *Thread) Blocker() *Thread {
	if !t.Wait.Contends() {
		return nil
	}
	return t.Wait.Lock.Owner
}

// FindCycles returns each deadlock among these threads once, without the threads that only wait behind it. A wait with a
// timeout ends by itself, so it is not part of a deadlock.
func FindCycles(threads []*Thread) [][]*Thread {
	var cycles [][]*Thread
	visited := map[*Thread]bool{}
	for _, thread := range threads {
		var path []*Thread
		for ; thread != nil && !visited[thread] && thread.Status&Timed == 0; thread = thread.Blocker() {
			visited[thread], path = true, append(path, thread)
		}
		// A thread that owns the lock that it waits for has just acquired it, so a cycle needs two threads.
		if start := slices.Index(path, thread); start >= 0 && len(path)-start > 1 {
			cycles = append(cycles, path[start:])
		}
	}
	return cycles
}

// HangKey identifies a hang. It is equal for the same threads, in any order, carrying the same virtual threads.
type HangKey string

// KeyOf returns the HangKey of some threads.
func KeyOf(threads []*Thread) HangKey {
	parts := make([]string, len(threads))
	for i, t := range threads {
		parts[i] = fmt.Sprint(t.Address, "/", t.VirtualID)
	}
	slices.Sort(parts)
	return HangKey(fmt.Sprint(parts))
}

// WithWaits joins lists of threads, and keeps those that have a Wait.
func WithWaits(threads ...[]*Thread) []*Thread {
	return slices.DeleteFunc(slices.Concat(threads...), func(t *Thread) bool { return t.Wait == nil })
}

// Contention is a lock and the threads that wait for its owner to release it.
type Contention struct {
	*Lock
	Waiters []*Thread
}

// Contentions returns the locks that threads are waiting to acquire, starting with the one that has the most waiters.
func (d *Dump) Contentions() []*Contention {
	var all []*Contention
	byLock := map[*Lock]*Contention{}
	for _, t := range WithWaits(d.Threads, d.Involved) {
		// A parked virtual thread counts only if its lock is held, since each of a million may wait on its own latch.
		if !t.Wait.Contends() || t.Wait.Lock.Owner == t || t.Unmounted() && !t.Wait.Lock.IsHeld() && t.Wait.Kind == Parking {
			continue
		}
		c := byLock[t.Wait.Lock]
		if c == nil {
			c = &Contention{Lock: t.Wait.Lock}
			byLock[c.Lock], all = c, append(all, c)
		}
		c.Waiters = append(c.Waiters, t)
	}
	slices.SortStableFunc(all, func(a, b *Contention) int { return len(b.Waiters) - len(a.Waiters) })
	return all
}
