package vthread

import (
	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/hotspot/remote"
)

// pollerClass looks for sun.nio.ch.Poller, which is loaded when a virtual thread first waits for a socket.
type pollerClass struct {
	klass oops.Klass
	// newest is the class at which the last search began. The next one ends there.
	newest oops.Klass
}

func (p *pollerClass) find(objects *oops.Objects) oops.Klass {
	if p.klass != 0 {
		return p.klass
	}
	var newest oops.Klass
	for klass, name := range objects.Subclasses(0) {
		if name == "sun.nio.ch.Poller" {
			p.klass = klass
		}
		if klass == 0 || p.klass != 0 {
			return p.klass
		}
		if newest == 0 {
			newest = klass
		}
		if klass == p.newest {
			break
		}
	}
	p.newest = newest
	return 0
}

// sockets is what one Draw has read of the JDK's pollers, each of which maps file descriptors to the threads that wait for
// them.
type sockets struct {
	// groups has arrays of pollers. A descriptor's low bits choose one poller of each.
	groups  [][]oops.Object
	maps    map[oops.Object]hashMap
	waiters map[int32][]oops.Object
}

// socketOf returns the descriptor for which a parked thread waits, or 0, and two witnesses of that wait.
//
// Searching the pollers for the thread would take as long as there are connections. But Poller.poll needs the descriptor
// again when it wakes, so that is among the numbers in the newest frames, and the pollers say which one it is.
func (d *drawing) socketOf(thread oops.Object) (fd int32, tail, slot Witness) {
	const searched, maxDescriptor, maxLookups = 2048, 1 << 24, 64
	if d.sockets.maps == nil {
		d.sockets = sockets{groups: d.pollerGroups(), maps: map[oops.Object]hashMap{}, waiters: map[int32][]oops.Object{}}
	}
	if len(d.sockets.groups) == 0 {
		return 0, Witness{}, Witness{}
	}
	r := &remote.Reader{Memory: d.lines} // The thread may run meanwhile.
	continuation := d.field(r, thread, "cont")
	tail = witness(r, d.fieldAddress(r, continuation, "tail"))
	chunk := d.field(r, continuation, "tail")
	top, size := int(r.I32(d.fieldAddress(r, chunk, "sp"))), int(r.I32(d.fieldAddress(r, chunk, "size")))
	start := remote.Address(chunk).Add(remote.Offset(d.layoutHelper(r, chunk) &^ 1)).Word(top)
	frames := r.Block(start, min((size-top)*remote.WordSize, searched), searched)
	known := len(d.sockets.waiters)
	for at := remote.Offset(0); int(at) < len(frames) && len(d.sockets.waiters) < known+maxLookups; at += 4 {
		fd = frames.I32(at)
		if fd <= 0 || fd >= maxDescriptor {
			continue
		}
		for _, waiter := range d.waitersFor(fd) {
			if waiter == thread {
				return fd, tail, Witness{start.Add(at), uint32(fd)}
			}
		}
	}
	return 0, Witness{}, Witness{}
}

func (d *drawing) waitersFor(fd int32) []oops.Object {
	waiters, known := d.sockets.waiters[fd]
	if known {
		return waiters
	}
	r := &remote.Reader{Memory: d.lines}
	for _, group := range d.sockets.groups {
		poller := group[int(fd)%len(group)]
		threads, opened := d.sockets.maps[poller]
		if !opened {
			threads = d.openMap(r, poller)
			d.sockets.maps[poller] = threads
		}
		// This is how the map spreads the hash of an Integer. No two descriptors share the result.
		for _, found := range d.withHash(r, threads, fd^fd>>16) {
			waiters = append(waiters, d.field(r, found.node, "val"))
		}
	}
	d.sockets.waiters[fd] = waiters
	return waiters
}

// pollerGroups returns the read pollers and the write pollers. JDK 21 has them in static fields, and later releases in an
// object.
func (d *drawing) pollerGroups() (groups [][]oops.Object) {
	const maxPollers = 1024
	klass := d.poller.find(d.objects)
	if klass == 0 {
		return nil
	}
	r := &remote.Reader{Memory: d.lines}
	fields, statics := d.fieldsOf(r, klass), d.mirror(r, klass)
	all := d.load(r, statics, fields.Offset("POLLERS", "POLLER_GROUP"))
	for _, pollers := range [...]oops.Object{
		d.load(r, statics, fields.Offset("READ_POLLERS")), d.load(r, statics, fields.Offset("WRITE_POLLERS")),
		d.field(r, all, "readPollers"), d.field(r, all, "writePollers"),
	} {
		switch {
		case pollers == 0:
		case d.layoutHelper(r, pollers) < 0:
			if group := d.elements(r, pollers); len(group) > 0 {
				groups = append(groups, group)
			}
		default:
			// Where each carrier has a poller, they are a set, and any of them may have a descriptor.
			for _, poller := range d.members([]oops.Object{pollers}, everyBin) {
				groups = append(groups, []oops.Object{poller})
			}
		}
	}
	return groups[:min(len(groups), maxPollers)]
}
