package vthread

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/hotspot/remote"
)

// Handle finds a thread again, even after a GC has moved it.
type Handle struct {
	container containerID
	// hash is that of the thread's entry in its container.
	hash int32
}

// containerID identifies a container for as long as it exists. It is zero for the root container.
type containerID struct {
	kind containerKind
	// number is the hash of an executor's entry in the registry, the JavaThread of a platform thread, or the hash in the
	// Handle of a virtual one.
	number int64
}

type containerKind uint8

const (
	executor containerKind = iota + 1
	platformScope
	virtualScope
)

// Chance says how likely a Draw was to find a thread.
type Chance struct {
	// OneIn is the inverse of that probability, and so the number of threads that this one represents.
	OneIn float64
	// Crowded says that the thread is one of too many to be found each time, unless it is asked for.
	Crowded bool
}

// step returns the chance after a further choice of one in some number. What was asked for is chosen for certain.
func (c Chance) step(oneIn int, asked bool) Chance {
	c.Crowded = c.Crowded || oneIn > 1
	if !asked {
		c.OneIn *= float64(oneIn)
	}
	return c
}

// Drawn is a thread that Draw has found.
type Drawn struct {
	Thread
	Chance
	Handle Handle
	// Socket is the file descriptor for which a parked thread waits in the JDK's poller, or 0.
	Socket int32
	// Witnesses hold for as long as the thread is in the same wait.
	Witnesses [3]Witness
}

// Witness is four bytes of the JVM's memory, with the value that they had. A zero Witness always holds.
type Witness struct {
	Address remote.Address
	Value   uint32
}

func witness(r *remote.Reader, at remote.Address) Witness { return Witness{at, r.U32(at)} }

const (
	// drawnContainers is about how many executors a Draw reads, and how many platform threads it checks for scopes.
	drawnContainers = 16
	// maxDrawnEntries bounds the map entries that a Draw visits. It takes a few hundred, unless a map is corrupt.
	maxDrawnEntries = 1 << 13
)

// container is a set of threads that a Draw has reached.
type container struct {
	id containerID
	Chance
	threads hashMap
	size    int64
}

// drawing is one Draw.
type drawing struct {
	*listing
	// r is for the reads whose failure spoils the whole Draw.
	r     *remote.Reader
	count int
	// asked has the hashes of the threads to find for certain.
	asked   map[containerID][]int32
	drawn   []Drawn
	seen    map[int64]bool
	sockets sockets
	// vacant is what the sweep's window holds now.
	vacant []uint64
}

// Draw reads about count virtual threads at random, and those that are asked for and still exist. Its cost does not
// depend on the number of threads. The sum of any quantity over the result, weighted by OneIn, is an unbiased estimate of
// its sum over all threads.
//
// It fails with oops.ErrMoved if a GC interfered. With ErrUntracked, it still returns the threads that it could find.
func (v *Reader) Draw(count int, asked []Handle) ([]Drawn, error) {
	if some, err := v.prepare(); !some {
		return nil, err
	}
	l := v.newListing()
	defer l.lines.Release()
	l.budget = maxDrawnEntries
	d := &drawing{listing: l, count: count, asked: map[containerID][]int32{}, seen: map[int64]bool{}}
	for _, handle := range asked {
		d.asked[handle.container] = append(d.asked[handle.container], handle.hash)
	}
	l.try(func(r *remote.Reader) {
		d.r = r
		containers := d.topContainers()
		d.askForNewcomers(containers)
		for len(containers) > 0 && l.budget >= 0 {
			containers = d.drawFrom(containers)
		}
	})
	switch {
	case l.budget < 0:
		return nil, remote.ErrCorrupt
	case d.r.Err != nil:
		return nil, l.Gap
	case !l.epoch.Lasts(v.objects.Epoch()):
		return nil, oops.ErrMoved
	}
	v.sweep.advance(d.vacant)
	return d.drawn, l.Gap
}

func (d *drawing) appendContainer(containers []container, id containerID, chance Chance, set oops.Object) []container {
	if set == 0 {
		return containers
	}
	c := container{id: id, Chance: chance, threads: d.openMap(d.r, set)}
	c.size = d.sizeOf(d.r, c.threads.object)
	return append(containers, c)
}

// topContainers returns the root container, some of the executors, and the scopes of some platform threads.
func (d *drawing) topContainers() []container {
	certain := Chance{OneIn: 1}
	root, registry := d.roots(d.r)
	containers := d.appendContainer(nil, containerID{}, certain, root)

	var askedExecutors []int32
	for id := range d.asked {
		if id.kind == executor {
			askedExecutors = append(askedExecutors, int32(id.number))
		}
	}
	executors := d.openMap(d.r, registry)
	some := selectionFor(executors, d.sizeOf(d.r, executors.object), drawnContainers)
	for _, weak := range d.choose(executors, some, askedExecutors) {
		chance := certain.step(some.oneIn(), slices.Contains(askedExecutors, weak.hash))
		containers = d.appendContainer(containers, containerID{executor, int64(weak.hash)}, chance, d.setOf(d.r, d.field(d.r, weak.key, "referent")))
	}

	platform, _ := d.threads.List() // A failure loses only the tasks of their scopes.
	oneIn := (len(platform)-1)/drawnContainers + 1
	chosen := rand.N(oneIn)
	for i, thread := range platform {
		id := containerID{platformScope, int64(thread)}
		asked := d.asked[id] != nil
		if asked || d.count > 0 && i%oneIn == chosen {
			r := &remote.Reader{Memory: d.lines} // The thread may have ended.
			for _, set := range d.scopeSets(r, d.current(r, d.threads.Object(r, thread))) {
				containers = d.appendContainer(containers, id, certain.step(oneIn, asked), set)
			}
		}
	}
	return containers
}

