package unwinder

import (
	"errors"
	"fmt"
	"math"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	"github.com/jvmtap/jvmtap/hotspot"
)

// TargetID identifies a Target. It is never used again.
type TargetID uint32

// Target is a JVM that is being watched. It is not safe for concurrent use.
type Target struct {
	unwinder *Unwinder
	pidfd    int32
	config   bpfJvm
}

// MaxModules is how many executable mappings of one JVM can be unwound.
const MaxModules = len(bpfJvm{}.Modules)

// Module is an executable mapping of a native file.
type Module struct {
	// ID becomes the cookie of its frames.
	ID         hotspot.Cookie
	Start, End hotspot.Address
	// Bias is the distance from the file's addresses to the process's.
	Bias hotspot.Address
	// Table is nil for a file without unwind rules.
	Table *Table
}

// NewTarget prepares to watch a JVM. Sampling starts with the first Update. The pidfd must stay open until
// Close. Status leads from a JavaThread to the value that labels its wall-clock samples.
func (u *Unwinder) NewTarget(pidfd int, layout *hotspot.Layout, status Path) (*Target, error) {
	const bufferSize = 512 // BUFFER_SIZE in state.h
	if layout.Blob.HeaderSize > bufferSize || layout.Method.ConstMethodSize > bufferSize {
		return nil, fmt.Errorf("%w: an nmethod or ConstMethod is larger than %d bytes", hotspot.ErrUnsupported, bufferSize)
	}
	t := &Target{unwinder: u, pidfd: int32(pidfd)}
	c := &t.config
	c.Id, c.Since, c.ThreadStatus = u.lastID.Add(1), uint64(monotonic()), status.path
	c.CodeLow = math.MaxUint64
	for i, heap := range layout.Heaps {
		to := &c.Heaps[i]
		to.Low, to.High, to.SegmentMap, to.SegmentShift = uint64(heap.Low), uint64(heap.High), uint64(heap.SegmentMap), uint64(heap.SegmentShift)
		c.CodeLow, c.CodeHigh = min(c.CodeLow, to.Low), max(c.CodeHigh, to.High)
	}
	c.CallStubReturn = uint64(layout.CallStubReturn)
	c.ContinuationBarrier, c.ContinuationReturnSlot = uint64(layout.Continuation.Barrier), uint64(layout.Continuation.ReturnSlot)
	c.Thread.ContinuationEntry, c.Thread.CallWrapperAnchor = uint16(layout.Continuation.Entry), uint16(layout.CallWrapperAnchor)
	t.setInterpreter(&layout.Interpreter)
	t.setOffsets(layout)
	t.setObjectFormat(layout.Objects)
	t.SetThreadVTables(layout.Thread.VTables)
	t.SetModules(nil)
	return t, nil
}

func (t *Target) setInterpreter(interpreter *hotspot.Interpreter) {
	c := &t.config
	c.InterpreterBegin, c.InterpreterEnd = uint64(interpreter.Begin), uint64(interpreter.End)
	c.ReturnsBegin, c.ReturnsEnd = uint64(interpreter.ReturnsBegin), uint64(interpreter.ReturnsEnd)
	distance := func(address hotspot.Address) uint32 {
		return uint32(max(address, interpreter.Begin) - interpreter.Begin)
	}
	for i := range c.Entries {
		to := &c.Entries[i]
		if to.Begin = math.MaxUint32; i < len(interpreter.Entries) {
			entry := interpreter.Entries[i]
			to.Begin, to.Pop, to.Push, to.End = distance(entry.Begin), distance(entry.Pop), distance(entry.Push), distance(entry.End)
		}
	}
}

