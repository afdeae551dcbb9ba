package hotspot

import (
	"bytes"
	"cmp"
)

// EventLayout places the fields that probes read at the moment of an event.
type EventLayout struct {
	LockLayout
	KlassName, SymbolLength, SymbolBody Offset
	ConstMethod, Pool, PoolHolder       Offset
	// InitializationError is the state of a class whose initialiser has failed.
	InitializationError int64
	StringClass         Klass

	TaskMethod, TaskID, TaskTier, TaskOSR            Offset
	BlobName, BlobSize, BlobMethod, BlobID, BlobTier Offset
	PendingException                                 Offset
	ThreadObject, ThreadName, StringValue            Offset
	ArrayLength                                      Offset
	ThreadObjectIsHandle                             bool

	// The fields below are 0 where they do not apply.

	StringCoder Offset
	// Continuation is the place in a JavaThread of a pointer that is set while a virtual thread is mounted.
	Continuation Offset
	// StaleBits is where ZGC keeps the bits that mark a reference whose object may have moved.
	StaleBits Address
	// ArrayData is where the elements of a byte[] or char[] start.
	ArrayData Offset
}

// EventLayout reads the layout.
func (vm *VM) EventLayout() (EventLayout, error) {
	need := vm.tables.require()
	l := EventLayout{
		KlassName: vm.classes.name, SymbolLength: vm.classes.symbolLength, SymbolBody: vm.classes.symbolBody,
		ConstMethod: vm.methods.ConstMethod, Pool: vm.methods.Pool, PoolHolder: vm.classes.poolHolder,
		InitializationError: need.constant("InstanceKlass::initialization_error"),
		TaskMethod:          need.offset("CompileTask::_method"), TaskID: need.offset("CompileTask::_compile_id"),
		TaskTier: need.offset("CompileTask::_comp_level"), TaskOSR: need.offset("CompileTask::_osr_bci"),
		BlobName: vm.code.Name, BlobSize: vm.code.Size, BlobMethod: vm.code.method, BlobID: vm.code.CompileID, BlobTier: vm.code.level,
		LockLayout: vm.lockLayout(need), PendingException: need.offset("ThreadShadow::_pending_exception"),
		ThreadObject: vm.threads.Object, ThreadObjectIsHandle: vm.threads.ObjectIsHandle, ThreadName: vm.threads.name,
		StringValue: vm.objects.stringValue, StringCoder: max(vm.objects.stringCoder, 0), ArrayLength: vm.objects.arrayLength,
		Continuation: vm.readContinuationLayout().Entry,
	}
	l.StringClass = vm.objects.stringClass
	if vm.objects.ColoredLowBits {
		l.StaleBits, _ = vm.symbols.Lookup("ZPointerLoadBadMask")
	} else if vm.Collector() == ZGC {
		older, _ := vm.symbols.Lookup("XAddressBadMask")
		only, _ := vm.symbols.Lookup("ZAddressBadMask")
		l.StaleBits = cmp.Or(older, only)
	}
	// The main thread's name shows how this JVM lays out such an array.
	threads, _ := vm.Threads()
	for _, thread := range threads[:min(len(threads), 4)] {
		r := vm.reader()
		array := vm.reference(r, vm.reference(r, vm.threadObject(r, thread), l.ThreadName), l.StringValue)
		if helper := r.i32(Address(vm.klassOf(r, array)).Add(vm.classes.layoutHelper)); helper < 0 && uint8(helper) <= 1 {
			l.ArrayData = Offset(uint8(helper >> 16))
		}
	}
	return l, need.err()
}

// Text decodes bytes that were copied from the JVM, up to the first NUL.
func Text(raw []byte) string {
	text, _, _ := bytes.Cut(raw, []byte{0})
	return decodeModifiedUTF8(text)
}

// SourceName spells a class's internal name, as copied from the JVM, the way SampledClassName does.
func SourceName(raw []byte) string { return sourceName(Text(raw)) }

// TextAt reads a string of at most size bytes. It is empty if it cannot be read.
func (vm *VM) TextAt(at Address, size int) string {
	return Text(vm.reader().upTo(at, min(max(size, 0), maxSymbolLength)))
}

// TrapNames names the reasons for a deoptimisation, and the actions taken, by number.
type TrapNames struct {
	reasons, actions []string
}

// TrapNames reads the names.
func (vm *VM) TrapNames() (TrapNames, error) {
	const actions, maxReasons = 5, 32
	r, need := &reader{memory: newPageCache(vm.memory)}, vm.tables.require()
	read := func(symbol string, count int64) (names []string) {
		table, _ := vm.symbols.Lookup(symbol)
		for i := range int(count) {
			names = append(names, intern(r.cString(r.pointer(table.word(i)))))
		}
		return names
	}
	names := TrapNames{
		reasons: read("_ZN14Deoptimization17_trap_reason_nameE", min(need.constant("Deoptimization::Reason_LIMIT"), maxReasons)),
		actions: read("_ZN14Deoptimization17_trap_action_nameE", actions),
	}
	if r.err != nil {
		return names, r.err
	}
	return names, need.err()
}

// Decode names the request that compiled code passes to an uncommon trap.
func (n TrapNames) Decode(request int32) (reason, action string) {
	if request >= 0 {
		// It is the constant pool index of a class that is not loaded.
		return "unloaded", "reinterpret"
	}
	name := func(names []string, index int32) string {
		if int(index) < len(names) {
			return names[index]
		}
		return "unknown"
	}
	return name(n.reasons, ^request>>3&31), name(n.actions, ^request&7)
}