// selection is a way to choose some of a map's bins: every step-th one, in one of some equal parts of its table.
type selection struct{ parts, step int }

func (s selection) oneIn() int { return s.parts * s.step }

// selectionFor returns a selection that has about share of a map's entries. A thread's hash is its id, so adjacent bins
// have threads of the same age, and a step gives the better sample. But a map never shrinks, and one that is now nearly
// empty has too many bins to read one by one.
func selectionFor(m hashMap, size int64, share int) selection {
	const maxSingleBins = 512
	s := selection{parts: 1, step: max(int(min(size, maxBins)-1)/share, 0) + 1}
	if s.step > 2 {
		s.step |= 1 // Threads of two kinds often alternate.
	}
	if longest := max(m.tables[0].length, m.tables[1].length); longest/s.step > maxSingleBins {
		s.parts = (longest-1)/maxWindow + 1
	}
	return s
}

// choose returns the entries with the asked hashes, and those in a random selection of a map's bins.
func (d *drawing) choose(m hashMap, s selection, asked []int32) (entries []entry) {
	for _, hash := range slices.Compact(slices.Sorted(slices.Values(asked))) {
		entries = append(entries, d.withHash(d.r, m, hash)...)
	}
	if d.count == 0 {
		return entries
	}
	add := func(t table, index int) {
		entries = append(entries, slices.DeleteFunc(d.bin(d.r, t, index), func(e entry) bool { return slices.Contains(asked, e.hash) })...)
	}
	part, first := rand.N(s.parts), rand.N(s.step)
	for _, t := range m.tables {
		from, to := part*t.length/s.parts, (part+1)*t.length/s.parts
		if to-from > maxWindow {
			for index := from + first; index < to; index += s.step {
				add(t, index)
			}
			continue
		}
		for index, occupied := range d.occupied(d.r, t, from, to) {
			if occupied && index%s.step == first {
				add(t, index)
			}
		}
	}
	return entries
}

// drawFrom adds threads of each container, and returns the scopes that those have opened. The containers get equal
// shares, so a small one is read whole even beside a large one.
func (d *drawing) drawFrom(containers []container) (scopes []container) {
	slices.SortFunc(containers, func(a, b container) int { return cmp.Compare(a.size, b.size) })
	left := d.count
	for i, c := range containers {
		share := max(left/(len(containers)-i), 1)
		left -= int(min(max(c.size, 0), int64(share)))
		some := selectionFor(c.threads, c.size, share)
		for _, found := range d.choose(c.threads, some, d.asked[c.id]) {
			scope := containerID{virtualScope, int64(found.hash)}
			chance := c.step(some.oneIn(), slices.Contains(d.asked[c.id], found.hash))
			if !d.add(found.key, Handle{c.id, found.hash}, chance) {
				continue
			}
			for _, set := range d.scopeSets(d.r, found.key) {
				scopes = d.appendContainer(scopes, scope, chance, set)
			}
		}
	}
	return scopes
}

// add reads a thread, and reports whether it is a live virtual thread that is new to this Draw.
func (d *drawing) add(object oops.Object, handle Handle, chance Chance) bool {
	r, at := d.r, remote.Address(object)
	if klass := d.objects.KlassOf(r, object); klass != d.klass && d.threads.IsThreadClass(klass) {
		return false
	}
	// The witnesses are read first, so that they cannot be of a later wait.
	state, blocker := witness(r, at.Add(d.state)), witness(r, at.Add(d.blocker))
	thread := Drawn{Thread: d.read(r, object), Chance: chance, Handle: handle}
	if r.Err != nil || thread.Phase == Idle || d.seen[thread.ID] {
		return false
	}
	thread.Witnesses[0] = state
	switch {
	case thread.Blocker != 0:
		// That outlasts the state: a thread that was unparked has the same stack until it runs.
		thread.Witnesses[0] = blocker
	case thread.Monitor != 0:
		thread.Witnesses[1] = witness(r, at.Add(d.waiter))
		_, slot := d.monitorOf(r.Pointer(at.Add(d.waiter)))
		thread.Witnesses[2] = Witness{slot, uint32(thread.Monitor)}
	case thread.Phase == Parked:
		thread.Socket, thread.Witnesses[1], thread.Witnesses[2] = d.socketOf(object)
	}
	d.drawn, d.seen[thread.ID] = append(d.drawn, thread), true
	return true
}
