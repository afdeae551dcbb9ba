package native

import (
	"bytes"
	"slices"
	"sort"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"

	"github.com/jvmtap/jvmtap/internal/cfa"
)

const rbp, rsp = 6, 7

var dwarfRegisters = strings.Fields("rax rdx rcx rbx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15")

func ruleAt(rows []cfa.Row, address Address) cfa.Row {
	after := sort.Search(len(rows), func(i int) bool { return Address(rows[i].Address) > address })
	if after == 0 {
		return cfa.Row{}
	}
	row := rows[after-1]
	row.Address = 0
	return row
}

func requireWellFormed(t testing.TB, rows []cfa.Row) {
	for i := 1; i < len(rows); i++ {
		if rows[i-1].Address >= rows[i].Address || rows[i-1].SameRule(rows[i]) {
			t.Fatalf("row %+v follows %+v", rows[i], rows[i-1])
		}
	}
	if len(rows) > 0 {
		require.Equal(t, cfa.NoRule, rows[len(rows)-1].Rule)
	}
}

// readelfRule translates a line of readelf's table. It prints every expression as "exp", so those
// are told apart by the other columns.
func readelfRule(columns, cells []string) cfa.Row {
	cell := func(name string) string {
		if i := slices.Index(columns, name); i >= 0 {
			return cells[i]
		}
		return "u"
	}
	base, fp, ra := cell("CFA"), cell("rbp"), cell("ra")
	switch {
	case ra == "u":
		return cfa.Row{Rule: cfa.Outermost}
	case base == "exp" && ra == "exp":
		return cfa.Row{Rule: cfa.SignalFrame}
	case ra != "c-8":
		return cfa.Row{}
	case base == "exp" && fp == "exp":
		return cfa.Row{Rule: cfa.FromFramePointerSlot}
	case base == "exp" && fp == "u":
		return cfa.Row{Rule: cfa.PLT}
	case base == "exp" || fp != "u" && fp != "s" && fp[0] != 'c':
		return cfa.Row{}
	}
	sign := strings.IndexAny(base, "+-")
	offset, _ := strconv.Atoi(base[sign:])
	savedFP, _ := strconv.Atoi(fp[1:])
	return cfa.Row{Rule: cfa.FromRegister, Register: uint8(slices.Index(dwarfRegisters, base[:sign])), Offset: int32(offset), SavedFP: int16(savedFP)}
}

// readelfRows builds the whole table from readelf's output.
func readelfRows(t *testing.T, path string) []cfa.Row {
	var functions [][]cfa.Row
	initial := map[string]cfa.Row{}
	for block := range strings.SplitSeq(run(t, "readelf", "--debug-dump=frames-interp,no-follow-links", path), "\n\n") {
		lines := strings.Split(strings.TrimSpace(block), "\n")
		head := strings.Fields(lines[0])
		if len(head) < 5 || head[3] != "CIE" && head[3] != "FDE" {
			continue
		}
		var rows []cfa.Row
		if len(lines) > 2 {
			columns := strings.Fields(lines[1])
			for _, line := range lines[2:] {
				// A value kept in a register is printed as two words: "r9 (r9)".
				cells := slices.DeleteFunc(strings.Fields(line), func(cell string) bool { return cell[0] == '(' })
				row := readelfRule(columns, cells)
				row.Address = uint32(parseHex(t, cells[0]))
				rows = append(rows, row)
			}
		}
		if head[3] == "CIE" {
			if len(rows) > 0 {
				initial["cie="+head[0]] = rows[0]
			}
			continue
		}
		from, to, _ := strings.Cut(strings.TrimPrefix(head[5], "pc="), "..")
		first, end := initial[head[4]], uint32(parseHex(t, to))
		first.Address = uint32(parseHex(t, from))
		rows = slices.DeleteFunc(append([]cfa.Row{first}, rows...), func(r cfa.Row) bool { return r.Address >= end })
		if len(rows) > 0 {
			functions = append(functions, append(rows, cfa.Row{Address: end}))
		}
	}
	sort.Slice(functions, func(i, j int) bool { return functions[i][0].Address < functions[j][0].Address })
	all := slices.Concat(functions...)
	var rows []cfa.Row
	for i, row := range all {
		if i+1 == len(all) || all[i+1].Address != row.Address {
			rows = append(rows, row)
		}
	}
	return slices.CompactFunc(rows, cfa.Row.SameRule)
}

func TestRowsAgreeWithReadelf(t *testing.T) {
	for name, path := range map[string]string{
		"libjvm": jvmtest.Default(t).LibJVM(t), "libc": libc(t), "vdso": vdso(t), "sample": sample(t),
	} {
		t.Run(name, func(t *testing.T) {
			want := readelfRows(t, path)
			got, err := openPath(t, path).UnwindRows()
			require.NoError(t, err)
			require.NotEmpty(t, got)
			requireWellFormed(t, got)
			for i, row := range got[:min(len(got), len(want))] {
				if row.Rule == cfa.FromFramePointerSlot {
					row.Offset = 0
				}
				if row != want[i] {
					t.Fatalf("row %d is %+v; readelf says %+v", i, row, want[i])
				}
			}
			require.Equal(t, len(want), len(got))
			t.Logf("%d rows", len(got))
		})
	}
}

