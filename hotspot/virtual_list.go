package hotspot

import (
	"fmt"
	"slices"
)

// maxVirtualThreads bounds a list of virtual threads.
const maxVirtualThreads = 1 << 20

// ErrTooManyThreads is for a JVM with more virtual threads than are listed.
var ErrTooManyThreads = fmt.Errorf("the JVM has more than %d virtual threads", maxVirtualThreads)

// VirtualList is the virtual threads that have started and not ended, in no order.
type VirtualList struct {
	Threads []VirtualThread
	// Gap says why some may be missing: ErrUntracked, or what could not be read, mostly since a GC had moved it.
	Gap error
}

// listing is one pass over the containers. It reads many objects of a kind in the order of their addresses,
// so that neighbours come from one read.
type listing struct {
	*VirtualThreads
	VirtualList
	lines *lineCache
	epoch Epoch
	// budget is how many more entries may be visited, since a moved node can close a cycle.
	budget int
}

// List reads all virtual threads, without stopping any.
func (v *VirtualThreads) List() (VirtualList, error) {
	if some, err := v.prepare(); !some {
		return VirtualList{}, err
	}
	l := v.newListing()
	defer l.lines.release()
	return l.finish(l.topSets())
}

func (v *VirtualThreads) newListing() *listing {
	return &listing{VirtualThreads: v, lines: newLineCache(v.vm.memory), epoch: v.vm.Epoch(), budget: maxVirtualThreads + maxThreads}
}

// finish adds all the threads of these sets, and of the scopes that they have opened.
func (l *listing) finish(sets []Object) (VirtualList, error) {
	for seen := map[Object]bool{}; len(sets) > 0 && l.budget >= 0; {
		sets = slices.DeleteFunc(sets, func(set Object) bool {
			known := set == 0 || seen[set]
			seen[set] = true
			return known
		})
		sets = l.addThreads(l.members(sets, everyBin))
	}
	if l.budget < 0 {
		return VirtualList{}, ErrTooManyThreads
	}
	if l.Gap == nil && !l.epoch.Lasts(l.vm.Epoch()) {
		l.Gap = errMoved
	}
	return l.VirtualList, nil
}

// try reads one object, and notes a failure.
func (l *listing) try(read func(*reader)) {
	r := reader{memory: l.lines}
	if read(&r); r.err != nil {
		l.Gap = fmt.Errorf("%w: %w", errMoved, r.err)
	}
}

// topSets returns the sets of threads of the root container, of each executor, and of the platform threads' scopes.
func (l *listing) topSets() (sets []Object) {
	var registry Object
	l.try(func(r *reader) {
		fields, statics := l.fieldsOf(r, l.containers), l.mirror(r, l.containers)
		registry = l.load(r, statics, fields.offset("CONTAINER_REGISTRY"))
		root := l.vm.klassOf(r, l.load(r, statics, fields.offset("ROOT_CONTAINER")))
		tracked := l.fieldsOf(r, root).offset("VTHREADS")
		if sets = append(sets, l.load(r, l.mirror(r, root), tracked)); tracked == absent {
			l.Gap = ErrUntracked
		}
	})
	for _, weak := range l.members([]Object{registry}, everyBin) {
		l.try(func(r *reader) { sets = append(sets, l.setOf(r, l.field(r, weak, "referent"))) })
	}
	platform, _ := l.vm.Threads() // If the list changes meanwhile, only their structured tasks are missed.
	for _, thread := range platform {
		r := &reader{memory: l.lines}
		sets = append(sets, l.scopeSets(r, l.current(r, l.vm.threadObject(r, thread)))...)
	}
	return sets
}

// setOf returns the threads of an executor, a pool or a structured task scope.
func (l *listing) setOf(r *reader, container Object) Object {
	if flock := l.field(r, container, "flock"); flock != 0 {
		container = flock
	}
	return l.field(r, container, "threads", "virtualThreads")
}

func (l *listing) scopeSets(r *reader, thread Object) (sets []Object) {
	const maxNesting = 1024
	for scope := l.load(r, thread, l.scopes); scope != 0 && len(sets) < maxNesting; scope = l.field(r, scope, "previous") {
		sets = append(sets, l.setOf(r, scope))
	}
	return sets
}

// addThreads returns the sets of the scopes that these threads have opened.
func (l *listing) addThreads(objects []Object) (sets []Object) {
	l.Threads = slices.Grow(l.Threads, len(objects))
	for _, object := range objects {
		l.try(func(r *reader) {
			if klass := l.vm.klassOf(r, object); klass != l.klass && l.vm.isThreadClass(klass) {
				return
			}
			if thread := l.read(r, object); r.err == nil && thread.Phase != VirtualIdle {
				l.Threads, sets = append(l.Threads, thread), append(sets, l.scopeSets(r, object)...)
			}
		})
	}
	return sets
}

// stride chooses some of a table's bins.
type stride struct{ first, step int32 }

var everyBin = stride{0, 1}

// members returns the elements of sets that are views of a ConcurrentHashMap, in the order of their addresses.
func (l *listing) members(sets []Object, bins stride) (keys []Object) {
	var nodes []Object
	for _, set := range sets {
		l.try(func(r *reader) {
			// While a map grows, each bin is in one of the two.
			entries := l.field(r, set, "map")
			nodes = l.appendBins(r, nodes, l.field(r, entries, "table"), bins)
			nodes = l.appendBins(r, nodes, l.field(r, entries, "nextTable"), bins)
		})
	}
	for len(nodes) > 0 {
		if l.budget -= len(nodes); l.budget < 0 {
			return nil
		}
		slices.Sort(nodes)
		var following []Object
		for _, node := range nodes {
			l.try(func(r *reader) {
				node = l.current(r, node)
				fields := l.fieldsOf(r, l.vm.klassOf(r, node))
				if fields.offset("key") == absent {
					r.fail("no entry of a map at %s", Address(node))
				}
				if key := l.load(r, node, fields.offset("key")); key != 0 {
					keys = append(keys, key)
				}
				// A bin that is a tree lists its nodes too, from "first".
				if next := l.load(r, node, fields.offset("first", "next")); next != 0 {
					following = append(following, next)
				}
			})
		}
		nodes = following
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func (l *listing) appendBins(r *reader, nodes []Object, table Object, bins stride) []Object {
	if table == 0 {
		return nodes
	}
	// A layout helper holds an array's header size in its third byte and log2 of its element size in its first.
	helper := r.i32(Address(l.vm.klassOf(r, table)).Add(l.vm.classes.layoutHelper))
	length := r.i32(Address(table).Add(l.vm.objects.arrayLength))
	if helper >= 0 || length < 0 || length&(length-1) != 0 {
		r.fail("no table of a map at %s", Address(table))
	} else if length > 16*maxVirtualThreads {
		l.budget = -1
	}
	for i := bins.first; i < length && r.err == nil && len(nodes) <= l.budget; i += bins.step {
		if node := l.vm.reference(r, table, Offset(uint8(helper>>16))+Offset(i<<(helper&7))); node != 0 {
			nodes = append(nodes, node)
		}
	}
	return nodes
}
