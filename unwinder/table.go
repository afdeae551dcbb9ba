package unwinder

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"unsafe"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	"github.com/jvmtap/jvmtap/internal/cfa"
)

// maxTableBytes bounds the kernel memory of all unwind tables. libjvm's takes under 2 MiB.
const maxTableBytes = 64 << 20

// Table is one native file's unwind rules in the kernel. JVMs that map the same file share it.
type Table struct {
	unwinder *Unwinder
	slot     uint32
	bytes    int
	// origin is the address in the file to which the table's addresses are relative.
	origin uint32
	// rows are kept only for captures.
	rows *[]cfa.Row
}

type tableSlots struct {
	mu    sync.Mutex
	used  []bool
	bytes int
}

func (s *tableSlots) take(bytes, limit int) (uint32, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.used == nil {
		s.used = make([]bool, limit)
	}
	slot := slices.Index(s.used, false)
	if slot < 0 || s.bytes+bytes > maxTableBytes {
		return 0, fmt.Errorf("the unwind tables are at their limit of %d files and %d MiB", limit, maxTableBytes>>20)
	}
	s.used[slot], s.bytes = true, s.bytes+bytes
	return uint32(slot), nil
}

func (s *tableSlots) give(slot uint32, bytes int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.used[slot], s.bytes = false, s.bytes-bytes
}

// NewTable copies a file's unwind rows into the kernel. There must be at least one.
func (u *Unwinder) NewTable(rows []cfa.Row) (*Table, error) {
	const entrySize, shift = int(unsafe.Sizeof(bpfTableRow{})), uint32(bpfTableFormatTABLE_PAGE_SHIFT)
	origin := rows[0].Address
	pages := int((rows[len(rows)-1].Address-origin)>>shift) + 1
	tables := u.bpf.UnwindTables
	table := &Table{unwinder: u, bytes: (pages + len(rows)) * entrySize, origin: origin}
	if u.capturer != nil {
		table.rows = &rows
	}
	var err error
	if table.slot, err = u.tables.take(table.bytes, int(tables.MaxEntries())); err != nil {
		return nil, err
	}
	err = fillTable(tables, table.slot, table.bytes, func(memory []byte) {
		index := unsafe.Slice((*bpfTableIndex)(unsafe.Pointer(&memory[0])), pages)
		encoded := unsafe.Slice((*bpfTableRow)(unsafe.Pointer(&memory[pages*entrySize])), len(rows))
		for i, row := range rows {
			encoded[i] = encodeRow(row, origin)
		}
		last := 0
		rowAt := func(address uint32) uint32 {
			for last+1 < len(encoded) && encoded[last+1].Address <= address {
				last++
			}
			return uint32(pages + last)
		}
		for page := range uint32(pages) {
			index[page].FirstRow = rowAt(page << shift)
			index[page].LastRow = rowAt((page+1)<<shift - 1)
		}
	})
	if err != nil {
		u.tables.give(table.slot, table.bytes)
		return nil, fmt.Errorf("create an unwind table: %w", err)
	}
	return table, nil
}

func fillTable(tables *ebpf.Map, slot uint32, bytes int, fill func([]byte)) error {
	const entrySize = uint32(unsafe.Sizeof(bpfTableRow{}))
	array, err := ebpf.NewMap(&ebpf.MapSpec{
		Name: "unwind_table", Type: ebpf.Array, KeySize: 4, ValueSize: entrySize, MaxEntries: uint32(bytes) / entrySize,
		Flags: unix.BPF_F_INNER_MAP | unix.BPF_F_MMAPABLE,
	})
	if err != nil {
		return err
	}
	defer array.Close()
	memory, err := unix.Mmap(array.FD(), 0, bytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return err
	}
	fill(memory)
	return errors.Join(unix.Munmap(memory), tables.Put(slot, array))
}

// x86Numbers maps DWARF's register numbers to those in instructions.
var x86Numbers = [16]Register{RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, 10, 11, 12, 13, 14, 15}

// encodeRow encodes a row for BPF. A rule that the encoding cannot express becomes a row without a rule.
func encodeRow(row cfa.Row, origin uint32) bpfTableRow {
	const word = 8
	encoded := bpfTableRow{Address: row.Address - origin}
	words, saved := row.Offset/word, -row.SavedFP/word
	if row.Offset%word != 0 || words != int32(int16(words)) || saved < 0 || saved > math.MaxUint8 {
		return encoded
	}
	encoded.CfaWords, encoded.SavedFpWords = int16(words), uint8(saved)
	switch row.Rule {
	case cfa.FromRegister:
		encoded.Rule = bpfRowRuleRULE_REGISTER + bpfRowRule(x86Numbers[row.Register])
	case cfa.FromFramePointerSlot:
		encoded.Rule = bpfRowRuleRULE_FRAME_POINTER_SLOT
	case cfa.PLT:
		encoded.Rule = bpfRowRuleRULE_PLT
	case cfa.SignalFrame:
		encoded.Rule = bpfRowRuleRULE_SIGNAL
	case cfa.Outermost:
		encoded.Rule = bpfRowRuleRULE_OUTERMOST
	}
	return encoded
}

// Close frees a table that no Target's modules refer to.
func (t *Table) Close() error {
	err := t.unwinder.bpf.UnwindTables.Delete(t.slot)
	t.unwinder.tables.give(t.slot, t.bytes)
	return err
}