func (t *Target) setOffsets(layout *hotspot.Layout) {
	blob, method, thread, deopt := &t.config.Blob, &t.config.Method, &t.config.Thread, &t.config.Deoptimization
	for to, from := range map[*uint16]hotspot.Offset{
		&blob.BlockSize: layout.Blob.BlockSize, &blob.HeaderSize: layout.Blob.HeaderSize, &blob.Name: layout.Blob.Name,
		&blob.Size: layout.Blob.Size, &blob.FrameSize: layout.Blob.FrameSize, &blob.FrameComplete: layout.Blob.FrameComplete,
		&blob.CompileId: layout.Blob.CompileID, &blob.OriginalPc: layout.Blob.OriginalPC, &blob.Code.Offset: layout.Blob.Code.Offset,
		&blob.DeoptHandler.Offset: layout.Blob.DeoptHandler.Offset, &blob.DeoptMhHandler.Offset: layout.Blob.DeoptMHHandler.Offset,

		&method.ConstMethod: layout.Method.ConstMethod, &method.ConstMethodSize: layout.Method.ConstMethodSize,
		&method.Pool: layout.Method.Pool, &method.Flags: layout.Method.Flags, &method.CodeSize: layout.Method.CodeSize,
		&method.NameIndex: layout.Method.NameIndex, &method.PoolSize: layout.Method.PoolSize,
		&method.PoolHolder: layout.Method.PoolHolder, &method.KlassName: layout.Method.KlassName,

		&thread.Slot: layout.Thread.Slot, &thread.Anchor: layout.Thread.Anchor, &thread.StackBase: layout.Thread.StackBase,
		&thread.StackSize: layout.Thread.StackSize,
		&thread.Object:    layout.Thread.Object, &thread.VirtualObject: layout.Thread.VirtualObject, &thread.JavaId: layout.Thread.JavaID,

		&deopt.Array: layout.Deoptimization.Array, &deopt.FrameCount: layout.Deoptimization.FrameCount,
		&deopt.Elements: layout.Deoptimization.Elements, &deopt.ElementSize: layout.Deoptimization.ElementSize,
		&deopt.Method: layout.Deoptimization.Method, &deopt.Bci: layout.Deoptimization.BCI,
		&deopt.Caller: layout.Deoptimization.Caller, &deopt.CallerSize: layout.Deoptimization.CallerSize,
	} {
		*to = uint16(from)
	}
	absolute := func(field hotspot.Relative) uint16 { return uint16(field.Size / 8) }
	blob.Code.Absolute = absolute(layout.Blob.Code)
	blob.DeoptHandler.Absolute, blob.DeoptMhHandler.Absolute = absolute(layout.Blob.DeoptHandler), absolute(layout.Blob.DeoptMHHandler)
	method.SymbolIdentityMask = layout.Method.SymbolIdentityMask
}

func (t *Target) setObjectFormat(format hotspot.ObjectFormat) {
	to := &t.config.Objects
	to.Oops.Base, to.Oops.Shift, to.Oops.Enabled = uint64(format.Oops.Base), uint32(format.Oops.Shift), format.Oops.Enabled
	to.Klasses.Base, to.Klasses.Shift, to.Klasses.Enabled = uint64(format.Klasses.Base), uint32(format.Klasses.Shift), format.Klasses.Enabled
	to.MarkKlassShift, to.ColoredLowBits = uint32(format.MarkKlassShift), format.ColoredLowBits
}

// ID is the Target of this JVM's keys.
func (t *Target) ID() TargetID { return TargetID(t.config.Id) }

// SetThreadVTables replaces hotspot.ThreadLayout.VTables, from the next Update.
func (t *Target) SetThreadVTables(vtables []hotspot.Address) {
	clear(t.config.Thread.Vtables[:])
	for i, vtable := range vtables {
		t.config.Thread.Vtables[i] = uint64(vtable)
	}
}

// SetModules replaces the modules, from the next Update. They are in address order, and MaxModules at most.
func (t *Target) SetModules(modules []Module) {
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
	if err := t.unwinder.collection.Maps["jvms"].Put(t.pidfd, &t.config); err != nil {
		return fmt.Errorf("describe the JVM to the kernel: %w", err)
	}
	return nil
}

// Close stops sampling the JVM. The kernel does that by itself for one that has exited.
func (t *Target) Close() error {
	jvms := t.unwinder.collection.Maps["jvms"]
	// After an exec, the entry may already be that of the process's next JVM.
	var current bpfJvm
	err := jvms.Lookup(t.pidfd, &current)
	if err == nil && current.Id == t.config.Id {
		err = jvms.Delete(t.pidfd)
	}
	if errors.Is(err, ebpf.ErrKeyNotExist) || errors.Is(err, unix.ESRCH) {
		return nil
	}
	return err
}
