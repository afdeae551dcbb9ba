package observed

import "github.com/jvmtap/jvmtap/hotspot/remote"

// PageIn reads memory that a walk could not, so that later walks find it resident. It reads on for a few
// pages, where a swapped-out stack has its callers.
func (j *JVM) PageIn(address remote.Address) {
	var pages [32 << 10]byte
	_, _ = j.Process.Memory().ReadAt(pages[:], int64(address)) // The address may have been no pointer at all.
}
