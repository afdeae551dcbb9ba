package threaddump

import (
	"slices"

	"github.com/jvmtap/jvmtap/hotspot/javathread"
)

// FindStragglers returns the threads that a safepoint is waiting for. hasSafepointLock is for JDK 8 and 11. There, a
// thread that has reached the safepoint stays "in VM" until it gets the Safepoint_lock, which is held for as long as any
// thread runs Java code.
func FindStragglers(threads []*Thread, hasSafepointLock bool) (late []*Thread) {
	inJava := func(t *Thread) bool { return t.StaysIn(javathread.StateInJava) }
	lockIsHeld := hasSafepointLock && slices.ContainsFunc(threads, inJava)
	for _, t := range threads {
		if inJava(t) || t.StaysIn(javathread.StateInVM) && !lockIsHeld {
			late = append(late, t)
		}
	}
	return late
}
