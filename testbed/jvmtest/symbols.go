package jvmtest

import (
	"debug/elf"
	"strings"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"
)

// LibJVMSymbols returns the address of each of libjvm's symbols in the running JVM.
func (j *JVM) LibJVMSymbols() map[string]uintptr {
	j.t.Helper()
	proc, err := procfs.NewProc(j.PID)
	require.NoError(j.t, err)
	mappings, err := proc.ProcMaps()
	require.NoError(j.t, err)
	for _, mapping := range mappings {
		if !strings.HasSuffix(mapping.Pathname, "/libjvm.so") {
			continue
		}
		file, err := elf.Open(mapping.Pathname)
		require.NoError(j.t, err)
		symbols, err := file.Symbols()
		require.NoError(j.t, err)
		require.NoError(j.t, file.Close())
		addresses := make(map[string]uintptr, len(symbols))
		for _, symbol := range symbols {
			addresses[symbol.Name] = mapping.StartAddr + uintptr(symbol.Value)
		}
		return addresses
	}
	j.t.Fatal("the process has no libjvm.so")
	return nil
}
