package hotspot

import (
	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/hotspot/remote"
)

// EventLayout holds the offsets of the fields that probes read at the moment of an event.
type EventLayout struct {
	KlassName, SymbolLength, SymbolBody remote.Offset
	ConstMethod, Pool, PoolHolder       remote.Offset
	// InitializationError is the state of a class whose static initializer has failed.
	InitializationError int64
	StringClass         oops.Klass

	TaskMethod, TaskID, TaskTier, TaskOSR            remote.Offset
	BlobName, BlobSize, BlobMethod, BlobID, BlobTier remote.Offset
	ThreadObject, ThreadName, StringValue            remote.Offset
	ArrayLength                                      remote.Offset
	ThreadObjectIsHandle                             bool

	// The fields below are 0 where they do not apply.

	StringCoder remote.Offset
	// ArrayData is the offset of the first element of a byte[] or char[].
	ArrayData remote.Offset
}

// EventLayout reads the offsets that probes need. With an error, those that the JVM has are still set.
func (vm *VM) EventLayout() (EventLayout, error) {
	need := vm.Tables.Require()
	l := EventLayout{
		KlassName: vm.Objects.Classes.Name, SymbolLength: vm.Objects.Classes.SymbolLength, SymbolBody: vm.Objects.Classes.SymbolBody,
		ConstMethod: vm.Code.Methods.ConstMethod, Pool: vm.Code.Methods.Pool, PoolHolder: vm.Objects.Classes.PoolHolder,
		InitializationError: need.Constant("InstanceKlass::initialization_error"),
		TaskMethod:          need.Offset("CompileTask::_method"), TaskID: need.Offset("CompileTask::_compile_id"),
		TaskTier: need.Offset("CompileTask::_comp_level"), TaskOSR: need.Offset("CompileTask::_osr_bci"),
		BlobName: vm.Code.Blobs.Name, BlobSize: vm.Code.Blobs.Size, BlobMethod: vm.Code.Blobs.Method, BlobID: vm.Code.Blobs.CompileID, BlobTier: vm.Code.Blobs.Level,
		ThreadObject: vm.JavaThreads.Fields.Object, ThreadObjectIsHandle: vm.JavaThreads.Fields.ObjectIsHandle, ThreadName: vm.JavaThreads.Fields.JavaName,
		StringValue: vm.Objects.Format.StringValue, StringCoder: max(vm.Objects.Format.StringCoder, 0), ArrayLength: vm.Objects.Format.ArrayLength,
	}
	l.StringClass = vm.Objects.Format.StringClass
	// A thread's name is backed by such an array, which shows this JVM's layout of one.
	threads, _ := vm.JavaThreads.List()
	for _, thread := range threads[:min(len(threads), 4)] {
		r := vm.NewReader()
		array := vm.Objects.Reference(r, vm.Objects.Reference(r, vm.JavaThreads.Object(r, thread), l.ThreadName), l.StringValue)
		if helper := r.I32(remote.Address(vm.Objects.KlassOf(r, array)).Add(vm.Objects.Classes.LayoutHelper)); helper < 0 && uint8(helper) <= 1 {
			l.ArrayData = remote.Offset(uint8(helper >> 16))
		}
	}
	return l, need.Err()
}
