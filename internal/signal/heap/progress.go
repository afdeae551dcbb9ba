package heap

import "sync/atomic"

// Progress is how far a scan is. It may be read while the scan runs.
type Progress struct {
	// ReachedBytes is what a traversal has counted so far, and 0 during a walk.
	ReachedBytes atomic.Int64
	// Thrashing is set once the scan has found that the JVM does little but full GCs.
	Thrashing atomic.Bool
}
