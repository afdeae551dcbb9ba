package dumper

import (
	"sync"

	"github.com/jvmtap/jvmtap/hotspot"
	"github.com/jvmtap/jvmtap/hotspot/javathread"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
)

// identity holds the facts about a thread that need not be read at the same moment as its stack.
type identity struct {
	tid  javathread.TID
	name string
	info javathread.Info
}

// startReadingIdentities calls readIdentities on a new goroutine, and returns a function that waits for the result.
// That goroutine has its own Guard, since the caller's does not cover it.
func startReadingIdentities(vm *hotspot.VM, threads []javathread.Thread) (await func() (map[javathread.Thread]identity, error)) {
	var identities map[javathread.Thread]identity
	var err error
	var reading sync.WaitGroup
	reading.Go(func() {
		err = observed.Guard(func() error {
			identities = readIdentities(vm, threads)
			return nil
		})
	})
	return func() (map[javathread.Thread]identity, error) {
		reading.Wait()
		return identities, err
	}
}

// readIdentities reads the identity of each thread, and leaves out any that cannot be read. With many threads it takes
// as long as walking their stacks.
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
