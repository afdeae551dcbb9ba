package mempool

import (
	"errors"

	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/hotspot/vmstructs"
	"github.com/jvmtap/jvmtap/hotspot/x86"
)

// GCManager is the HotSpot object behind a GarbageCollectorMXBean.
type GCManager struct {
	Address remote.Address
	Name    string
}

// GCLayout locates the record (a GCStatInfo) that the JVM keeps of each collection for its MXBeans. vmStructs describes
// none of this.
type GCLayout struct {
	Managers []GCManager
	// Pools names the memory pools, in the order of a record's arrays.
	Pools []string
	// Last is the offset, in a manager, of the pointer to its newest record. It is 0 if that was not found.
	Last remote.Offset
}

// These are offsets in a GCStatInfo, and in the MemoryUsage elements of its two arrays.
const (
	GCRecordNumber remote.Offset = 0
	// The start and the end are in milliseconds since the JVM started.
	GCRecordStart  remote.Offset = 8
	GCRecordEnd    remote.Offset = 16
	GCRecordBefore remote.Offset = 24
	GCRecordAfter  remote.Offset = 32
	gcRecordPools  remote.Offset = 40

	UsageUsed remote.Offset = 8
	UsageSize remote.Offset = 32
)

// listAt reads a static pointer to a GrowableArray of pointers.
func (p *Pools) listAt(r *remote.Reader, symbol string) []remote.Address {
	slot, _ := p.vm.Symbols.Lookup(symbol)
	list := r.Pointer(slot)
	length := r.I32(list.Add(p.vm.Tables.Optional("GrowableArrayBase::_len", "GenericGrowableArray::_len")))
	data := r.Block(r.Pointer(list.Add(p.vm.Tables.Optional("GrowableArray<int>::_data"))), int(length)*remote.WordSize, maxPools*remote.WordSize)
	elements := make([]remote.Address, len(data)/remote.WordSize)
	for i := range elements {
		elements[i] = data.Pointer(remote.Offset(i * remote.WordSize))
	}
	return elements
}

// GCLayout finds the JVM's collectors and their records. It needs libjvm's symbol table.
func (p *Pools) GCLayout() (GCLayout, error) {
	const nameAt, nameSlot = 96, 3
	r := p.vm.NewReader()
	var layout GCLayout
	for _, pool := range p.listAt(r, "_ZN13MemoryService11_pools_listE") {
		layout.Pools = append(layout.Pools, r.CString(r.Pointer(pool+poolNameAt)))
	}
	_, nameIsVirtual := p.vm.Symbols.Lookup("_ZN17CopyMemoryManager4nameEv")
	for _, manager := range p.listAt(r, managersSymbol) {
		name := r.Pointer(manager + nameAt)
		if nameIsVirtual {
			name = remote.Address(x86.Getters{}.Call(r, r.Pointer(r.Pointer(manager).Word(nameSlot)), manager))
		}
		text := r.CString(name)
		if text == "CodeCacheManager" || text == "Metaspace Manager" {
			continue
		}
		layout.Managers = append(layout.Managers, GCManager{Address: manager, Name: text})
		if layout.Last == 0 {
			layout.Last = p.findLastRecord(manager, len(layout.Pools))
		}
	}
	if r.Err == nil && len(layout.Managers) == 0 {
		return layout, errors.New("the JVM lists no collector")
	}
	return layout, r.Err
}

// findLastRecord returns GCLayout.Last. It searches a manager for three consecutive pointers: to the newest record, to
// its lock, and to the record being written.
func (p *Pools) findLastRecord(manager remote.Address, pools int) remote.Offset {
	const first, last = 112, 200
	fields := p.vm.NewReader().UpTo(manager, last+3*remote.WordSize)
	isRecord := func(at remote.Offset) bool {
		record := p.vm.NewReader().Block(fields.Pointer(at), int(gcRecordPools)+4, vmstructs.MaxStructSize)
		return pools > 0 && int(record.I32(gcRecordPools)) == pools && record.Pointer(GCRecordBefore) >= remote.PageSize && record.Pointer(GCRecordAfter) >= remote.PageSize
	}
	for at := remote.Offset(first); at <= last; at += remote.WordSize {
		if isRecord(at) && isRecord(at+2*remote.WordSize) {
			return at
		}
	}
	return 0
}

// GCCauses returns the names of the GC causes, indexed by their numbers, which change with every release. A name that
// cannot be read is empty.
func (p *Pools) GCCauses() []string {
	const maxCauses = 64
	toString, _ := p.vm.Symbols.Lookup("_ZN7GCCause9to_stringENS_5CauseE")
	memory, code := remote.NewPageCache(p.vm.Memory), x86.Getters{}
	causes := make([]string, maxCauses)
	for cause := range causes {
		r := &remote.Reader{Memory: memory}
		if name := r.CString(remote.Address(code.Call(r, toString, remote.Address(cause)))); name != "unknown GCCause" {
			causes[cause] = remote.Intern(name)
		}
	}
	return causes
}