func TestSpecialRules(t *testing.T) {
	with := func(path string, rule cfa.Rule) []cfa.Row {
		rows, err := openPath(t, path).UnwindRows()
		require.NoError(t, err)
		return slices.DeleteFunc(rows, func(r cfa.Row) bool { return r.Rule != rule })
	}
	path := sample(t)
	assert.Len(t, with(libc(t), cfa.SignalFrame), 1)
	assert.Len(t, with(path, cfa.PLT), 1)
	assert.Len(t, with(path, cfa.Outermost), 1)
	realigned := with(path, cfa.FromFramePointerSlot)
	require.NotEmpty(t, realigned)
	assert.Contains(t, run(t, "readelf", "--debug-dump=frames", path),
		"(DW_OP_breg6 (rbp): "+strconv.Itoa(int(realigned[0].Offset))+"; DW_OP_deref)")
}

func TestRowsWithoutSectionHeaders(t *testing.T) {
	for _, path := range []string{libc(t), vdso(t)} {
		data := contents(t, path)
		whole := openBytes(t, data)
		want, err := whole.UnwindRows()
		require.NoError(t, err)
		bare := bytes.Clone(data)
		clear(bare[58:64])
		f := openBytes(t, bare)
		require.Empty(t, f.sections)
		got, err := f.UnwindRows()
		require.NoError(t, err)
		require.NotEmpty(t, got)
		assert.True(t, slices.Equal(want, got))
		assert.Equal(t, whole.BuildID(), f.BuildID())
	}
}

type testFDE struct {
	start, size uint32
	program     string
}

// ehFrameOf encodes FDEs after a CIE that says CFA = rsp+8, with the return address at CFA-8.
func ehFrameOf(fdes ...testFDE) []byte {
	const common = "\x00\x00\x00\x00\x01zR\x00\x01\x78\x10\x01\x03\x0c\x07\x08\x90\x01"
	data := append(le.AppendUint32(nil, uint32(len(common))), common...)
	for _, fde := range fdes {
		data = le.AppendUint32(data, uint32(13+len(fde.program)))
		data = le.AppendUint32(data, uint32(len(data)))
		data = le.AppendUint32(le.AppendUint32(data, fde.start), fde.size)
		data = append(append(data, 0), fde.program...)
	}
	return data
}

func rowsOf(data []byte) ([]cfa.Row, error) {
	frames := ehFrame{window: window{r: bytes.NewReader(data), extent: extent{0, int64(len(data))}}, fdeCount: maxFDEs + 1, cies: map[int64]*cie{}}
	return frames.rows()
}

func TestCallFramePrograms(t *testing.T) {
	entry := cfa.Row{Rule: cfa.FromRegister, Register: rsp, Offset: 8}
	for name, test := range map[string]struct {
		program string
		want    cfa.Row
	}{
		"frame pointer":             {"\x0e\x10\x86\x02\x0d\x06", cfa.Row{Rule: cfa.FromRegister, Register: rbp, Offset: 16, SavedFP: -16}},
		"signed forms":              {"\x12\x06\x7e\x11\x06\x03", cfa.Row{Rule: cfa.FromRegister, Register: rbp, Offset: 16, SavedFP: -24}},
		"restore":                   {"\x86\x02\x90\x02\xc6\x06\x10", entry},
		"remembered":                {"\x0a\x0e\x20\x0b", entry},
		"nothing remembered":        {"\x0b", cfa.Row{}},
		"too much remembered":       {strings.Repeat("\x0a", maxRememberedStates+1), cfa.Row{}},
		"return address moved":      {"\x90\x02", cfa.Row{}},
		"rbp in a register":         {"\x09\x06\x03", cfa.Row{}},
		"rbp too far":               {"\x86\xff\x7f", cfa.Row{}},
		"offset too large":          {"\x0e\xff\xff\xff\xff\x0f", cfa.Row{}},
		"unknown expression":        {"\x0f\x02\x77\x08", cfa.Row{}},
		"signal rule without the S": {"\x0f\x04" + exprSignal, cfa.Row{}},
		"unknown instruction":       {"\x3f", cfa.Row{}},
		"cut short":                 {"\x0c\x07", cfa.Row{}},
		"location moves back":       {"\x01\x00\x00\x00\x00", cfa.Row{}},
	} {
		rows, err := rowsOf(ehFrameOf(testFDE{100, 10, "\x41" + test.program}))
		require.NoError(t, err, name)
		requireWellFormed(t, rows)
		assert.Equal(t, []cfa.Row{{}, entry, test.want, test.want, {}},
			[]cfa.Row{ruleAt(rows, 99), ruleAt(rows, 100), ruleAt(rows, 101), ruleAt(rows, 109), ruleAt(rows, 110)}, name)
	}
}

func TestOverlappingFunctionsHaveNoRule(t *testing.T) {
	rows, err := rowsOf(ehFrameOf(testFDE{200, 10, ""}, testFDE{100, 50, ""}, testFDE{110, 5, ""}, testFDE{120, 5, ""},
		testFDE{200, 10, ""}, testFDE{210, 10, ""}))
	require.NoError(t, err)
	assert.Equal(t, []cfa.Row{{Address: 200, Rule: cfa.FromRegister, Register: rsp, Offset: 8}, {Address: 220}}, rows)
}

func TestTooManyRowsAreRefused(t *testing.T) {
	const rowsEach = 1 << 16
	program := strings.Repeat("\x41\x0e\x10\x41\x0e\x08", rowsEach/2)
	var fdes []testFDE
	for i := range uint32(maxRows/rowsEach + 1) {
		fdes = append(fdes, testFDE{i * rowsEach, rowsEach, program})
	}
	_, err := rowsOf(ehFrameOf(fdes...))
	require.ErrorContains(t, err, "limit")
}
