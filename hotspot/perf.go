package hotspot

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"sync"
)

// ErrNoPerfData means that the JVM keeps no performance counters.
var ErrNoPerfData = errors.New("the JVM runs with -XX:-UsePerfData")

// maxPerfBytes is the most that -XX:PerfDataMemorySize allows.
const maxPerfBytes = 2 << 20

// perfEntry places a counter's value. A length of 0 is a number, and any other is a string.
type perfEntry struct {
	value  Address
	length int
}

// perfIndex remembers the counters that were asked for. The JVM adds counters, but never moves one.
type perfIndex struct {
	mu    sync.Mutex
	found map[string]perfEntry
	// lacking holds the number of entries that the JVM had when a name was not among them.
	lacking map[string]int32
}

type perfLayout struct {
	length, name, vector, dataType, data Offset
}

// find returns the place of a counter in a run of entries, relative to the run's start.
func (l perfLayout) find(entries block, name string) (perfEntry, bool) {
	wanted := []byte(name + "\x00")
	for rest := entries; ; {
		size := int(rest.i32(l.length))
		if size <= 0 || size > len(rest) {
			return perfEntry{}, false
		}
		entry := rest[:size]
		nameAt, dataAt, length := int(entry.i32(l.name)), int(entry.i32(l.data)), int(entry.i32(l.vector))
		width := cmp.Or(length, wordSize)
		if nameAt > 0 && nameAt < size && bytes.HasPrefix(entry[nameAt:], wanted) && dataAt > 0 && width > 0 && dataAt+width <= size &&
			(entry.u8(l.dataType) == 'J') == (length == 0) {
			return perfEntry{value: Address(len(entries) - len(rest) + dataAt), length: length}, true
		}
		rest = rest[size:]
	}
}

func (vm *VM) perfEntry(name string) (perfEntry, error) {
	index := &vm.perf
	index.mu.Lock()
	defer index.mu.Unlock()
	if entry, ok := index.found[name]; ok {
		return entry, nil
	}
	r, need := vm.reader(), vm.tables.require()
	slot, countAt := need.static("PerfMemory::_prologue"), need.offset("PerfDataPrologue::num_entries")
	firstAt, usedAt := need.offset("PerfDataPrologue::entry_offset"), need.offset("PerfDataPrologue::used")
	layout := perfLayout{
		length: need.offset("PerfDataEntry::entry_length"), name: need.offset("PerfDataEntry::name_offset"),
		vector: need.offset("PerfDataEntry::vector_length"), dataType: need.offset("PerfDataEntry::data_type"),
		data: need.offset("PerfDataEntry::data_offset"),
	}
	if err := need.err(); err != nil {
		return perfEntry{}, err
	}
	prologue := r.pointer(slot)
	if r.err == nil && prologue == 0 {
		return perfEntry{}, ErrNoPerfData
	}
	if index.found == nil {
		index.found, index.lacking = map[string]perfEntry{}, map[string]int32{}
	}
	if count := r.i32(prologue.Add(countAt)); count != index.lacking[name] {
		first := Offset(r.i32(prologue.Add(firstAt)))
		entry, ok := layout.find(r.block(prologue.Add(first), int(r.i32(prologue.Add(usedAt)))-int(first), maxPerfBytes), name)
		if ok {
			entry.value += prologue.Add(first)
			index.found[name] = entry
			return entry, nil
		}
		index.lacking[name] = count
	}
	if r.err != nil {
		return perfEntry{}, r.err
	}
	return perfEntry{}, fmt.Errorf("the JVM has no counter %s", name)
}

// PerfCounter reads one of jstat's numbers, such as java.cls.loadedClasses, from the JVM's memory.
func (vm *VM) PerfCounter(name string) (int64, error) {
	entry, err := vm.perfEntry(name)
	if err != nil {
		return 0, err
	}
	r := vm.reader()
	if entry.length != 0 {
		r.fail("counter %s is not a number", name)
	}
	value := r.i64(entry.value)
	return value, r.err
}

// PerfText reads one of jstat's strings, such as sun.gc.lastCause.
func (vm *VM) PerfText(name string) (string, error) {
	entry, err := vm.perfEntry(name)
	if err != nil {
		return "", err
	}
	r := vm.reader()
	if entry.length == 0 {
		r.fail("counter %s is not a string", name)
	}
	text, _, _ := bytes.Cut(r.block(entry.value, min(entry.length, maxCString), maxCString), []byte{0})
	return decodeModifiedUTF8(text), r.err
}
