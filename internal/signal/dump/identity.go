package dump

import "github.com/jvmtap/jvmtap/hotspot"

// identity is what does not change from one moment of a thread to the next.
type identity struct {
	tid  hotspot.TID
	name string
	info hotspot.ThreadInfo
}

// readIdentities leaves out a thread that cannot be read. With many threads it takes as long as the kernel's walks.
func readIdentities(vm *hotspot.VM, threads []hotspot.Thread) map[hotspot.Thread]identity {
	identities := make(map[hotspot.Thread]identity, len(threads))
	for info, err := range vm.ThreadInfos(threads) {
		thread := threads[0]
		if threads = threads[1:]; err != nil {
			continue
		}
		tid := vm.TID(thread)
		if name, err := vm.ThreadName(thread, tid); err == nil {
			identities[thread] = identity{tid, name, info}
		}
	}
	return identities
}
