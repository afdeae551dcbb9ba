package native

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

func BenchmarkLibJVM(b *testing.B) {
	path := jvmtest.Default(b).LibJVM(b)
	warm := openPath(b, path)
	park, ok := warm.Lookup("Unsafe_Park")
	require.True(b, ok)
	fresh := func() *File {
		f, err := Open(warm.r)
		require.NoError(b, err)
		return f
	}
	for name, work := range map[string]func(){
		"UnwindRows":  func() { _, _ = fresh().UnwindRows() },
		"FirstLookup": func() { fresh().Lookup(park.Name) },
		"Lookup":      func() { warm.Lookup(park.Name) },
		"SymbolAt":    func() { warm.SymbolAt(park.Address) },
		"PrefixPass":  func() { warm.symbols().withPrefix([]string{"_ZTV"}) },
		"Kernel":      func() { _, _ = LoadKernelSymbols() },
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				work()
			}
		})
	}
}
