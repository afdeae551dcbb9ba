package native

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/jvmtap/jvmtap/internal/cfa"
)

const maxRows = 4 << 20

// function is the code that one FDE describes, and where its rows go in the result.
type function struct {
	start, end     uint32
	record         uint32 // offset in .eh_frame
	firstRow, rows uint32
}

// UnwindRows reads .eh_frame into a table sorted by address, in which neighbours differ. Gaps and
// the end are NoRule rows. The result is not cached. A file without .eh_frame has no rows, and one
// with more than about four million is refused.
func (f *File) UnwindRows() ([]cfa.Row, error) {
	frames, err := f.ehFrame()
	if frames == nil {
		return nil, err
	}
	rows, err := frames.rows()
	if err != nil {
		return nil, fmt.Errorf("read .eh_frame: %w", err)
	}
	return rows, nil
}

// Functions returns the code that each entry of .eh_frame describes, without names and sorted by address. A
// stripped file has them too. The result is not cached.
func (f *File) Functions() ([]Symbol, error) {
	frames, err := f.ehFrame()
	if frames == nil {
		return nil, err
	}
	functions, err := frames.functions()
	if err != nil {
		return nil, fmt.Errorf("read .eh_frame: %w", err)
	}
	var symbols []Symbol
	for _, fn := range withoutOverlaps(functions) {
		symbols = append(symbols, Symbol{Address: Address(fn.start), Size: fn.end - fn.start})
	}
	return symbols, nil
}

// rows runs every program twice, to count and then to fill, so that the table is allocated once
// and the section is read in order and never held.
func (e *ehFrame) rows() ([]cfa.Row, error) {
	functions, err := e.functions()
	if err != nil {
		return nil, err
	}
	functions = withoutOverlaps(functions)
	var total uint32
	for i := range functions {
		functions[i].firstRow = total
		total += functions[i].rows
	}
	slices.SortFunc(functions, func(a, b function) int { return cmp.Compare(a.record, b.record) })
	rows := make([]cfa.Row, total)
	for _, fn := range functions {
		record, err := e.record(int64(fn.record))
		if err != nil {
			return nil, err
		}
		own := e.describe(record)
		if len(own) != int(fn.rows) || own[0].Address != fn.start || own[len(own)-1].Address != fn.end {
			return nil, errors.New("the file changed meanwhile")
		}
		copy(rows[fn.firstRow:], own)
	}
	merged := rows[:0]
	for _, row := range rows {
		merged = appendRow(merged, row)
	}
	return merged, nil
}

// withoutOverlaps sorts functions by address and drops those that contradict each other. Equal
// ranges are one function, which the linker has folded.
func withoutOverlaps(functions []function) []function {
	slices.SortFunc(functions, func(a, b function) int {
		if a.start != b.start {
			return cmp.Compare(a.start, b.start)
		}
		return cmp.Or(cmp.Compare(a.end, b.end), cmp.Compare(a.record, b.record))
	})
	functions = slices.CompactFunc(functions, func(a, b function) bool { return a.start == b.start && a.end == b.end })
	kept := functions[:0]
	var reached uint32
	for i, fn := range functions {
		if fn.start >= reached && (i+1 == len(functions) || fn.end <= functions[i+1].start) {
			kept = append(kept, fn)
		}
		reached = max(reached, fn.end)
	}
	return kept
}

// appendRow adds a row, which replaces one at the same address and merges into an equal one.
func appendRow(rows []cfa.Row, row cfa.Row) []cfa.Row {
	if n := len(rows); n > 0 && rows[n-1].Address == row.Address {
		rows = rows[:n-1]
	}
	if n := len(rows); n > 0 && rows[n-1].SameRule(row) {
		return rows
	}
	return append(rows, row)
}
