package vthread

import (
	"math/rand/v2"
	"slices"

	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
)

// Sample is a random subset of a JVM's virtual threads.
type Sample struct {
	List
	// OneIn is the number of threads that each sampled one represents.
	OneIn int
	// Total is the number of all virtual threads. It is based on the containers' own counts, with two estimated
	// corrections: for threads in nested scopes, which they omit, and for platform threads, which they include.
	Total int64
}

// Sample reads about the given number of virtual threads, or all if there are fewer.
func (v *Reader) Sample(threads int) (Sample, error) {
	if some, err := v.prepare(); !some {
		return Sample{OneIn: 1}, err
	}
	l := v.newListing()
	defer l.lines.Release()
	sets := slices.Compact(slices.Sorted(slices.Values(l.topSets())))
	var size int64
	for _, set := range sets {
		l.try(func(r *remote.Reader) { size += l.sizeOf(r, l.field(r, set, "map")) })
	}
	oneIn := int(min(max(size, 1)-1, maxSampledThreads))/threads + 1
	members := l.members(sets, stride{first: rand.Int32N(int32(oneIn)), step: int32(oneIn)})
	list, err := l.finish(l.addThreads(members))
	total := int64(len(list.Threads))
	if oneIn > 1 {
		total = max(size+int64(oneIn*(len(list.Threads)-len(members))), 0)
	}
	return Sample{List: list, OneIn: oneIn, Total: total}, err
}

// maxSampledThreads caps the size that the containers claim to have.
const maxSampledThreads = 1 << 26

// sizeOf returns the size of a ConcurrentHashMap, by adding up its counters.
func (l *listing) sizeOf(r *remote.Reader, entries oops.Object) int64 {
	if entries == 0 {
		return 0
	}
	size := r.I64(l.fieldAddress(r, entries, "baseCount"))
	for _, cell := range l.elements(r, l.field(r, entries, "counterCells")) {
		size += r.I64(l.fieldAddress(r, cell, "value"))
	}
	return size
}

func (v *Reader) fieldAddress(r *remote.Reader, object oops.Object, field string) remote.Address {
	offset := v.fieldsOf(r, v.objects.KlassOf(r, object)).Offset(field)
	if offset == vmstructs.Absent {
		r.Fail("no field %s at %s", field, remote.Address(object))
	}
	return remote.Address(object).Add(offset)
}

// elements returns the non-null elements of an array whose length is a power of two.
func (l *listing) elements(r *remote.Reader, array oops.Object) []oops.Object {
	elements := l.appendBins(r, nil, l.openTable(r, array), everyBin)
	for i, element := range elements {
		elements[i] = l.current(r, element)
	}
	return elements
}

// Queued counts the threads that are ready to run and wait for a carrier, as the scheduler does.
func (v *Reader) Queued() (int64, error) {
	if some, err := v.prepare(); !some {
		return 0, err
	}
	l := v.newListing()
	defer l.lines.Release()
	r, queued := &remote.Reader{Memory: l.lines}, int64(0)
	pool := v.scheduler(r)
	for _, queue := range l.elements(r, l.current(r, l.objects.Reference(r, oops.Object(l.fieldAddress(r, pool, "queues")), 0))) {
		// A queue's base only increases, so reading it after its top counts no task twice.
		top := r.I32(l.fieldAddress(r, queue, "top"))
		queued += int64(max(top-r.I32(l.fieldAddress(r, queue, "base")), 0))
	}
	if !l.epoch.Lasts(v.objects.Epoch()) {
		return 0, oops.ErrMoved
	}
	return queued, r.Err
}

func (v *Reader) scheduler(r *remote.Reader) oops.Object {
	return v.load(r, v.mirror(r, v.klass), v.fieldsOf(r, v.klass).Offset("DEFAULT_SCHEDULER"))
}

// Parallelism returns how many carriers the scheduler lets run at once.
func (v *Reader) Parallelism() (carriers int, known bool) {
	if some, _ := v.prepare(); !some {
		return 0, false
	}
	r := v.vm.NewReader()
	carriers = int(r.I32(v.fieldAddress(r, v.scheduler(r), "parallelism")))
	return carriers, r.Err == nil && carriers > 0
}
