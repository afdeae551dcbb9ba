package mempool

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
)

// BufferPool is what a BufferPoolMXBean reports. Used and Capacity are in bytes.
type BufferPool struct {
	Name                  string
	Count, Used, Capacity int64
}

// ErrCollecting means that a GC pause lasted too long to wait for. Try again.
var ErrCollecting = errors.New("the JVM was collecting garbage")

// The wait for a GC pause is short, since it delays other JVMs' reports too.
const pausePoll, maxPausePolls = 2 * time.Millisecond, 100

// DirectBuffers is the name of the pool of ByteBuffer.allocateDirect.
const DirectBuffers = "direct"

const (
	bitsClass          = "java.nio.Bits"
	unmapperClass      = "sun.nio.ch.FileChannelImpl$Unmapper"
	plainUnmapperClass = "sun.nio.ch.FileChannelImpl$DefaultUnmapper"
	syncUnmapperClass  = "sun.nio.ch.FileChannelImpl$SyncUnmapper"
	atomicLongClass    = "java.util.concurrent.atomic.AtomicLong"
)

// bufferIndex holds the classes whose static fields count buffers. The JVM loads each when it creates the first such
// buffer, and never unloads it.
type bufferIndex struct {
	mu      sync.Mutex
	classes map[string]oops.Class
	// unmapper is the superclass of the counting classes, from JDK 14 on.
	unmapper oops.Klass
	// newest is the newest class at the last search. The next search can stop when it reaches that class.
	newest     oops.Klass
	newestName string
	// atomicValue is the offset of an AtomicLong's value, or 0.
	atomicValue remote.Offset
	// polls is how often the current call of Buffers has waited for a GC.
	polls int
}

// Buffers reads the NIO buffer pools. It waits for a short GC pause to end. With an error, it still returns the pools
// that it could read.
func (p *Pools) Buffers() (pools []BufferPool, err error) {
	index := &p.buffers
	index.mu.Lock()
	defer index.mu.Unlock()
	index.polls = 0
	if err := p.findBufferClasses(); err != nil {
		return nil, err
	}
	add := func(pool BufferPool, poolErr error) {
		err = cmp.Or(err, poolErr)
		if poolErr == nil {
			pools = append(pools, pool)
		}
	}
	add(p.directBuffers(index.classes[bitsClass]))
	if unmapper := index.classes[unmapperClass]; oops.Fields(unmapper.Fields).Offset("count") != vmstructs.Absent {
		add(p.mappedBuffers("mapped", unmapper))
	} else {
		add(p.mappedBuffers("mapped", index.classes[plainUnmapperClass]))
	}
	// The third pool came in the same release as this flag.
	if p.vm.HasFlag("ShowCodeDetailsInExceptionMessages") {
		add(p.mappedBuffers("mapped - 'non-volatile memory'", index.classes[syncUnmapperClass]))
	}
	return pools, err
}

func (p *Pools) findBufferClasses() error {
	index, r := &p.buffers, p.vm.NewReader()
	if index.classes == nil {
		index.classes = map[string]oops.Class{}
	}
	note := func(klass oops.Klass, name string, wanted ...string) bool {
		if klass == 0 {
			r.Fail("the list of classes changed while it was read")
		}
		if _, known := index.classes[name]; known || r.Err != nil || !slices.Contains(wanted, name) {
			return false
		}
		class, err := p.objects.Class(klass)
		r.Err = err
		if err == nil {
			index.classes[name] = class
		}
		return err == nil
	}
	if _, known := index.classes[bitsClass]; !known || index.unmapper == 0 {
		first, firstName := oops.Klass(0), ""
		for klass, name := range p.objects.Subclasses(0) {
			if first == 0 {
				first, firstName = klass, name
			}
			if klass != 0 && klass == index.newest && name == index.newestName {
				break
			}
			if note(klass, name, bitsClass, unmapperClass) && name == unmapperClass {
				index.unmapper = klass
			}
		}
		if r.Err == nil {
			index.newest, index.newestName = first, firstName
		}
	}
	if index.unmapper != 0 {
		for klass, name := range p.objects.Subclasses(index.unmapper) {
			note(klass, name, plainUnmapperClass, syncUnmapperClass)
		}
	}
	return r.Err
}

