package executor

import (
	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
)

// kind says what a class, or one of its superclasses, is to a pool.
type kind uint8

const (
	unrelated kind = iota
	worker
	threadPool
	// otherWorker is that of a pool whose figures are not read.
	otherWorker
	forkJoinWorker
	forkJoinPool
	forkJoinQueue
	atomicInteger
	// carrier is a thread of the scheduler of virtual threads, which has metrics of its own.
	carrier

	// The queues differ in where they keep their length.
	atomicCountQueue
	countQueue
	sizeQueue
	handOffQueue
	delayedQueue
	scheduledTask
)

const concurrent, tomcat = "java.util.concurrent.", "org.apache.tomcat.util.threads."

var kinds = map[string]kind{
	concurrent + "ThreadPoolExecutor": threadPool, concurrent + "ThreadPoolExecutor$Worker": worker,
	tomcat + "ThreadPoolExecutor": threadPool, tomcat + "ThreadPoolExecutor$Worker": worker,
	concurrent + "atomic.AtomicInteger": atomicInteger,

	"org.eclipse.jetty.util.thread.QueuedThreadPool$Runner": otherWorker, "org.jboss.threads.EnhancedQueueExecutor$ThreadBody": otherWorker,

	concurrent + "ForkJoinPool": forkJoinPool, concurrent + "ForkJoinWorkerThread": forkJoinWorker,
	concurrent + "ForkJoinPool$WorkQueue": forkJoinQueue, "jdk.internal.misc.CarrierThread": carrier,

	concurrent + "LinkedBlockingQueue": atomicCountQueue, concurrent + "LinkedBlockingDeque": countQueue,
	concurrent + "ArrayBlockingQueue": countQueue, concurrent + "PriorityBlockingQueue": sizeQueue,
	concurrent + "SynchronousQueue": handOffQueue, concurrent + "ScheduledThreadPoolExecutor$DelayedWorkQueue": delayedQueue,
	concurrent + "ScheduledThreadPoolExecutor$ScheduledFutureTask": scheduledTask,
}

// classKey has the name's address too, since a new class can get the address of one that was unloaded.
type classKey struct {
	klass oops.Klass
	name  remote.Address
}

type class struct {
	kind kind
	// fields are those of the superclass that gave the kind, so that a subclass cannot hide one.
	fields oops.Fields
	// runnables are the fields of type Runnable.
	runnables []remote.Offset
}

// instance is an object with its class. Null has an empty class.
type instance struct {
	oops.Object
	*class
}

func (i instance) field(r *remote.Reader, names ...string) remote.Address {
	offset := i.fields.Offset(names...)
	if offset == vmstructs.Absent {
		r.Fail("%s has no field %s", remote.Address(i.Object), names[0])
	}
	return remote.Address(i.Object).Add(offset)
}

func (p *pass) follow(r *remote.Reader, from instance, field string) instance {
	return p.instance(r, p.objects.Reference(r, oops.Object(from.field(r, field)), 0))
}

var noClass = &class{}

func (p *pass) instance(r *remote.Reader, object oops.Object) instance {
	if object == 0 {
		return instance{class: noClass}
	}
	object = p.objects.CurrentCopy(r, object)
	return instance{object, p.classOf(r, p.objects.KlassOf(r, object))}
}

func (p *pass) classOf(r *remote.Reader, klass oops.Klass) *class {
	if c := p.known[klass]; c != nil {
		return c
	}
	key := classKey{klass, r.Pointer(remote.Address(klass).Add(p.objects.Classes.Name))}
	c, cached := p.classes.Get(key)
	if !cached {
		c = p.readClass(r, klass)
	}
	if r.Err != nil {
		return noClass
	}
	p.classes.Put(key, c)
	p.known[klass] = c
	return c
}

func (p *pass) readClass(r *remote.Reader, klass oops.Klass) *class {
	const maxRunnables, maxFields = 4, 256
	c, base := &class{}, klass
	for depth := 0; klass != 0 && r.Err == nil && depth < oops.MaxSuperDepth; depth++ {
		if c.kind == unrelated {
			c.kind, base = kinds[p.objects.ClassName(r, klass)], klass
		}
		constants, declared := r.Pointer(remote.Address(klass).Add(p.objects.Classes.Constants)), p.objects.DeclaredFields(r, klass)
		for _, field := range declared[:min(len(declared), maxFields)] {
			if !field.Static && len(c.runnables) < maxRunnables &&
				p.objects.SymbolText(r, p.objects.PoolSymbol(r, constants, field.Signature)) == "Ljava/lang/Runnable;" {
				c.runnables = append(c.runnables, field.Offset)
			}
		}
		klass = oops.Klass(r.Pointer(remote.Address(klass).Add(p.objects.Classes.Super)))
	}
	if c.kind != unrelated {
		c.fields = p.objects.FieldOffsets(r, base)
	}
	return c
}
