package dumper

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/hotspot/vthread"
	"github.com/jvmtap/jvmtap/internal/jvm/threaddump"
	"github.com/jvmtap/jvmtap/internal/model"
)

// virtuals is one list of a JVM's virtual threads. There may be a million, so a threaddump.Thread is made only for those
// that the dump needs.
type virtuals struct {
	reader *vthread.Reader
	// Its threads are in the order of their ids.
	vthread.List
	made       map[int64]*threaddump.Thread
	mounted    map[int64]bool
	fastLocked map[oops.Object]int64
}

func newVirtuals(reader *vthread.Reader, list vthread.List) *virtuals {
	slices.SortFunc(list.Threads, func(a, b vthread.Thread) int { return cmp.Compare(a.ID, b.ID) })
	return &virtuals{reader: reader, List: list, made: map[int64]*threaddump.Thread{}, mounted: map[int64]bool{}}
}

// listVirtuals lists the virtual threads. A failure becomes the list's Gap, since the platform threads are useful
// without it.
func listVirtuals(reader *vthread.Reader) *virtuals {
	list, err := reader.List()
	list.Gap = cmp.Or(err, list.Gap)
	return newVirtuals(reader, list)
}

var virtualStatus = map[vthread.Phase]threaddump.Status{
	vthread.Mounted: threaddump.Runnable, vthread.Queued: threaddump.Runnable, vthread.Blocked: threaddump.BlockedOnEnter,
	vthread.Parked: threaddump.Parked | threaddump.Untimed, vthread.Waiting: threaddump.InObjectWait | threaddump.Untimed,
}

func unmountedThread(listed *vthread.Thread) threaddump.Thread {
	t := threaddump.Thread{
		Thread: model.Thread{VirtualID: listed.ID}, Java: true, Status: virtualStatus[listed.Phase], Listed: listed,
		Target: threaddump.WaitTarget{Blocker: listed.Blocker, BlockerClass: listed.BlockerClass},
	}
	if listed.Timed {
		t.Status ^= threaddump.Untimed | threaddump.Timed
	}
	if listed.Phase == vthread.Blocked {
		t.Target.Entering = listed.Monitor
	} else {
		t.Target.Waiting = listed.Monitor
	}
	return t
}

// noteMounted records that a virtual thread was found on a carrier. That is newer than the list, and replaces its entry.
func (v *virtuals) noteMounted(id int64) {
	if id != 0 {
		v.mounted[id] = true
		delete(v.made, id)
	}
}

// unmounted yields the listed threads that were not found on a carrier.
func (v *virtuals) unmounted() iter.Seq[*vthread.Thread] {
	return func(yield func(*vthread.Thread) bool) {
		for i := range v.Threads {
			if listed := &v.Threads[i]; listed.Phase != vthread.Idle && !v.mounted[listed.ID] && !yield(listed) {
				return
			}
		}
	}
}

func (v *virtuals) has(id int64) bool { return v.made[id] != nil }

func (v *virtuals) thread(listed *vthread.Thread) *threaddump.Thread {
	if !v.has(listed.ID) {
		v.made[listed.ID] = new(unmountedThread(listed))
	}
	return v.made[listed.ID]
}

// threads returns the threads that have been made, in the order of their ids.
func (v *virtuals) threads() []*threaddump.Thread {
	return slices.SortedFunc(maps.Values(v.made), func(a, b *threaddump.Thread) int { return cmp.Compare(a.VirtualID, b.VirtualID) })
}

func (v *virtuals) find(id int64) *vthread.Thread {
	if i, ok := slices.BinarySearchFunc(v.Threads, id, func(t vthread.Thread, id int64) int { return cmp.Compare(t.ID, id) }); ok {
		return &v.Threads[i]
	}
	return nil
}

func (v *virtuals) lists(id int64) bool { return v.find(id) != nil }

func (v *virtuals) withID(id int64) *threaddump.Thread {
	if listed := v.find(id); listed != nil && !v.mounted[id] {
		return v.thread(listed)
	}
	return nil
}

// fastLocker finds the unmounted thread that locked an object before the object had a monitor. Such a monitor does not
// name its owner.
func (v *virtuals) fastLocker(object oops.Object) *threaddump.Thread {
	if v.fastLocked == nil {
		v.fastLocked = map[oops.Object]int64{}
		for listed := range v.unmounted() {
			if listed.Phase != vthread.Mounted {
				for _, locked := range v.reader.FastLocked(*listed) {
					v.fastLocked[locked] = listed.ID
				}
			}
		}
	}
	return v.withID(v.fastLocked[object])
}

// queued counts the threads that are ready to run.
func (v *virtuals) queued() (count int) {
	for listed := range v.unmounted() {
		if listed.Phase == vthread.Queued {
			count++
		}
	}
	return count
}

// name sets each thread's name. A thread without one gets the start of its toString.
func (v *virtuals) name(threads []*threaddump.Thread) {
	const batch = 4096
	for threads := range slices.Chunk(threads, batch) {
		listed := make([]vthread.Thread, len(threads))
		for i, t := range threads {
			listed[i] = *t.Listed
		}
		for i, name := range v.reader.Names(listed) {
			if t := threads[i]; name != "" {
				t.Name = name
			} else if t.Name == "" {
				t.Name = fmt.Sprintf("VirtualThread[#%d]", t.VirtualID)
			}
		}
	}
}
