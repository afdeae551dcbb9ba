package vmstructs

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"sync"

	"github.com/jvmtap/jvmtap/hotspot/remote"
)

// errNoPerfData means that the JVM keeps no performance counters.
var errNoPerfData = errors.New("the JVM runs with -XX:-UsePerfData")

// maxPerfBytes is the most that -XX:PerfDataMemorySize allows.
const maxPerfBytes = 2 << 20

// perfEntry locates a counter's value. length is 0 for a number, and otherwise the size of a string.
type perfEntry struct {
	value  remote.Address
	length int
}

// perfIndex remembers the counters that were asked for. The JVM adds counters, but never moves one.
type perfIndex struct {
	mu    sync.Mutex
	found map[string]perfEntry
	// lacking holds, for each name that was not found, the number of counters that the JVM had then. The search is
	// repeated only when that changes.
	lacking map[string]int32
}

type perfLayout struct {
	length, name, vector, dataType, data remote.Offset
}

// find searches consecutive entries for a counter. The address in the result is relative to their start.
func (l perfLayout) find(entries remote.Block, name string) (perfEntry, bool) {
	wanted := []byte(name + "\x00")
	for rest := entries; ; {
		size := int(rest.I32(l.length))
		if size <= 0 || size > len(rest) {
			return perfEntry{}, false
		}
		entry := rest[:size]
		nameAt, dataAt, length := int(entry.I32(l.name)), int(entry.I32(l.data)), int(entry.I32(l.vector))
		width := cmp.Or(length, remote.WordSize)
		if nameAt > 0 && nameAt < size && bytes.HasPrefix(entry[nameAt:], wanted) && dataAt > 0 && width > 0 && dataAt+width <= size &&
			(entry.U8(l.dataType) == 'J') == (length == 0) {
			return perfEntry{value: remote.Address(len(entries) - len(rest) + dataAt), length: length}, true
		}
		rest = rest[size:]
	}
}

func (vm *VM) findCounter(name string) (perfEntry, error) {
	index := &vm.perf
	index.mu.Lock()
	defer index.mu.Unlock()
	if entry, ok := index.found[name]; ok {
		return entry, nil
	}
	r, need := vm.NewReader(), vm.Tables.Require()
	slot, countAt := need.Static("PerfMemory::_prologue"), need.Offset("PerfDataPrologue::num_entries")
	firstAt, usedAt := need.Offset("PerfDataPrologue::entry_offset"), need.Offset("PerfDataPrologue::used")
	layout := perfLayout{
		length: need.Offset("PerfDataEntry::entry_length"), name: need.Offset("PerfDataEntry::name_offset"),
		vector: need.Offset("PerfDataEntry::vector_length"), dataType: need.Offset("PerfDataEntry::data_type"),
		data: need.Offset("PerfDataEntry::data_offset"),
	}
	if err := need.Err(); err != nil {
		return perfEntry{}, err
	}
	prologue := r.Pointer(slot)
	if r.Err == nil && prologue == 0 {
		return perfEntry{}, errNoPerfData
	}
	if index.found == nil {
		index.found, index.lacking = map[string]perfEntry{}, map[string]int32{}
	}
	if count := r.I32(prologue.Add(countAt)); count != index.lacking[name] {
		first := remote.Offset(r.I32(prologue.Add(firstAt)))
		entry, ok := layout.find(r.Block(prologue.Add(first), int(r.I32(prologue.Add(usedAt)))-int(first), maxPerfBytes), name)
		if ok {
			entry.value += prologue.Add(first)
			index.found[name] = entry
			return entry, nil
		}
		index.lacking[name] = count
	}
	if r.Err != nil {
		return perfEntry{}, r.Err
	}
	return perfEntry{}, fmt.Errorf("the JVM has no counter %s", name)
}

// PerfCounter reads one of jstat's numbers, such as java.cls.loadedClasses, from the JVM's memory.
func (vm *VM) PerfCounter(name string) (int64, error) {
	entry, err := vm.findCounter(name)
	if err != nil {
		return 0, err
	}
	r := vm.NewReader()
	if entry.length != 0 {
		r.Fail("counter %s is not a number", name)
	}
	value := r.I64(entry.value)
	return value, r.Err
}

// PerfText reads one of jstat's strings, such as sun.gc.lastCause.
func (vm *VM) PerfText(name string) (string, error) {
	entry, err := vm.findCounter(name)
	if err != nil {
		return "", err
	}
	r := vm.NewReader()
	if entry.length == 0 {
		r.Fail("counter %s is not a string", name)
	}
	text, _, _ := bytes.Cut(r.Block(entry.value, min(entry.length, remote.MaxCString), remote.MaxCString), []byte{0})
	return remote.DecodeModifiedUTF8(text), r.Err
}

// PerfAddress returns the address of a performance counter's value, which never moves.
func (vm *VM) PerfAddress(name string) (remote.Address, error) {
	entry, err := vm.findCounter(name)
	return entry.value, err
}
