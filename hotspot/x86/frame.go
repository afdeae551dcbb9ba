package x86

import (
	"fmt"

	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
)

// FramePointer is the number of the register rbp. It is the only register that compiled Java code preserves across a call.
const FramePointer = rbp

// MethodSlot is where an interpreted frame stores its Method, in words from the frame pointer.
const MethodSlot = -3

// MonitorTopSlots are the candidates for the last slot of an interpreted frame's fixed part, in words from the frame
// pointer. That slot points to the newest monitor. It is the eighth in JDK 8, and the ninth in later releases.
var MonitorTopSlots = [...]int{-8, -9}

// CheckFrames returns ErrUnsupported for a JVM that does not build x86 frames.
func CheckFrames(tables *vmstructs.Tables) error {
	_, zero := tables.Constants["ZeroFrame::frame_type_off"]
	lacksFP := tables.Optional("JavaFrameAnchor::_last_Java_fp") == vmstructs.Absent && tables.Optional("JavaFrameAnchor::_last_Java_sp") != vmstructs.Absent
	if zero || lacksFP {
		return fmt.Errorf("%w: it has no x86 frames, so it is probably the Zero VM; run the server VM", vmstructs.ErrUnsupported)
	}
	return nil
}
