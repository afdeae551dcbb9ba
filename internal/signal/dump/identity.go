package dump

import (
	"github.com/jvmtap/jvmtap/hotspot"
	"github.com/jvmtap/jvmtap/hotspot/javathread"
)

// identity is what does not change from one moment of a thread to the next.
type identity struct {
	tid  javathread.TID
	name string
	info javathread.Info
}

// readIdentities leaves out a thread that cannot be read. With many threads it takes as long as the kernel's walks.
func readIdentities(vm *hotspot.VM, threads []javathread.Thread) map[javathread.Thread]identity {
	identities := make(map[javathread.Thread]identity, len(threads))
	for info, err := range vm.JavaThreads.Infos(threads) {
		thread := threads[0]
		threads = threads[1:]
		if err != nil {
			continue
		}
		tid := vm.JavaThreads.TID(thread)
		if name, err := vm.JavaThreads.Name(thread, tid); err == nil {
			identities[thread] = identity{tid, name, info}
		}
	}
	return identities
}
