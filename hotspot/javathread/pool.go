package javathread

import (
	"strings"

	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
)

// PoolFinder finds the pools that threads work for. It remembers classes, so use it for one pass over the threads.
type PoolFinder struct {
	threads *Threads
	offsets map[classField]remote.Offset
	workers map[oops.Klass]bool
}

type classField struct {
	klass oops.Klass
	name  string
}

// NewPoolFinder returns a PoolFinder.
func (ts *Threads) NewPoolFinder() *PoolFinder {
	return &PoolFinder{threads: ts, offsets: map[classField]remote.Offset{}, workers: map[oops.Klass]bool{}}
}

// Pool returns the executor or other pool of which a thread is a worker, or 0. A worker is a thread with a field "pool",
// as in a ForkJoinPool, or one that runs an inner class of a pool, such as ThreadPoolExecutor$Worker.
func (f *PoolFinder) Pool(thread Thread) (oops.Object, error) {
	r := f.threads.vm.NewReader()
	object := f.threads.Object(r, thread)
	if pool := f.follow(r, object, "pool"); pool != 0 {
		return pool, r.Err
	}
	var task oops.Object
	if holder := f.threads.Fields.Java.Offset("holder"); holder != vmstructs.Absent {
		task = f.follow(r, f.threads.objects.Reference(r, object, holder), "task")
	} else {
		task = f.threads.objects.Reference(r, object, f.threads.Fields.Java.Offset("target"))
	}
	if task == 0 || !f.isWorker(r, f.threads.objects.KlassOf(r, task)) {
		return 0, r.Err
	}
	pool := f.follow(r, task, "this$0")
	return pool, r.Err
}

// follow reads a reference field. It returns 0 if the object has no such field.
func (f *PoolFinder) follow(r *remote.Reader, object oops.Object, name string) oops.Object {
	objects := f.threads.objects
	field := classField{objects.KlassOf(r, object), name}
	offset, known := f.offsets[field]
	if !known {
		offset = objects.FieldOffsets(r, field.klass).Offset(name)
	}
	if r.Err != nil {
		return 0
	}
	f.offsets[field] = offset
	if offset == vmstructs.Absent {
		return 0
	}
	return objects.Reference(r, object, offset)
}

func (f *PoolFinder) isWorker(r *remote.Reader, klass oops.Klass) bool {
	worker, known := f.workers[klass]
	if !known {
		outer, _, _ := strings.Cut(f.threads.objects.ClassName(r, klass), "$")
		worker = strings.HasSuffix(outer, "Pool") || strings.HasSuffix(outer, "Executor")
	}
	if r.Err == nil {
		f.workers[klass] = worker
	}
	return worker
}
