// Package hotspottest opens real JVMs for the tests of the hotspot packages.
package hotspottest

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/hotspot"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

// Symbols holds the addresses of libjvm's symbols.
type Symbols map[string]uintptr

// Lookup returns a symbol's address.
func (s Symbols) Lookup(name string) (remote.Address, bool) {
	address, ok := s[name]
	return remote.Address(address), ok
}

// Open reads a JVM that the test started, which needs no privileges.
func Open(t testing.TB, jvm *jvmtest.JVM) *hotspot.VM {
	t.Helper()
	vm, err := hotspot.Open(jvm.Memory(), Symbols(jvm.LibJVMSymbols()))
	require.NoError(t, err)
	return vm
}

// ThreadNames returns the names of the threads that have one.
func ThreadNames(t *testing.T, vm *hotspot.VM) []string {
	t.Helper()
	threads, err := vm.JavaThreads.List()
	require.NoError(t, err)
	var names []string
	for _, thread := range threads {
		if name, err := vm.JavaThreads.Name(thread, vm.JavaThreads.TID(thread)); err == nil {
			names = append(names, name)
		}
	}
	return names
}

// AwkwardThreads are the names of some threads of the program Names.
var AwkwardThreads = []string{"a name that is much longer than fifteen bytes", "café", "😀 <script>;../\x00end"}
