package hotspot

import "errors"

// GCManager is what a GarbageCollectorMXBean stands for.
type GCManager struct {
	Address Address
	Name    string
}

// GCLayout places what the JVM records of each collection for its MXBeans. None of it is in vmStructs.
type GCLayout struct {
	Managers []GCManager
	// Pools names the memory pools, in the order of a record's arrays.
	Pools []string
	// Last is the place in a manager of the pointer to its newest record, or 0 if it was not found.
	Last Offset
}

// These are places in a GCStatInfo, and in the MemoryUsage elements of its two arrays.
const (
	GCRecordNumber Offset = 0
	GCRecordBefore Offset = 24
	GCRecordAfter  Offset = 32
	gcRecordPools  Offset = 40

	UsageUsed Offset = 8
	UsageSize Offset = 32
)

// listAt reads a static pointer to a GrowableArray of pointers.
func (vm *VM) listAt(r *reader, symbol string) []Address {
	slot, _ := vm.symbols.Lookup(symbol)
	list := r.pointer(slot)
	length := r.i32(list.Add(vm.tables.optional("GrowableArrayBase::_len", "GenericGrowableArray::_len")))
	data := r.block(r.pointer(list.Add(vm.tables.optional("GrowableArray<int>::_data"))), int(length)*wordSize, maxPools*wordSize)
	elements := make([]Address, len(data)/wordSize)
	for i := range elements {
		elements[i] = data.pointer(Offset(i * wordSize))
	}
	return elements
}

// GCLayout needs libjvm's symbol table.
func (vm *VM) GCLayout() (GCLayout, error) {
	const nameAt, nameSlot = 96, 3
	r := vm.reader()
	var layout GCLayout
	for _, pool := range vm.listAt(r, "_ZN13MemoryService11_pools_listE") {
		layout.Pools = append(layout.Pools, r.cString(r.pointer(pool+poolNameAt)))
	}
	_, nameIsVirtual := vm.symbols.Lookup("_ZN17CopyMemoryManager4nameEv")
	for _, manager := range vm.listAt(r, managersSymbol) {
		name := r.pointer(manager + nameAt)
		if nameIsVirtual {
			name = Address(getters{}.call(r, r.pointer(r.pointer(manager).word(nameSlot)), manager))
		}
		text := r.cString(name)
		if text == "CodeCacheManager" || text == "Metaspace Manager" {
			continue
		}
		layout.Managers = append(layout.Managers, GCManager{Address: manager, Name: text})
		if layout.Last == 0 {
			layout.Last = vm.findLastRecord(manager, len(layout.Pools))
		}
	}
	if r.err == nil && len(layout.Managers) == 0 {
		return layout, errors.New("the JVM lists no collector")
	}
	return layout, r.err
}

// findLastRecord looks for the newest record, its lock and the record being written, which stand in a row.
func (vm *VM) findLastRecord(manager Address, pools int) Offset {
	const first, last = 112, 200
	fields := vm.reader().upTo(manager, last+3*wordSize)
	isRecord := func(at Offset) bool {
		record := vm.reader().block(fields.pointer(at), int(gcRecordPools)+4, maxStructSize)
		return pools > 0 && int(record.i32(gcRecordPools)) == pools && record.pointer(GCRecordBefore) >= pageSize && record.pointer(GCRecordAfter) >= pageSize
	}
	for at := Offset(first); at <= last; at += wordSize {
		if isRecord(at) && isRecord(at+2*wordSize) {
			return at
		}
	}
	return 0
}

// GCCauses returns the names of the causes by number, which changes with every release. A name that
// cannot be had is empty.
func (vm *VM) GCCauses() []string {
	const maxCauses = 64
	toString, _ := vm.symbols.Lookup("_ZN7GCCause9to_stringENS_5CauseE")
	memory, code := newPageCache(vm.memory), getters{}
	causes := make([]string, maxCauses)
	for cause := range causes {
		r := &reader{memory: memory}
		if name := r.cString(Address(code.call(r, toString, Address(cause)))); name != "unknown GCCause" {
			causes[cause] = intern(name)
		}
	}
	return causes
}

// GCCauseText returns the place of the counter that names the cause of a running collection.
func (vm *VM) GCCauseText() (Address, error) {
	entry, err := vm.perfEntry("sun.gc.cause")
	return entry.value, err
}
