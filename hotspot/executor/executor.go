// Package executor reads the thread pools of java.util.concurrent: their sizes, and how many tasks wait in their queues.
//
// It finds each pool from its worker threads, so it never scans the heap, and a pool without threads is not found.
package executor

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/jvmtap/jvmtap/hotspot/javathread"
	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
	"github.com/jvmtap/jvmtap/internal/bounded"
)

// Unknown stands for a figure that a pool does not keep, or that could not be read.
const Unknown = -1

// Pool is a ThreadPoolExecutor or a ForkJoinPool.
type Pool struct {
	// Workers has the oldest first, and is never empty.
	Workers []Worker
	// Active counts the workers that run a task, and Limit is the most workers that the pool may have.
	Active, Limit int64
	// Queued counts the tasks that wait for a worker, and Completed those that have ended.
	Queued, Completed int64
}

// Worker is a thread of a pool.
type Worker struct {
	Thread javathread.Thread
	JavaID int64
}

// Reader reads the pools of one JVM. It is not safe for concurrent use.
type Reader struct {
	vm      *vmstructs.VM
	objects *oops.Objects
	threads *javathread.Threads
	classes *bounded.Cache[classKey, *class]
}

// NewReader returns a Reader. It reads nothing yet.
func NewReader(vm *vmstructs.VM, objects *oops.Objects, threads *javathread.Threads) *Reader {
	const maxClasses = 1024
	return &Reader{vm: vm, objects: objects, threads: threads, classes: bounded.New[classKey, *class](maxClasses)}
}

// Pools reads every pool that has a thread. nanoTime is the JVM's System.nanoTime(), which tells the tasks of a
// scheduled pool that are due, or 0 if it is not known. The error is oops.ErrMoved if GCs left no time for it.
func (e *Reader) Pools(nanoTime time.Duration) ([]Pool, error) {
	const tries, pause = 3, 2 * time.Millisecond
	for try := 1; ; try++ {
		epoch := e.objects.Epoch()
		pools, err := e.read(nanoTime)
		if !epoch.Lasts(e.objects.Epoch()) {
			pools, err = nil, oops.ErrMoved
		}
		if err == nil || try == tries {
			return pools, err
		}
		time.Sleep(pause)
	}
}

// PoolOf returns the pool that each thread works for, or 0 for none. It leaves out a thread that cannot be read. It also
// knows the pools of Jetty and JBoss. A pool that a GC moves meanwhile has two addresses.
func (e *Reader) PoolOf(threads []javathread.Thread) map[javathread.Thread]oops.Object {
	p, pools := e.newPass(0), make(map[javathread.Thread]oops.Object, len(threads))
	defer p.lines.Release()
	for _, thread := range threads {
		r := p.newReader()
		if pool, _ := p.membership(r, thread); r.Err == nil {
			pools[thread] = pool
		}
	}
	return pools
}

// pass is one reading of all pools.
type pass struct {
	*Reader
	lines    *remote.LineCache
	known    map[oops.Klass]*class
	nanoTime time.Duration
}

func (e *Reader) newPass(nanoTime time.Duration) *pass {
	return &pass{Reader: e, lines: remote.NewLineCache(e.vm.Memory), known: map[oops.Klass]*class{}, nanoTime: nanoTime}
}

func (p *pass) newReader() *remote.Reader { return &remote.Reader{Memory: p.lines} }

func (e *Reader) read(nanoTime time.Duration) ([]Pool, error) {
	threads, err := e.threads.List()
	if err != nil {
		return nil, err
	}
	p := e.newPass(nanoTime)
	defer p.lines.Release()
	members := map[oops.Object][]member{}
	for _, thread := range threads {
		// A thread that cannot be read is starting or ending.
		r := p.newReader()
		if pool, m := p.membership(r, thread); pool != 0 && r.Err == nil {
			members[pool] = append(members[pool], m)
		}
	}
	var pools []Pool
	for object, workers := range members {
		r := p.newReader()
		if pool := p.pool(r, object, workers); r.Err == nil {
			pools = append(pools, pool)
		}
	}
	slices.SortFunc(pools, func(a, b Pool) int { return oldestFirst(a.Workers[0], b.Workers[0]) })
	return pools, nil
}

func oldestFirst(a, b Worker) int { return cmp.Compare(a.JavaID, b.JavaID) }

// member is a worker, with what a ThreadPoolExecutor keeps for it.
type member struct {
	Worker
	active    bool
	completed int64
}

// membership returns the pool that a thread works for, or 0.
func (p *pass) membership(r *remote.Reader, thread javathread.Thread) (oops.Object, member) {
	object := p.instance(r, p.threads.Object(r, thread))
	m := member{Worker: Worker{Thread: thread, JavaID: r.I64(remote.Address(object.Object).Add(p.threads.Fields.ThreadID))}}
	if object.kind == forkJoinWorker {
		return p.follow(r, object, "pool").Object, m
	}
	if p.threads.Fields.Java.Offset("holder") != vmstructs.Absent {
		object = p.instance(r, p.objects.Reference(r, object.Object, p.threads.Fields.Java.Offset("holder")))
	}
	// The thread factories of Tomcat, Netty and others wrap the pool's Worker in a Runnable of their own.
	const maxWrappers = 3
	for hops := 0; hops <= maxWrappers && object.kind != worker && object.kind != otherWorker && len(object.runnables) > 0; hops++ {
		var inner oops.Object
		for _, field := range object.runnables {
			inner = cmp.Or(inner, p.objects.Reference(r, object.Object, field))
		}
		object = p.instance(r, inner)
	}
	if object.kind == otherWorker {
		return p.follow(r, object, "this$0").Object, m
	}
	if object.kind != worker {
		return 0, m
	}
	// A Worker is a lock, which its thread holds during each task.
	m.active, m.completed = r.I32(object.field(r, "state")) > 0, r.I64(object.field(r, "completedTasks"))
	return p.follow(r, object, "this$0").Object, m
}

func (p *pass) pool(r *remote.Reader, address oops.Object, members []member) Pool {
	pool := Pool{Active: Unknown, Limit: Unknown, Queued: Unknown, Completed: Unknown}
	var active, completed int64
	for _, m := range members {
		pool.Workers, completed = append(pool.Workers, m.Worker), completed+m.completed
		if m.active {
			active++
		}
	}
	slices.SortFunc(pool.Workers, oldestFirst)
	object := p.instance(r, address)
	if object.kind == forkJoinPool {
		pool.Queued = p.forkJoinQueued(object)
		return pool
	}
	if object.kind != threadPool {
		r.Fail("no pool at %s", remote.Address(address))
	}
	pool.Active, pool.Queued = active, p.queued(p.follow(r, object, "workQueue"))
	if limit := r.I32(object.field(r, "maximumPoolSize")); limit > 0 && limit < math.MaxInt32 {
		pool.Limit = int64(limit)
	}
	// A worker that ends adds its tasks to the pool's count, so the sum is right only if none is on its way out.
	const workerCountMask = 1<<29 - 1
	size := r.I32(p.follow(r, object, "ctl").field(r, "value")) & workerCountMask
	completed += r.I64(object.field(r, "completedTaskCount"))
	if int(size) == len(members) && completed >= 0 {
		pool.Completed = completed
	}
	return pool
}
