package vthread

import (
	"fmt"
	"slices"

	"github.com/jvmtap/jvmtap/hotspot/javathread"
	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
)

// maxVirtualThreads bounds a list of virtual threads.
const maxVirtualThreads = 1 << 20

// ErrTooManyThreads means that a JVM has too many virtual threads to list.
var ErrTooManyThreads = fmt.Errorf("the JVM has more than %d virtual threads", maxVirtualThreads)

// List holds the virtual threads that have started and not ended, in no order.
type List struct {
	Threads []Thread
	// Gap says why some threads may be missing: ErrUntracked, or a failed read, usually of an object that a GC had
	// moved.
	Gap error
}

// listing is one pass over the JDK's thread containers. It reads objects of one kind in address order, so that adjacent
// ones come from one read.
type listing struct {
	*Reader
	List
	lines *remote.LineCache
	epoch oops.Epoch
	// budget is how many more map entries may be visited. It ends the cycles that a moved node can appear to form.
	budget int
}

// List reads all virtual threads, without stopping any.
func (v *Reader) List() (List, error) {
	if some, err := v.prepare(); !some {
		return List{}, err
	}
	l := v.newListing()
	defer l.lines.Release()
	return l.finish(l.topSets())
}

func (v *Reader) newListing() *listing {
	return &listing{Reader: v, lines: remote.NewLineCache(v.vm.Memory), epoch: v.objects.Epoch(), budget: maxVirtualThreads + javathread.MaxThreads}
}

// finish adds all threads of these sets, and of the structured task scopes that those have opened.
func (l *listing) finish(sets []oops.Object) (List, error) {
	for seen := map[oops.Object]bool{}; len(sets) > 0 && l.budget >= 0; {
		sets = slices.DeleteFunc(sets, func(set oops.Object) bool {
			known := set == 0 || seen[set]
			seen[set] = true
			return known
		})
		sets = l.addThreads(l.members(sets, everyBin))
	}
	if l.budget < 0 {
		return List{}, ErrTooManyThreads
	}
	if l.Gap == nil && !l.epoch.Lasts(l.objects.Epoch()) {
		l.Gap = oops.ErrMoved
	}
	return l.List, nil
}

// try calls read with a new reader, and records a failure in Gap.
func (l *listing) try(read func(*remote.Reader)) {
	r := remote.Reader{Memory: l.lines}
	read(&r)
	if r.Err != nil {
		l.Gap = fmt.Errorf("%w: %w", oops.ErrMoved, r.Err)
	}
}

// topSets returns the thread sets of the root container, of each executor, and of the scopes that platform threads have
// opened.
func (l *listing) topSets() (sets []oops.Object) {
	var root, registry oops.Object
	l.try(func(r *remote.Reader) { root, registry = l.roots(r) })
	sets = append(sets, root)
	for _, weak := range l.members([]oops.Object{registry}, everyBin) {
		l.try(func(r *remote.Reader) { sets = append(sets, l.setOf(r, l.field(r, weak, "referent"))) })
	}
	platform, _ := l.threads.List() // A failure loses only the tasks of their scopes.
	for _, thread := range platform {
		r := &remote.Reader{Memory: l.lines}
		sets = append(sets, l.scopeSets(r, l.current(r, l.threads.Object(r, thread)))...)
	}
	return sets
}

// roots returns the thread set of the root container, and the set of weak references to the other containers.
func (l *listing) roots(r *remote.Reader) (threads, registry oops.Object) {
	fields, statics := l.fieldsOf(r, l.containers), l.mirror(r, l.containers)
	root := l.objects.KlassOf(r, l.load(r, statics, fields.Offset("ROOT_CONTAINER")))
	tracked := l.fieldsOf(r, root).Offset("VTHREADS")
	if tracked == vmstructs.Absent {
		l.Gap = ErrUntracked
	}
	return l.load(r, l.mirror(r, root), tracked), l.load(r, statics, fields.Offset("CONTAINER_REGISTRY"))
}

// setOf returns the thread set of an executor, a pool or a structured task scope.
func (l *listing) setOf(r *remote.Reader, container oops.Object) oops.Object {
	if flock := l.field(r, container, "flock"); flock != 0 {
		container = flock
	}
	return l.field(r, container, "threads", "virtualThreads")
}

func (l *listing) scopeSets(r *remote.Reader, thread oops.Object) (sets []oops.Object) {
	const maxNesting = 1024
	for scope := l.load(r, thread, l.scopes); scope != 0 && len(sets) < maxNesting; scope = l.field(r, scope, "previous") {
		sets = append(sets, l.setOf(r, scope))
	}
	return sets
}

// addThreads adds the virtual threads among these objects. It returns the thread sets of the scopes that they have
// opened.
func (l *listing) addThreads(objects []oops.Object) (sets []oops.Object) {
	l.Threads = slices.Grow(l.Threads, len(objects))
	for _, object := range objects {
		l.try(func(r *remote.Reader) {
			if klass := l.objects.KlassOf(r, object); klass != l.klass && l.threads.IsThreadClass(klass) {
				return
			}
			if thread := l.read(r, object); r.Err == nil && thread.Phase != Idle {
				l.Threads, sets = append(l.Threads, thread), append(sets, l.scopeSets(r, object)...)
			}
		})
	}
	return sets
}

// stride selects every step-th bin of a hash table, starting with first.
type stride struct{ first, step int32 }

var everyBin = stride{0, 1}

// members returns the elements of sets that are key views of a ConcurrentHashMap, in address order.
func (l *listing) members(sets []oops.Object, bins stride) (keys []oops.Object) {
	var nodes []oops.Object
	for _, set := range sets {
		l.try(func(r *remote.Reader) {
			for _, t := range l.openMap(r, set).tables {
				nodes = l.appendBins(r, nodes, t, bins)
			}
		})
	}
	for len(nodes) > 0 {
		l.budget -= len(nodes)
		if l.budget < 0 {
			return nil
		}
		slices.Sort(nodes)
		var following []oops.Object
		for _, node := range nodes {
			l.try(func(r *remote.Reader) {
				found, next := l.readNode(r, l.current(r, node))
				if found.key != 0 {
					keys = append(keys, found.key)
				}
				if next != 0 {
					following = append(following, next)
				}
			})
		}
		nodes = following
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func (l *listing) appendBins(r *remote.Reader, nodes []oops.Object, t table, bins stride) []oops.Object {
	if t.length > 16*maxVirtualThreads {
		l.budget = -1
	}
	for i := int(bins.first); i < t.length && r.Err == nil && len(nodes) <= l.budget; i += int(bins.step) {
		if node := l.objects.Reference(r, t.array, t.offset(i)); node != 0 {
			nodes = append(nodes, node)
		}
	}
	return nodes
}
