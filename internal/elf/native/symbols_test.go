package native

import (
	"debug/elf"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

// nmSymbols returns the functions and data objects that nm lists.
func nmSymbols(t *testing.T, args ...string) []Symbol {
	var symbols []Symbol
	for line := range strings.Lines(run(t, "nm", append(args, "--format=sysv", "--defined-only", "--no-sort")...)) {
		cells := strings.Split(strings.ReplaceAll(line, " ", ""), "|")
		if len(cells) == 7 && (cells[3] == "FUNC" || cells[3] == "OBJECT" || cells[2] == "i") && !strings.Contains(cells[6], "*ABS*") {
			symbols = append(symbols, Symbol{cells[0], parseHex(t, cells[1]), uint32(parseHex(t, "0"+cells[4]))})
		}
	}
	require.NotEmpty(t, symbols)
	return symbols
}

func TestSymbolsAgreeWithNm(t *testing.T) {
	for name, args := range map[string][]string{
		"libjvm": {jvmtest.Default(t).LibJVM(t)},
		"libc":   {libc(t), "--dynamic", "--without-symbol-versions"},
		"vdso":   {vdso(t), "--dynamic", "--without-symbol-versions"},
	} {
		t.Run(name, func(t *testing.T) {
			f, symbols := openPath(t, args[0]), nmSymbols(t, args...)
			require.NoError(t, f.SymbolsError())
			known := map[Symbol]bool{}
			for _, s := range symbols {
				known[s] = true
			}
			for _, s := range symbols {
				if got, _ := f.Lookup(s.Name); !known[got] || got.Name != s.Name {
					t.Fatalf("Lookup gives %+v for %+v", got, s)
				}
				last := s.Address + Address(s.Size) - 1
				if got, _ := f.SymbolAt(last); s.Size > 0 && (!known[got] || got.Address < s.Address || got.Address+Address(got.Size) <= last) {
					t.Fatalf("SymbolAt gives %+v at the end of %+v", got, s)
				}
			}
			prefixes := []string{"_ZTV", "JVM_", "JVM_S", "pthread_", "__vdso_"}
			matches := f.WithPrefix(prefixes...)
			require.NotEmpty(t, matches)
			for _, s := range matches {
				require.True(t, known[s], "%+v is wrong or repeated", s)
				delete(known, s)
			}
			for s := range known {
				if slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(s.Name, p) }) {
					t.Fatalf("WithPrefix misses %+v", s)
				}
			}
		})
	}
}

func TestSymbolAtRespectsSizes(t *testing.T) {
	f := openPath(t, sample(t))
	outer, ok := f.Lookup("outer")
	require.True(t, ok)
	for offset, want := range map[Address]string{0: "outer", 8: "inner", 11: "inner", 12: "outer", 15: "outer", 16: "", 1 << 32: ""} {
		got, ok := f.SymbolAt(outer.Address + offset)
		assert.Equal(t, want, got.Name, "offset %d", offset)
		assert.Equal(t, want != "", ok)
	}
	_, ok = f.Lookup("use")
	assert.False(t, ok, "an import has no address")
	assert.False(t, f.Stripped())
	assert.True(t, openPath(t, sample(t, "-s")).Stripped())
}

func TestPublicAliasWins(t *testing.T) {
	f := openPath(t, libc(t))
	for _, name := range []string{"malloc", "free", "read", "write", "nanosleep"} {
		s, _ := f.Lookup(name)
		got, _ := f.SymbolAt(s.Address)
		assert.Equal(t, name, got.Name)
	}
}

func TestPrefixCacheIsBoundedAndShared(t *testing.T) {
	f := openPath(t, sample(t))
	var group sync.WaitGroup
	for worker := range 4 {
		group.Go(func() {
			for i := range 100 {
				f.WithPrefix(fmt.Sprintf("%8000d", 100*worker+i))
				matches := f.WithPrefix("inner")
				if assert.Len(t, matches, 1) {
					assert.Equal(t, "inner", matches[0].Name)
					matches[0].Name = "changed by the caller"
				}
			}
		})
	}
	group.Wait()
	assert.Less(t, len(f.prefixes.results), maxPrefixCacheBytes/8000+2)
}

func TestUnusableSymtabLeavesExports(t *testing.T) {
	original := contents(t, sample(t))
	for want, damage := range map[string]func(data []byte){
		"limits":       func(data []byte) { le.PutUint64(sectionHeader(t, data, ".symtab")[32:], 1<<40) },
		"EOF":          func(data []byte) { le.PutUint64(sectionHeader(t, data, ".symtab")[24:], 1<<40) },
		"string table": func(data []byte) { le.PutUint64(sectionHeader(t, data, ".strtab")[8:], uint64(elf.SHF_COMPRESSED)) },
	} {
		data := slices.Clone(original)
		damage(data)
		f := openBytes(t, data)
		assert.ErrorContains(t, f.SymbolsError(), want)
		assert.Len(t, f.WithPrefix("realigned", "outer"), 1)
	}
}

func TestEndlessNamesAreBounded(t *testing.T) {
	const count = maxMatchBytes / maxNameBytes
	symbol := make([]byte, elf.Sym64Size)
	symbol[0], symbol[4], symbol[6], symbol[16] = 1, byte(elf.STT_FUNC), 1, 1
	data := withSection(t, contents(t, sample(t)), ".symtab", slices.Repeat(symbol, count))
	f := openBytes(t, withSection(t, data, ".strtab", slices.Repeat([]byte("x"), 1<<20)))
	s, _ := f.SymbolAt(0)
	assert.Len(t, s.Name, maxNameBytes)
	assert.Empty(t, f.WithPrefix("x"))
}

func TestDemangle(t *testing.T) {
	for name, want := range map[string]string{
		"_ZN6Parker4parkEbl":                       "Parker::park",
		"_ZN6Parker4parkEbl.part.0.cold":           "Parker::park",
		"_ZN13GrowableArrayIiE4growEi.constprop.3": "GrowableArray<int>::grow",
		"_ZZN1A1fEiEN1B1gEv":                       "A::f()::B::g",
		"_ZTV12VM_Operation":                       "vtable for VM_Operation",
		"Unsafe_Park.cold.12":                      "Unsafe_Park",
		"runtime.main":                             "runtime.main",
		"_ZN6Park":                                 "_ZN6Park",
		"bad\xffbyte":                              "bad?byte",
	} {
		assert.Equal(t, want, Demangle(name))
	}
	long := Demangle("x" + strings.Repeat("é", 5000))
	assert.LessOrEqual(t, len(long), maxDemangledBytes)
	assert.True(t, utf8.ValidString(long))
}
