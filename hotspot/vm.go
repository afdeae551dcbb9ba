// Package hotspot reads a running HotSpot JVM, from JDK 8 on, through an [io.ReaderAt] over its address space. It never
// writes to the JVM and needs no cooperation from it.
//
// Offsets come from the JVM's own vmStructs tables and are chosen by field presence, never by version.
// The memory is untrusted and changes while it is read, so every length, count and loop is bounded.
//
// The packages below this one do the reading. This one connects them, and gathers the layouts that BPF programs need.
package hotspot

import (
	"io"

	"github.com/jvmtap/jvmtap/hotspot/codecache"
	"github.com/jvmtap/jvmtap/hotspot/executor"
	"github.com/jvmtap/jvmtap/hotspot/heapscan"
	"github.com/jvmtap/jvmtap/hotspot/javathread"
	"github.com/jvmtap/jvmtap/hotspot/locking"
	"github.com/jvmtap/jvmtap/hotspot/mempool"
	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
	"github.com/jvmtap/jvmtap/hotspot/vthread"
	"github.com/jvmtap/jvmtap/hotspot/x86"
)

// VM is one running JVM. It is safe for concurrent use.
type VM struct {
	*vmstructs.VM
	Objects     *oops.Objects
	Code        *codecache.CodeCache
	JavaThreads *javathread.Threads
	Pools       *mempool.Pools
}

// Open reads a JVM's layout. It returns [vmstructs.ErrNotReady] while the JVM is starting.
func Open(memory io.ReaderAt, symbols vmstructs.Symbols) (*VM, error) {
	base, err := vmstructs.Open(memory, symbols)
	if err != nil {
		return nil, err
	}
	if err := x86.CheckFrames(base.Tables); err != nil {
		return nil, err
	}
	need := base.Tables.Require()
	vm := &VM{VM: base, Objects: oops.New(base, need)}
	vm.Code, vm.JavaThreads = codecache.New(base, vm.Objects, need), javathread.New(base, vm.Objects, need)
	vm.Pools = mempool.New(base, vm.Objects, vm.Code)
	// The flags and the format of objects are final only once the JVM has started.
	for _, step := range []func() error{need.Err, vm.JavaThreads.CheckStarted, base.ReadFlags, vm.Objects.ReadFormat, vm.JavaThreads.ReadJavaFields} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return vm, nil
}

// NewLocks returns a reader of locks that looks for their owners among these threads.
func (vm *VM) NewLocks(threads []javathread.Thread) (*locking.Locks, error) {
	return locking.New(vm.VM, vm.Objects, vm.JavaThreads, threads)
}

// NewVirtualThreads returns a reader of virtual threads.
func (vm *VM) NewVirtualThreads() *vthread.Reader {
	return vthread.NewReader(vm.VM, vm.Objects, vm.JavaThreads)
}

// NewExecutors returns a reader of thread pools.
func (vm *VM) NewExecutors() *executor.Reader {
	return executor.NewReader(vm.VM, vm.Objects, vm.JavaThreads)
}

// Heap returns a scanner of the Java heap.
func (vm *VM) Heap() (*heapscan.Heap, error) {
	return heapscan.Open(vm.VM, vm.Objects, vm.JavaThreads, vm.Pools)
}
