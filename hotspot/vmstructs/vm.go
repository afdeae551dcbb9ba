// Package vmstructs reads what a HotSpot JVM publishes about itself: the vmStructs tables, which give the offsets of
// its C++ fields, its -XX flags, and its performance counters.
package vmstructs

import (
	"errors"
	"io"
	"strings"

	"github.com/jvmtap/jvmtap/hotspot/remote"
)

// VM gives access to one JVM's memory, symbols, tables, flags and counters. It is safe for concurrent use.
type VM struct {
	Memory  io.ReaderAt
	Symbols Symbols
	Tables  *Tables
	// Flags holds the address of each -XX flag's value. ReadFlags fills it.
	Flags map[string]remote.Address

	perf perfIndex
}

// Open reads a JVM's vmStructs tables. It returns ErrNotHotSpot if there are none, and ErrNotReady if the JVM has not
// filled them yet.
func Open(memory io.ReaderAt, symbols Symbols) (*VM, error) {
	tables, err := readTables(memory, symbols)
	if err != nil {
		return nil, err
	}
	return &VM{Memory: memory, Symbols: symbols, Tables: tables}, nil
}

// MaxSymbolLength is the length at which a name is truncated. The JVM allows 65,535 bytes.
const MaxSymbolLength = 4096

// TextAt reads a string of at most size bytes. It is empty if it cannot be read.
func (vm *VM) TextAt(at remote.Address, size int) string {
	return remote.Text(vm.NewReader().UpTo(at, min(max(size, 0), MaxSymbolLength)))
}

// NewReader returns a Reader of the JVM's memory, with no error yet.
func (vm *VM) NewReader() *remote.Reader { return &remote.Reader{Memory: vm.Memory} }

// Reasons why a JVM cannot be opened.
var (
	// ErrNotReady means that the JVM is still starting. Try again.
	ErrNotReady    = errors.New("the JVM is still starting")
	ErrNotHotSpot  = errors.New("libjvm.so is not HotSpot")
	ErrUnsupported = errors.New("unsupported JVM")
)

// Symbols finds libjvm's symbols, at their addresses in the process.
type Symbols interface {
	Lookup(name string) (remote.Address, bool)
}

// Runtime holds a JVM's name and version, as its system properties give them.
type Runtime struct {
	// VMName is like "OpenJDK 64-Bit Server VM".
	VMName string
	// VMVersion is like "21.0.10+7" or "25.472-b08".
	VMVersion string
	// Version is like "21.0.10+7" or "1.8.0_472-b08".
	Version string
}

// Runtime reads the JVM's name and version. What cannot be read is empty.
func (vm *VM) Runtime() Runtime {
	r := vm.NewReader()
	// The string is "NAME (VM VERSION) for PLATFORM JRE (VERSION), built on ...", perhaps with more
	// parentheses after "JRE".
	info := r.CString(r.Pointer(vm.Tables.OptionalStatic("Abstract_VM_Version::_s_internal_vm_info_string")))
	release := r.CString(r.Pointer(vm.Tables.OptionalStatic("Abstract_VM_Version::_s_vm_release")))
	name, _, _ := strings.Cut(info, " ("+release)
	jre, _, _ := strings.Cut(info, "), built")
	return Runtime{VMName: name, VMVersion: release, Version: jre[strings.LastIndex(jre, "(")+1:]}
}

// Symbol finds one of libjvm's symbols, at its address in the process.
func (vm *VM) Symbol(name string) (remote.Address, bool) { return vm.Symbols.Lookup(name) }

// StaticOrSymbol returns the address of a static field from vmStructs, or else from its symbol. It returns 0 if the JVM
// has neither.
func (vm *VM) StaticOrSymbol(field, symbol string) remote.Address {
	if address := vm.Tables.OptionalStatic(field); address != 0 {
		return address
	}
	address, _ := vm.Symbols.Lookup(symbol)
	return address
}
