package dump

import (
	"slices"
	"time"

	"github.com/jvmtap/jvmtap/hotspot/javathread"
	"github.com/jvmtap/jvmtap/hotspot/vthread"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
)

// looker reads who waits for whom, without stacks or names. That takes no BPF, and far less time than a dump.
type looker struct {
	jvm     *observed.JVM
	virtual *vthread.Reader
}

func newLooker(jvm *observed.JVM) looker {
	return looker{jvm: jvm, virtual: jvm.VM.NewVirtualThreads()}
}

// listThreads tries again, since a thread that starts or ends replaces the list.
func (l looker) listThreads() (threads []javathread.Thread, err error) {
	for range 5 {
		if threads, err = l.jvm.VM.JavaThreads.List(); err == nil {
			break
		}
	}
	return threads, err
}

// look is the hangs that the threads seemed to be in.
type look struct {
	cycles [][]*Thread
	// carriers is nil unless all are pinned.
	carriers []*Thread
	// disturbed says that a GC may have hidden one.
	disturbed bool
}

// look reads the platform threads that it is given, or all, and the virtual threads that list returns.
func (l looker) look(only map[javathread.Thread]bool, list func() *virtuals) (look, error) {
	all, err := l.listThreads()
	if err != nil {
		return look{}, err
	}
	locks, err := l.jvm.VM.NewLocks(all)
	if err != nil {
		return look{}, err
	}
	epoch, virtual := l.jvm.VM.Objects.Epoch(), list()
	var platform []*Thread
	contenders := 0
	if only != nil {
		all = slices.DeleteFunc(slices.Clone(all), func(thread javathread.Thread) bool { return !only[thread] })
	}
	for thread, read := range locks.Waiting(all, &l.jvm.Layout.Thread) {
		t := &Thread{
			Thread: model.Thread{VirtualID: read.VirtualID}, Address: thread, Java: true, Status: Status(read.Status),
			state: read.State, inJavaCall: read.InJavaCall, seen: sighting{read.Entering, read.Awaited, read.Blocker, read.BlockerClass},
		}
		if t.state != javathread.StateBlocked || !t.inJavaCall {
			t.Status = runnable
		}
		platform = append(platform, t)
		if t.mayContend(locks) || t.VirtualID != 0 {
			contenders++
		}
	}
	// It takes two to hang. In a healthy JVM, one thread waits inside the VM for references to handle.
	if contenders < 2 && len(virtual.Threads) == 0 {
		return look{disturbed: !epoch.Lasts(l.jvm.VM.Objects.Epoch())}, nil
	}
	unmounted, disturbed := readWaits(locks, platform, virtual)
	return look{
		cycles: findCycles(withWaits(platform, unmounted)), carriers: pinnedCarriers(platform, locks, l.virtual),
		disturbed: disturbed || !epoch.Lasts(l.jvm.VM.Objects.Epoch()),
	}, nil
}

func (l looker) none() *virtuals { return newVirtuals(l.virtual, vthread.List{}) }
func (l looker) all() *virtuals  { return listVirtuals(l.virtual) }

// confirm returns the cycles that last. Threads that are read at different moments can seem to form a cycle, but
// not time after time when only they are read.
func (l looker) confirm(cycles [][]*Thread) [][]*Thread {
	const agreeing, refuting, tries, pause = 8, 2, 64, 5 * time.Millisecond
	type suspect struct {
		cycle          []*Thread
		agreed, denied int
	}
	suspects := make([]suspect, len(cycles))
	for i, cycle := range cycles {
		suspects[i].cycle = cycle
	}
	undecided := func(s suspect) bool { return s.agreed < agreeing && s.denied < refuting }
	platform, virtual := members(cycles)
	for try := 0; try < tries && slices.ContainsFunc(suspects, undecided); try++ {
		time.Sleep(pause)
		later, err := l.look(platform, func() *virtuals {
			l.update(virtual)
			return newVirtuals(l.virtual, vthread.List{Threads: virtual})
		})
		if err != nil {
			return nil
		}
		seen := map[hangKey]bool{}
		for _, cycle := range later.cycles {
			seen[keyOf(cycle)] = true
		}
		for i := range suspects {
			if s := &suspects[i]; seen[keyOf(s.cycle)] {
				s.agreed++
			} else if !later.disturbed {
				s.denied++
			}
		}
	}
	var lasting [][]*Thread
	for _, s := range suspects {
		if s.agreed >= agreeing && s.denied < refuting {
			lasting = append(lasting, s.cycle)
		}
	}
	return lasting
}

func members(cycles [][]*Thread) (platform map[javathread.Thread]bool, virtual []vthread.Thread) {
	platform = map[javathread.Thread]bool{}
	for _, t := range slices.Concat(cycles...) {
		if t.Unmounted() {
			virtual = append(virtual, *t.listed)
		} else {
			platform[t.Address] = true
		}
	}
	return platform, virtual
}

// update reads threads again, in place. If a GC has moved one, it takes a whole list to find it.
func (l looker) update(threads []vthread.Thread) {
	moved := l.virtual.Update(threads)
	if len(moved) == 0 {
		return
	}
	whole := l.all()
	for _, i := range moved {
		if id := threads[i].ID; whole.lists(id) {
			threads[i] = *whole.find(id)
		} else {
			threads[i] = vthread.Thread{ID: id}
		}
	}
}
