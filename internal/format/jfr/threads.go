package jfr

import (
	"cmp"

	"github.com/jvmtap/jvmtap/internal/model"
)

// maxThreadID is the kernel's limit. Keys above it are for the threads that cannot have their id.
const maxThreadID = 1 << 22

// threads gives out keys. Readers group by them and async-profiler's converter prints them as the id, so a key is the
// thread's id where it can be, and lasts from one chunk to the next.
type threads struct {
	current, previous generation
	spare             key
}

type generation struct {
	keys  map[model.Thread]key
	taken map[key]bool
}

func (t *threads) nextChunk() {
	t.previous, t.current = t.current, generation{map[model.Thread]key{}, map[key]bool{}}
}

func (t *threads) key(thread model.Thread, c *constants) key {
	if thread.VirtualID != 0 {
		// It is the same thread on any carrier.
		thread.ID, thread.Carrier = 0, ""
	}
	k, ok := t.current.keys[thread]
	if ok {
		return k
	}
	k, ok = t.previous.keys[thread]
	if !ok {
		k = key(thread.ID)
		if k == noKey || t.current.taken[k] || t.previous.taken[k] {
			t.spare++
			k = maxThreadID + t.spare
		}
	}
	t.current.keys[thread], t.current.taken[k] = k, true
	// A name without any id stands for many virtual threads.
	virtual := thread.VirtualID != 0 || thread.ID == 0 && thread.Name != ""
	name := cmp.Or(thread.Name, "[unknown thread]")
	// Mission Control's library offers only the Java id to tell threads apart, so a thread without one, such as a
	// GC worker, gets the negative of its OS id, which no Java thread has.
	javaID := cmp.Or(thread.ManagedID(), -int64(thread.ID))
	c.put(threadType, k, encoded{}.text(name).long(int64(thread.ID)).text(name).long(javaID).key(noKey).bool(virtual))
	return k
}
