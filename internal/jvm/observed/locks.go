package observed

import (
	"github.com/jvmtap/jvmtap/hotspot/locking"
	"github.com/jvmtap/jvmtap/unwinder"
)

// ParkBlocker leads to the object that the current thread parks on: a pinned virtual thread's, on its carrier.
// It needs ReadLayout.
func (j *JVM) ParkBlocker(layout locking.LockLayout) unwinder.Path {
	if mounted := j.Layout.Thread.VirtualObject; mounted != 0 {
		return unwinder.CurrentThread().Pointer(mounted).Root(0).Reference(layout.ParkBlocker)
	}
	return j.ThreadObject().Reference(layout.ParkBlocker)
}
