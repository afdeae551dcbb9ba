package hotspot

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"time"
)

// BufferPool is what a BufferPoolMXBean reports. Used and Capacity are in bytes.
type BufferPool struct {
	Name                  string
	Count, Used, Capacity int64
}

// ErrCollecting means that a GC's pause outlasted the wait for it. Try again.
var ErrCollecting = errors.New("the JVM was collecting garbage")

// The wait for a pause is short, since other JVMs' reports wait too.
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

// bufferIndex holds the classes whose static fields count buffers. Each is loaded with its first buffer, and
// never unloaded.
type bufferIndex struct {
	mu      sync.Mutex
	classes map[string]Class
	// unmapper is the superclass of the counting classes, from JDK 14 on.
	unmapper Klass
	// newest is where the last search began, and so where the next can end.
	newest     Klass
	newestName string
	// atomicValue is the place of an AtomicLong's value, or 0.
	atomicValue Offset
	// polls is how often this reading of the pools has waited.
	polls int
}

// BufferPools reads the pools of NIO buffers. It waits out a short pause, and returns those that can be had
// even with an error.
func (vm *VM) BufferPools() (pools []BufferPool, err error) {
	index := &vm.buffers
	index.mu.Lock()
	defer index.mu.Unlock()
	index.polls = 0
	if err := vm.findBufferClasses(); err != nil {
		return nil, err
	}
	add := func(pool BufferPool, poolErr error) {
		if err = cmp.Or(err, poolErr); poolErr == nil {
			pools = append(pools, pool)
		}
	}
	add(vm.directBuffers(index.classes[bitsClass]))
	if unmapper := index.classes[unmapperClass]; javaFields(unmapper.Fields).offset("count") != absent {
		add(vm.mappedBuffers("mapped", unmapper))
	} else {
		add(vm.mappedBuffers("mapped", index.classes[plainUnmapperClass]))
	}
	// The third pool came in the same release as this flag.
	if vm.hasFlag("ShowCodeDetailsInExceptionMessages") {
		add(vm.mappedBuffers("mapped - 'non-volatile memory'", index.classes[syncUnmapperClass]))
	}
	return pools, err
}

func (vm *VM) findBufferClasses() error {
	index, r := &vm.buffers, vm.reader()
	if index.classes == nil {
		index.classes = map[string]Class{}
	}
	note := func(klass Klass, name string, wanted ...string) bool {
		if klass == 0 {
			r.fail("the list of classes changed while it was read")
		}
		if _, known := index.classes[name]; known || r.err != nil || !slices.Contains(wanted, name) {
			return false
		}
		class, err := vm.Class(klass)
		if r.err = err; err == nil {
			index.classes[name] = class
		}
		return err == nil
	}
	if _, known := index.classes[bitsClass]; !known || index.unmapper == 0 {
		first, firstName := Klass(0), ""
		for klass, name := range vm.Subclasses(0) {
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
		if r.err == nil {
			index.newest, index.newestName = first, firstName
		}
	}
	if index.unmapper != 0 {
		for klass, name := range vm.Subclasses(index.unmapper) {
			note(klass, name, plainUnmapperClass, syncUnmapperClass)
		}
	}
	return r.err
}

func (vm *VM) directBuffers(bits Class) (BufferPool, error) {
	return vm.countedBuffers(DirectBuffers, bits, func(r *reader, statics Object, pool *BufferPool) {
		read := func(names ...string) int64 {
			counter := vm.reference(r, statics, staticField(r, bits, names...))
			if counter == 0 {
				return 0 // The class is not initialised yet.
			}
			counter = vm.currentCopy(r, counter)
			if vm.buffers.atomicValue <= 0 {
				klass := vm.klassOf(r, counter)
				if vm.className(r, klass) != atomicLongClass {
					r.fail("%s.%s is no AtomicLong", bits.Name, names[0])
				}
				vm.buffers.atomicValue = vm.fieldOffsets(r, klass).offset("value")
			}
			return r.i64(Address(counter).Add(vm.buffers.atomicValue))
		}
		pool.Count, pool.Used, pool.Capacity = read("COUNT", "count"), read("RESERVED_MEMORY", "reservedMemory"), read("TOTAL_CAPACITY", "totalCapacity")
	})
}

func (vm *VM) mappedBuffers(name string, unmapper Class) (BufferPool, error) {
	return vm.countedBuffers(name, unmapper, func(r *reader, statics Object, pool *BufferPool) {
		at := func(name string) Address { return Address(statics).Add(staticField(r, unmapper, name)) }
		pool.Count, pool.Used, pool.Capacity = int64(r.i32(at("count"))), r.i64(at("totalSize")), r.i64(at("totalCapacity"))
	})
}

func staticField(r *reader, class Class, names ...string) Offset {
	offset := javaFields(class.Fields).offset(names...)
	if offset == absent {
		r.fail("%s has no field %s", class.Name, names[0])
	}
	return offset
}

// countedBuffers reads a pool from a class's static fields. A class that is not loaded has counted nothing.
func (vm *VM) countedBuffers(name string, class Class, read func(r *reader, statics Object, pool *BufferPool)) (BufferPool, error) {
	pool := BufferPool{Name: name}
	if class.Statics == 0 {
		return pool, nil
	}
	movement, err := vm.readMovement()
	if err != nil {
		return pool, err
	}
	for polls := &vm.buffers.polls; ; *polls++ {
		r, gc := vm.reader(), vm.reader()
		mirror := func(r *reader) Object { return vm.currentCopy(r, vm.rootAt(r, class.Statics)) }
		collections, wasActive := gc.u32(movement.Collections), gc.u8(movement.Active) != 0
		statics := mirror(r)
		read(r, statics, &pool)
		if min(pool.Count, pool.Used, pool.Capacity) < 0 || max(pool.Count, pool.Used, pool.Capacity) >= maxSize {
			r.fail("the buffer pool %+v", pool)
		}
		// What a GC was changing is not corrupt.
		moved := mirror(vm.reader()) != statics
		raced := moved || wasActive || gc.u8(movement.Active) != 0 || gc.u32(movement.Collections) != collections
		switch {
		// A concurrent collector may move a counter with no sign here, so a failure gets further tries.
		case gc.err != nil || !raced && (r.err == nil || *polls >= 2):
			return pool, cmp.Or(gc.err, r.err)
		case *polls >= maxPausePolls:
			return pool, ErrCollecting
		}
		time.Sleep(pausePoll)
	}
}
