package observed

import "github.com/jvmtap/jvmtap/hotspot/remote"

// PageIn faults in memory that a BPF stack walk could not read, so that later walks find it resident. It also reads the
// next few pages, which hold the callers' frames if the memory is a swapped-out stack.
func (j *JVM) PageIn(address remote.Address) {
	var pages [32 << 10]byte
	_, _ = j.Process.Memory().ReadAt(pages[:], int64(address)) // The address may have been no pointer at all.
}
