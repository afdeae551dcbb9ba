package executor

import (
	"time"

	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/hotspot/remote"
)

// maxElements limits the due tasks that are counted in a scheduled pool, and the queues of a ForkJoinPool.
const maxElements = 4096

// queued returns the length of a ThreadPoolExecutor's queue, or Unknown.
func (p *pass) queued(queue instance) int64 {
	r, length := p.newReader(), int32(Unknown)
	switch queue.kind {
	case atomicCountQueue:
		length = r.I32(p.follow(r, queue, "count").field(r, "value"))
	case countQueue:
		length = r.I32(queue.field(r, "count"))
	case sizeQueue:
		length = r.I32(queue.field(r, "size"))
	case handOffQueue:
		length = 0
	case delayedQueue:
		length = p.due(r, queue)
	}
	if r.Err != nil || length < 0 {
		return Unknown
	}
	return int64(length)
}

// due counts the tasks of a scheduled pool whose time has come. They are at the top of a binary heap.
func (p *pass) due(r *remote.Reader, queue instance) (count int32) {
	if p.nanoTime == 0 {
		return Unknown
	}
	tasks := p.array(r, queue, "queue")
	size := min(int(r.I32(queue.field(r, "size"))), tasks.length)
	for next := []int{0}; len(next) > 0 && count < maxElements && r.Err == nil; next = next[1:] {
		if next[0] >= size {
			continue
		}
		task := p.element(r, tasks, next[0])
		if task.Object != 0 && time.Duration(r.I64(task.field(r, "time"))) <= p.nanoTime {
			count, next = count+1, append(next, 2*next[0]+1, 2*next[0]+2)
		}
	}
	return count
}

// forkJoinQueued adds up the queues of a ForkJoinPool, those of submissions included.
func (p *pass) forkJoinQueued(pool instance) (queued int64) {
	r := p.newReader()
	queues := p.array(r, pool, "queues", "workQueues")
	for i := range min(queues.length, maxElements) {
		if queue := p.element(r, queues, i); queue.Object != 0 {
			// A queue's base only increases, so reading it after its top counts no task twice.
			top := r.I32(queue.field(r, "top"))
			queued += int64(max(top-r.I32(queue.field(r, "base")), 0))
		}
	}
	if r.Err != nil || queues.length > maxElements {
		return Unknown
	}
	return queued
}

// array is an array of references.
type array struct {
	first         remote.Address
	length, width int
}

func (p *pass) array(r *remote.Reader, holder instance, names ...string) array {
	object := p.objects.CurrentCopy(r, p.objects.Reference(r, oops.Object(holder.field(r, names...)), 0))
	// A layout helper holds an array's header size in its third byte and log2 of its element size in its first.
	helper := r.I32(remote.Address(p.objects.KlassOf(r, object)).Add(p.objects.Classes.LayoutHelper))
	if helper >= 0 || uint8(helper) != 2 && uint8(helper) != 3 {
		r.Fail("no array of references at %s", remote.Address(object))
	}
	return array{
		first: remote.Address(object) + remote.Address(uint8(helper>>16)), width: 1 << uint8(helper),
		length: int(r.I32(remote.Address(object).Add(p.objects.Format.ArrayLength))),
	}
}

func (p *pass) element(r *remote.Reader, a array, index int) instance {
	return p.instance(r, p.objects.Reference(r, oops.Object(a.first+remote.Address(index*a.width)), 0))
}