func (p *Pools) directBuffers(bits oops.Class) (BufferPool, error) {
	return p.countedBuffers(DirectBuffers, bits, func(r *remote.Reader, statics oops.Object, pool *BufferPool) {
		read := func(names ...string) int64 {
			counter := p.objects.Reference(r, statics, staticField(r, bits, names...))
			if counter == 0 {
				return 0 // The class is not initialised yet.
			}
			counter = p.objects.CurrentCopy(r, counter)
			if p.buffers.atomicValue <= 0 {
				klass := p.objects.KlassOf(r, counter)
				if p.objects.ClassName(r, klass) != atomicLongClass {
					r.Fail("%s.%s is no AtomicLong", bits.Name, names[0])
				}
				p.buffers.atomicValue = p.objects.FieldOffsets(r, klass).Offset("value")
			}
			return r.I64(remote.Address(counter).Add(p.buffers.atomicValue))
		}
		pool.Count, pool.Used, pool.Capacity = read("COUNT", "count"), read("RESERVED_MEMORY", "reservedMemory"), read("TOTAL_CAPACITY", "totalCapacity")
	})
}

func (p *Pools) mappedBuffers(name string, unmapper oops.Class) (BufferPool, error) {
	return p.countedBuffers(name, unmapper, func(r *remote.Reader, statics oops.Object, pool *BufferPool) {
		at := func(name string) remote.Address { return remote.Address(statics).Add(staticField(r, unmapper, name)) }
		pool.Count, pool.Used, pool.Capacity = int64(r.I32(at("count"))), r.I64(at("totalSize")), r.I64(at("totalCapacity"))
	})
}

func staticField(r *remote.Reader, class oops.Class, names ...string) remote.Offset {
	offset := oops.Fields(class.Fields).Offset(names...)
	if offset == vmstructs.Absent {
		r.Fail("%s has no field %s", class.Name, names[0])
	}
	return offset
}

// countedBuffers reads a pool from a class's static fields. If the class is not loaded, the pool is empty.
func (p *Pools) countedBuffers(name string, class oops.Class, read func(r *remote.Reader, statics oops.Object, pool *BufferPool)) (BufferPool, error) {
	pool := BufferPool{Name: name}
	if class.Statics == 0 {
		return pool, nil
	}
	movement, err := p.objects.Movement()
	if err != nil {
		return pool, err
	}
	for polls := &p.buffers.polls; ; *polls++ {
		r, gc := p.vm.NewReader(), p.vm.NewReader()
		mirror := func(r *remote.Reader) oops.Object {
			return p.objects.CurrentCopy(r, p.objects.RootAt(r, class.Statics))
		}
		collections, wasActive := gc.U32(movement.Collections), gc.U8(movement.Active) != 0
		statics := mirror(r)
		read(r, statics, &pool)
		if min(pool.Count, pool.Used, pool.Capacity) < 0 || max(pool.Count, pool.Used, pool.Capacity) >= remote.MaxSize {
			r.Fail("the buffer pool %+v", pool)
		}
		// A failure during a GC does not mean corruption, so the read is repeated.
		moved := mirror(p.vm.NewReader()) != statics
		raced := moved || wasActive || gc.U8(movement.Active) != 0 || gc.U32(movement.Collections) != collections
		switch {
		// A concurrent collector may move a counter without a pause, so any failure is retried twice.
		case gc.Err != nil || !raced && (r.Err == nil || *polls >= 2):
			return pool, cmp.Or(gc.Err, r.Err)
		case *polls >= maxPausePolls:
			return pool, ErrCollecting
		}
		time.Sleep(pausePoll)
	}
}
