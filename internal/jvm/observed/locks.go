package observed

import (
	"github.com/jvmtap/jvmtap/hotspot/locking"
	"github.com/jvmtap/jvmtap/unwinder"
)

// ParkBlocker returns the path by which BPF reads the object that the current thread is parking on. On the carrier of a
// pinned virtual thread, it leads to the virtual thread's. Call ReadLayout first.
func (j *JVM) ParkBlocker(layout locking.LockLayout) unwinder.Path {
	if mounted := j.Layout.Thread.VirtualObject; mounted != 0 {
		return unwinder.CurrentThread().Pointer(mounted).Root(0).Reference(layout.ParkBlocker)
	}
	return j.ThreadObject().Reference(layout.ParkBlocker)
}
