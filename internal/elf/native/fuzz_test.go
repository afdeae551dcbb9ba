package native

import (
	"bytes"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/cfa"
)

// checkAnyFile uses everything on arbitrary bytes, and returns how many symbols and rows it found.
func checkAnyFile(t *testing.T, data []byte) (symbols, rows int) {
	f, err := Open(bytes.NewReader(data))
	if err != nil {
		return 0, 0
	}
	require.LessOrEqual(t, len(f.BuildID()), 2*maxBuildIDBytes)
	_, _ = f.Notes(".note.gnu.build-id")
	f.AddressAt(0)
	all := f.WithPrefix("")
	for _, s := range all {
		found, ok := f.Lookup(s.Name)
		require.True(t, !ok || found.Name == s.Name)
		if at, ok := f.SymbolAt(s.Address); ok {
			require.True(t, at.Address <= s.Address && s.Address < at.Address+Address(at.Size))
		}
		var first [1]byte
		if f.Read(s.Address, first[:]) == nil {
			offset, _ := f.FileOffset(s.Address)
			require.Equal(t, data[offset], first[0])
		}
	}
	table, _ := f.UnwindRows()
	requireWellFormed(t, table)
	return len(all), len(table)
}

func TestDamagedFiles(t *testing.T) {
	original := contents(t, sample(t))
	random := rand.New(rand.NewPCG(1, 2))
	var symbols, rows int
	for range 3000 {
		data := bytes.Clone(original)
		for range 1 + random.IntN(40) {
			data[random.IntN(len(data))] = []byte{0, 0x7f, 0xff, byte(random.Uint32())}[random.IntN(4)]
		}
		if random.IntN(10) == 0 {
			data = data[:random.IntN(len(data))]
		}
		s, r := checkAnyFile(t, data)
		symbols, rows = symbols+s, rows+r
	}
	assert.Greater(t, symbols, 10000)
	assert.Greater(t, rows, 10000)
}

func TestRandomPrograms(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var total int
	for range 4000 {
		var fdes []testFDE
		for range random.IntN(6) {
			program := make([]byte, random.IntN(20))
			for i := range program {
				program[i] = []byte{0x41, 0x0e, byte(random.IntN(0x17)), byte(random.Uint32())}[random.IntN(4)]
			}
			fdes = append(fdes, testFDE{random.Uint32N(200), random.Uint32N(30), string(program)})
		}
		rows, err := rowsOf(ehFrameOf(fdes...))
		require.NoError(t, err)
		requireWellFormed(t, rows)
		covered := map[Address]bool{}
		for _, fde := range fdes {
			for i := range fde.size {
				covered[Address(fde.start+i)] = true
			}
		}
		for address := range Address(240) {
			if !covered[address] && ruleAt(rows, address) != (cfa.Row{}) {
				t.Fatalf("a rule at %d, outside %v", address, fdes)
			}
		}
		total += len(rows)
	}
	assert.Greater(t, total, 10000)
}

// doubling returns a name in which each template argument holds the previous one twice.
func doubling(head string, first, levels int, tail string) string {
	for i := range levels {
		previous := "S" + strings.ToUpper(strconv.FormatInt(int64(first+i), 36)) + "_"
		head += "S0_I" + previous + previous + "E"
	}
	return head + tail
}

func TestDemangleOfExponentialNames(t *testing.T) {
	for _, name := range []string{
		doubling("_Z1fI1AIiiE", 1, 60, "Evv"),
		doubling("_Z1fIJ1AIiiE", 1, 60, "EEvv"),
		doubling("_ZN1fI1AIiiE", 1, 60, "EcvT_IiEEv"),
		doubling("_ZTI1fIDpFv1AIiiE", 1, 60, "EE"),
		doubling("_ZZ1fI1AIiiE", 1, 60, "EvT_E1x"),
	} {
		got := Demangle(name)
		assert.NotEqual(t, name, got)
		assert.LessOrEqual(t, len(got), maxDemangledBytes)
	}
}

func FuzzFile(f *testing.F) {
	f.Add(contents(f, sample(f)))
	f.Fuzz(func(t *testing.T, data []byte) { checkAnyFile(t, data) })
}

func FuzzEHFrame(f *testing.F) {
	f.Add(ehFrameOf(testFDE{100, 10, "\x41\x0e\x10\x86\x02\x0a\x43\x0d\x06\x41\x0b"}, testFDE{110, 32, "\x0f\x0b" + exprPLT}))
	f.Fuzz(func(t *testing.T, data []byte) {
		rows, _ := rowsOf(data)
		requireWellFormed(t, rows)
	})
}

func FuzzDemangle(f *testing.F) {
	f.Add("_ZN13GrowableArrayIiE4growEi.constprop.3")
	f.Add("_RNvCs1234_7mycrate3foo")
	f.Fuzz(func(t *testing.T, name string) {
		got := Demangle(name)
		require.True(t, utf8.ValidString(got) && len(got) <= maxDemangledBytes)
	})
}

func FuzzKallsyms(f *testing.F) {
	f.Add(kallsyms, uint64(0xffffffff81000041))
	f.Fuzz(func(t *testing.T, text string, address uint64) {
		if k, err := parseKallsyms(strings.NewReader(text)); err == nil {
			name, _ := k.Name(KernelAddress(address))
			require.Contains(t, text, name)
		}
	})
}
