package dump

import (
	"slices"

	"github.com/jvmtap/jvmtap/hotspot/javathread"
)

// stragglers returns the threads that a safepoint waits for. In JDK 8 and 11, a thread that has arrived says
// that it is in the VM until it gets the Safepoint_lock, which is held for as long as another runs Java code.
func stragglers(threads []*Thread, hasSafepointLock bool) (late []*Thread) {
	inJava := func(t *Thread) bool { return t.staysIn(javathread.StateInJava) }
	lockIsHeld := hasSafepointLock && slices.ContainsFunc(threads, inJava)
	for _, t := range threads {
		if inJava(t) || t.staysIn(javathread.StateInVM) && !lockIsHeld {
			late = append(late, t)
		}
	}
	return late
}
