package viewer

import (
	"os"
	"runtime/debug"
)

// heapLimit is what the garbage of the files that are read may fill. The heap exceeds it if it must.
const heapLimit = 160 << 20

// LimitGarbage tunes Go's collector for a process that is only a viewer, unless GOMEMLIMIT is set.
func LimitGarbage() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(400)
		debug.SetMemoryLimit(heapLimit)
	}
}
