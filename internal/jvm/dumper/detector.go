package dumper

import (
	"context"
	"slices"
	"time"

	"github.com/jvmtap/jvmtap/hotspot/javathread"
	"github.com/jvmtap/jvmtap/hotspot/vthread"
	"github.com/jvmtap/jvmtap/internal/cputime"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/jvm/threaddump"
	"github.com/jvmtap/jvmtap/internal/model"
)

// Detector finds hangs by reading which thread waits for which, without stacks or names. That needs no BPF, and takes
// far less time than a dump. It is not safe for concurrent use.
type Detector struct {
	jvm     *observed.JVM
	virtual *vthread.Reader
}

// NewDetector returns a Detector for a JVM whose Layout has been read.
func NewDetector(jvm *observed.JVM) *Detector {
	return &Detector{jvm: jvm, virtual: jvm.VM.NewVirtualThreads()}
}

// listThreads lists the platform threads. It retries, since a thread that starts or ends replaces the list.
func (d *Detector) listThreads() (threads []javathread.Thread, err error) {
	for range 5 {
		if threads, err = d.jvm.VM.JavaThreads.List(); err == nil {
			break
		}
	}
	return threads, err
}

// Hangs is the result of one check. The threads are read at different moments, so its Cycles need Confirm.
type Hangs struct {
	Cycles [][]*threaddump.Thread
	// PinnedCarriers is nil unless all carriers are pinned.
	PinnedCarriers []*threaddump.Thread
	// ListingCost is the CPU time that it took to list the virtual threads, and VirtualGap why some of them may be missing.
	ListingCost time.Duration
	VirtualGap  error
	// disturbed says that a GC may have hidden a hang.
	disturbed bool
}

// Check reads all platform threads once. If withVirtual is set, it reads the unmounted virtual threads too.
func (d *Detector) Check(withVirtual bool) (Hangs, error) {
	virtual := newVirtuals(d.virtual, vthread.List{})
	var cost time.Duration
	hangs, err := d.read(nil, func() *virtuals {
		if layout := d.jvm.Layout.Continuation; withVirtual && (layout.ReturnSlot == 0 || layout.HasRun(d.jvm.VM.VM)) {
			cost = cputime.Of(func() { virtual = d.all() })
		}
		return virtual
	})
	hangs.ListingCost, hangs.VirtualGap = cost, virtual.Gap
	return hangs, err
}

// Queued counts the virtual threads that are ready to run and wait for a carrier.
func (d *Detector) Queued() (int64, error) { return d.virtual.Queued() }

// read finds the hangs among some platform threads, or all if only is nil, and the virtual threads that list returns.
func (d *Detector) read(only map[javathread.Thread]bool, list func() *virtuals) (Hangs, error) {
	all, err := d.listThreads()
	if err != nil {
		return Hangs{}, err
	}
	locks, err := d.jvm.VM.NewLocks(all)
	if err != nil {
		return Hangs{}, err
	}
	epoch, virtual := d.jvm.VM.Objects.Epoch(), list()
	var platform []*threaddump.Thread
	contenders := 0
	if only != nil {
		all = slices.DeleteFunc(slices.Clone(all), func(thread javathread.Thread) bool { return !only[thread] })
	}
	for thread, read := range locks.Waiting(all, &d.jvm.Layout.Thread) {
		t := &threaddump.Thread{
			Thread: model.Thread{VirtualID: read.VirtualID}, Address: thread, Java: true, Status: threaddump.Status(read.Status),
			VMState: read.State, InJavaCall: read.InJavaCall,
			Target: threaddump.WaitTarget{Entering: read.Entering, Waiting: read.Awaited, Blocker: read.Blocker, BlockerClass: read.BlockerClass},
		}
		if t.VMState != javathread.StateBlocked || !t.InJavaCall {
			t.Status = threaddump.Runnable
		}
		platform = append(platform, t)
		if mayContend(t, locks) || t.VirtualID != 0 {
			contenders++
		}
	}
	// A hang needs two threads. Even a healthy JVM has one candidate: the Reference Handler, which waits inside the VM.
	if contenders < 2 && len(virtual.Threads) == 0 {
		return Hangs{disturbed: !epoch.Lasts(d.jvm.VM.Objects.Epoch())}, nil
	}
	unmounted, disturbed := readWaits(locks, platform, virtual)
	return Hangs{
		Cycles: threaddump.FindCycles(threaddump.WithWaits(platform, unmounted)), PinnedCarriers: pinnedCarriers(platform, locks, d.virtual),
		disturbed: disturbed || !epoch.Lasts(d.jvm.VM.Objects.Epoch()),
	}, nil
}

func (d *Detector) all() *virtuals { return listVirtuals(d.virtual) }

// Confirm returns those of the cycles that are real deadlocks. Threads that are read at different moments can appear to
// form a cycle, but not many times in a row when only they are read. It returns nil if ctx ends first.
func (d *Detector) Confirm(ctx context.Context, cycles [][]*threaddump.Thread) [][]*threaddump.Thread {
	const agreeing, refuting, tries, pause = 8, 2, 64, 5 * time.Millisecond
	type suspect struct {
		cycle          []*threaddump.Thread
		agreed, denied int
	}
	suspects := make([]suspect, len(cycles))
	for i, cycle := range cycles {
		suspects[i].cycle = cycle
	}
	undecided := func(s suspect) bool { return s.agreed < agreeing && s.denied < refuting }
	platform, virtual := members(cycles)
	for try := 0; try < tries && slices.ContainsFunc(suspects, undecided); try++ {
		if sleep(ctx, pause) != nil {
			return nil
		}
		later, err := d.read(platform, func() *virtuals {
			d.update(virtual)
			return newVirtuals(d.virtual, vthread.List{Threads: virtual})
		})
		if err != nil {
			return nil
		}
		seen := map[threaddump.HangKey]bool{}
		for _, cycle := range later.Cycles {
			seen[threaddump.KeyOf(cycle)] = true
		}
		for i := range suspects {
			if s := &suspects[i]; seen[threaddump.KeyOf(s.cycle)] {
				s.agreed++
			} else if !later.disturbed {
				s.denied++
			}
		}
	}
	var lasting [][]*threaddump.Thread
	for _, s := range suspects {
		if s.agreed >= agreeing && s.denied < refuting {
			lasting = append(lasting, s.cycle)
		}
	}
	return lasting
}

func members(cycles [][]*threaddump.Thread) (platform map[javathread.Thread]bool, virtual []vthread.Thread) {
	platform = map[javathread.Thread]bool{}
	for _, t := range slices.Concat(cycles...) {
		if t.Unmounted() {
			virtual = append(virtual, *t.Listed)
		} else {
			platform[t.Address] = true
		}
	}
	return platform, virtual
}

// update reads virtual threads again, in place. If a GC has moved one, it lists all of them to find it.
func (d *Detector) update(threads []vthread.Thread) {
	moved := d.virtual.Update(threads)
	if len(moved) == 0 {
		return
	}
	whole := d.all()
	for _, i := range moved {
		if id := threads[i].ID; whole.lists(id) {
			threads[i] = *whole.find(id)
		} else {
			threads[i] = vthread.Thread{ID: id}
		}
	}
}
