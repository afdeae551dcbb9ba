package hotspot

import (
	"math/rand/v2"
	"slices"
	"strings"
)

// VirtualSample is a random part of a JVM's virtual threads.
type VirtualSample struct {
	VirtualList
	// OneIn is how many threads each stands for.
	OneIn int
	// Total is the number of all. It is the containers' own count. Only the threads that they do not count, those of
	// nested scopes, and the platform threads that they do, are estimated.
	Total int64
}

// Sample reads about so many virtual threads, or all if there are fewer.
func (v *VirtualThreads) Sample(threads int) (VirtualSample, error) {
	if some, err := v.prepare(); !some {
		return VirtualSample{OneIn: 1}, err
	}
	l := v.newListing()
	defer l.lines.release()
	sets := slices.Compact(slices.Sorted(slices.Values(l.topSets())))
	var size int64
	for _, set := range sets {
		l.try(func(r *reader) { size += l.sizeOf(r, l.field(r, set, "map")) })
	}
	oneIn := int(min(max(size, 1)-1, maxSampledThreads))/threads + 1
	members := l.members(sets, stride{first: rand.Int32N(int32(oneIn)), step: int32(oneIn)})
	list, err := l.finish(l.addThreads(members))
	total := int64(len(list.Threads))
	if oneIn > 1 {
		total = max(size+int64(oneIn*(len(list.Threads)-len(members))), 0)
	}
	return VirtualSample{VirtualList: list, OneIn: oneIn, Total: total}, err
}

// maxSampledThreads bounds the size that the containers are believed to have.
const maxSampledThreads = 1 << 26

// sizeOf adds up a ConcurrentHashMap's counters.
func (l *listing) sizeOf(r *reader, entries Object) int64 {
	if entries == 0 {
		return 0
	}
	size := r.i64(l.place(r, entries, "baseCount"))
	for _, cell := range l.elements(r, l.field(r, entries, "counterCells")) {
		size += r.i64(l.place(r, cell, "value"))
	}
	return size
}

func (v *VirtualThreads) place(r *reader, object Object, field string) Address {
	offset := v.fieldsOf(r, v.vm.klassOf(r, object)).offset(field)
	if offset == absent {
		r.fail("no field %s at %s", field, Address(object))
	}
	return Address(object).Add(offset)
}

// elements returns those that are not null, of an array whose length is a power of two.
func (l *listing) elements(r *reader, array Object) []Object {
	elements := l.appendBins(r, nil, array, everyBin)
	for i, element := range elements {
		elements[i] = l.current(r, element)
	}
	return elements
}

// Queued counts the threads that are ready to run and wait for a carrier, as the scheduler does.
func (v *VirtualThreads) Queued() (int64, error) {
	if some, err := v.prepare(); !some {
		return 0, err
	}
	l := v.newListing()
	defer l.lines.release()
	r, queued := &reader{memory: l.lines}, int64(0)
	pool := v.scheduler(r)
	for _, queue := range l.elements(r, l.current(r, l.vm.reference(r, Object(l.place(r, pool, "queues")), 0))) {
		// The base only rises, so reading it last counts no task twice.
		top := r.i32(l.place(r, queue, "top"))
		queued += int64(max(top-r.i32(l.place(r, queue, "base")), 0))
	}
	if !l.epoch.Lasts(v.vm.Epoch()) {
		return 0, errMoved
	}
	return queued, r.err
}

func (v *VirtualThreads) scheduler(r *reader) Object {
	return v.load(r, v.mirror(r, v.klass), v.fieldsOf(r, v.klass).offset("DEFAULT_SCHEDULER"))
}

// Parallelism is how many carriers the scheduler lets run at once.
func (v *VirtualThreads) Parallelism() (carriers int, known bool) {
	if some, _ := v.prepare(); !some {
		return 0, false
	}
	r := v.vm.reader()
	carriers = int(r.i32(v.place(r, v.scheduler(r), "parallelism")))
	return carriers, r.err == nil && carriers > 0
}

// WantedLock returns the class of the lock that an unmounted thread waits for. It is "" if the thread is idle, as on a
// condition or a latch. The rules are those of lock_class in the unwinder.
func (v *VirtualThreads) WantedLock(thread VirtualThread) (class string, witness Witness) {
	const locks = "java.util.concurrent.locks."
	r := v.vm.reader()
	switch {
	case thread.Phase == VirtualBlocked && thread.Monitor != 0:
		object := v.current(r, v.vm.rootAt(r, r.pointer(Address(thread.Monitor).Add(v.monitorObject))))
		class, witness.Field = v.vm.className(r, v.vm.klassOf(r, object)), v.state
	case thread.Phase == VirtualParked && thread.Blocker != 0:
		class, witness.Field = v.vm.className(r, thread.BlockerClass), v.blocker
		shared := strings.HasPrefix(class, locks+"Reentrant") || strings.HasPrefix(class, locks+"StampedLock")
		if !shared && (strings.HasPrefix(class, locks+"Abstract") || !v.hasOwner(r, thread)) {
			return "", Witness{}
		}
	default:
		return "", Witness{}
	}
	witness.Value = r.u32(Address(thread.Object).Add(witness.Field))
	// The witness must be of the wait that was listed. If it is not, it is made to fail.
	if thread.Monitor != 0 && v.states[int32(witness.Value)].phase != VirtualBlocked || thread.Blocker != 0 && v.load(r, thread.Object, v.blocker) != thread.Blocker {
		witness = Witness{Field: v.vm.threads.javaID}
	}
	if r.err != nil {
		return "", Witness{}
	}
	return class, witness
}

func (v *VirtualThreads) hasOwner(r *reader, thread VirtualThread) bool {
	layout, err := v.vm.LockLayout()
	return err == nil && v.vm.isOwnable(r, &layout, thread.BlockerClass) && v.load(r, thread.Blocker, layout.Blocker.Owner) != 0
}

// HasRunContinuations reports whether a virtual thread may have run. It costs one read.
func (vm *VM) HasRunContinuations(layout ContinuationLayout) bool {
	return vm.reader().pointer(layout.ReturnSlot) != 0
}

// Carriers counts the platform threads that have a virtual thread mounted, and those of them that wait with it.
func (vm *VM) Carriers(layout ContinuationLayout) (mounted, pinned int64, err error) {
	threads, err := vm.Threads()
	for _, thread := range threads {
		r := vm.reader()
		entry := func() Address { return r.pointer(Address(thread).Add(layout.Entry)) }
		if entry() == 0 || vm.rootAt(r, r.pointer(Address(thread).Add(vm.threads.virtualObject))) == vm.threadObject(r, thread) {
			continue
		}
		mounted++
		// A carrier that has gone idle meanwhile waits too.
		info, err := vm.ThreadInfo(thread)
		if err == nil && info.Status != ThreadRunnable && entry() != 0 {
			pinned++
		}
	}
	return mounted, pinned, err
}
