package unwinder

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	"github.com/jvmtap/jvmtap/hotspot"
	"github.com/jvmtap/jvmtap/hotspot/codecache"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
	"github.com/jvmtap/jvmtap/hotspot/x86"
)

// TargetID identifies a Target. It is never used again.
type TargetID uint32

// Target is a JVM that is being watched. It is not safe for concurrent use.
type Target struct {
	unwinder  *Unwinder
	pidfd     int32
	config    bpfJvm
	described *description
	hasChunks bool
	hasBlocks bool
	exit      *Exit
	closed    bool
}

// MaxModules is how many executable mappings of one JVM can be unwound.
const MaxModules = len(bpfJvm{}.Modules)

// Module is an executable mapping of a native file.
type Module struct {
	// ID becomes the cookie of its frames.
	ID         codecache.Cookie
	Start, End remote.Address
	// Bias is added to an address in the file to get the address in the process.
	Bias remote.Address
	// Table is nil for a file without unwind rules.
	Table *Table
}

// NewTarget prepares to watch a JVM. Sampling starts with the first Update. The pidfd must stay open until
// Close. Status leads from a JavaThread to the value that labels its wall-clock samples.
func (u *Unwinder) NewTarget(pidfd int, layout *hotspot.Layout, status Path) (*Target, error) {
	const bufferSize = remote.Offset(bpfCaptureFormatBUFFER_SIZE)
	if layout.Blob.HeaderSize > bufferSize || layout.Method.ConstMethodSize > bufferSize {
		return nil, fmt.Errorf("%w: an nmethod or ConstMethod is larger than %d bytes", vmstructs.ErrUnsupported, bufferSize)
	}
	t := &Target{unwinder: u, pidfd: int32(pidfd), described: &description{layout: *layout}, hasChunks: layout.Continuation.Chunks.Klass != 0}
	c := &t.config
	c.Id, c.Since, c.ThreadStatus = u.lastID.Add(1), uint64(monotonic()), status.path
	if err := fill(reflect.ValueOf(&c.Layout).Elem(), reflect.ValueOf(*layout), "Layout"); err != nil {
		return nil, fmt.Errorf("%w: %w", vmstructs.ErrUnsupported, err)
	}
	c.CodeLow, c.LoopNoticePeriod = math.MaxUint64, uint64(ShortestLoopNotice)
	for _, heap := range layout.Heaps {
		c.CodeLow, c.CodeHigh = min(c.CodeLow, uint64(heap.Low)), max(c.CodeHigh, uint64(heap.High))
	}
	t.setInterpreter(&layout.Interpreter)
	t.SetModules(nil)
	return t, nil
}

func (t *Target) setInterpreter(interpreter *x86.Interpreter) {
	c := &t.config
	c.InterpreterBegin, c.InterpreterEnd = uint64(interpreter.Begin), uint64(interpreter.End)
	c.ReturnsBegin, c.ReturnsEnd = uint64(interpreter.ReturnsBegin), uint64(interpreter.ReturnsEnd)
	distance := func(address remote.Address) uint32 {
		return uint32(max(address, interpreter.Begin) - interpreter.Begin)
	}
	for i := range c.Entries {
		to := &c.Entries[i]
		to.Begin = math.MaxUint32
		if i < len(interpreter.Entries) {
			entry := interpreter.Entries[i]
			to.Begin, to.Pop, to.Push, to.End = distance(entry.Begin), distance(entry.Pop), distance(entry.Push), distance(entry.End)
		}
	}
}

// ID is the Target of this JVM's keys.
func (t *Target) ID() TargetID { return TargetID(t.config.Id) }

// SetThreadVTables replaces javathread.Layout.VTables, from the next Update.
func (t *Target) SetThreadVTables(vtables []remote.Address) {
	t.described.layout.Thread.VTables = slices.Clone(vtables)
	clear(t.config.Layout.Thread.Vtables[:])
	for i, vtable := range vtables {
		t.config.Layout.Thread.Vtables[i] = uint64(vtable)
	}
}

// SetModules replaces the modules, from the next Update. They are in address order, and MaxModules at most.
func (t *Target) SetModules(modules []Module) {
	t.described.modules = modules
	for i := range t.config.Modules {
		to := bpfModule{Start: math.MaxInt64, End: math.MaxInt64, Table: uint32(bpfTableFormatNO_TABLE)}
		if i < len(modules) {
			module := modules[i]
			to.Id, to.Start, to.End = uint32(module.ID), uint64(module.Start), uint64(module.End)
			if module.Table != nil {
				to.Table, to.Origin = module.Table.slot, uint64(module.Bias)+uint64(module.Table.origin)
			}
		}
		t.config.Modules[i] = to
	}
}

// Update hands the JVM's description to the kernel.
func (t *Target) Update() error {
	if c := t.unwinder.capturer; c != nil {
		c.describe(t.ID(), *t.described)
	}
	t.keepWaitState()
	if err := t.unwinder.bpf.Jvms.Put(t.pidfd, &t.config); err != nil {
		return fmt.Errorf("describe the JVM to the kernel: %w", err)
	}
	return nil
}

// Close stops sampling the JVM. The kernel does that by itself for one that has exited.
func (t *Target) Close() error {
	jvms := t.unwinder.bpf.Jvms
	// After an exec, the entry may already be that of the process's next JVM.
	var current bpfJvm
	err := jvms.Lookup(t.pidfd, &current)
	if err == nil && current.Id == t.config.Id {
		err = jvms.Delete(t.pidfd)
	}
	if errors.Is(err, ebpf.ErrKeyNotExist) || errors.Is(err, unix.ESRCH) {
		err = nil
	}
	t.keepExit()
	return errors.Join(err, t.forgetBlocks(), t.forgetTracer())
}
