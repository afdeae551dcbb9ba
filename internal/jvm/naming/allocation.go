package naming

import (
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/internal/jvm/inlining"
	"github.com/jvmtap/jvmtap/unwinder"
)

// AllocationFrame takes the top frame of a thread that is initialising a new object, and returns the frame that it
// would have if that allocation had called the JVM. tlabTop is the offset of that field in a JavaThread.
func (n *Namer) AllocationFrame(frame unwinder.Frame, tlabTop remote.Offset) (unwinder.Frame, bool) {
	if frame.Kind != unwinder.Compiled {
		frame.Interrupted = false
		return frame, frame.Kind == unwinder.Interpreted
	}
	nmethod, err := n.code.NMethod(frame.Address, frame.Cookie)
	if err != nil {
		return frame, false
	}
	// Either the JVM itself is making the object, or a stub is filling it.
	if !frame.Interrupted && nmethod.Attribute(frame.Address-1) == frame.Address {
		return frame, true
	}
	body, err := n.code.Body(nmethod)
	if err != nil {
		return frame, false
	}
	call, found := inlining.AllocationCall(&body, nmethod.Tier, frame.Address, tlabTop)
	frame.Address, frame.Interrupted = call, false
	return frame, found
}
