// Package hotspot reads a running HotSpot JVM, from JDK 8 on, through an [io.ReaderAt] over its
// address space. It never writes to the JVM and needs no cooperation from it.
//
// Offsets come from the JVM's own vmStructs tables and are chosen by field presence, never by version.
// The memory is untrusted and changes while it is read, so every length, count and loop is bounded.
package hotspot

import (
	"errors"
	"fmt"
	"io"
	"strings"
)

// Reasons why a JVM cannot be opened.
var (
	// ErrNotReady means that the JVM is still starting. Try again.
	ErrNotReady    = errors.New("the JVM is still starting")
	ErrNotHotSpot  = errors.New("libjvm.so is not HotSpot")
	ErrUnsupported = errors.New("unsupported JVM")
)

// Symbols finds libjvm's symbols, at their addresses in the process.
type Symbols interface {
	Lookup(name string) (Address, bool)
}

// VM is one running JVM. It is safe for concurrent use.
type VM struct {
	memory  io.ReaderAt
	symbols Symbols
	tables  *tables
	flags   map[string]Address

	code    codeLayout
	methods methodLayout
	classes classLayout
	threads threadLayout
	objects objectLayout

	// These are found on first use.
	perf    perfIndex
	pools   poolIndex
	buffers bufferIndex
	details threadDetails
	z       zState
}

// Open reads a JVM's layout.
func Open(memory io.ReaderAt, symbols Symbols) (*VM, error) {
	tables, err := readTables(memory, symbols)
	if err != nil {
		return nil, err
	}
	if _, zero := tables.constants["ZeroFrame::frame_type_off"]; zero || tables.optional("JavaFrameAnchor::_last_Java_fp") == absent && tables.optional("JavaFrameAnchor::_last_Java_sp") != absent {
		return nil, fmt.Errorf("%w: it has no x86 frames, so it is probably the Zero VM; run the server VM", ErrUnsupported)
	}
	vm := &VM{memory: memory, symbols: symbols, tables: tables}
	need := tables.require()
	vm.code, vm.methods, vm.classes, vm.threads = newCodeLayout(need), newMethodLayout(need), newClassLayout(need), newThreadLayout(need)
	flags := newFlagLayout(need)
	if err := need.err(); err != nil {
		return nil, err
	}
	if err := vm.awaitMainThread(); err != nil {
		return nil, err
	}
	if vm.flags, err = flags.read(memory); err != nil {
		return nil, err
	}
	if err := vm.readObjectLayout(); err != nil {
		return nil, err
	}
	return vm, vm.readThreadFields()
}

// Runtime describes a JVM in the words of its system properties.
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
	r := vm.reader()
	// The string is "NAME (VM VERSION) for PLATFORM JRE (VERSION), built on ...", perhaps with more
	// parentheses after "JRE".
	info := r.cString(r.pointer(vm.tables.optionalStatic("Abstract_VM_Version::_s_internal_vm_info_string")))
	release := r.cString(r.pointer(vm.tables.optionalStatic("Abstract_VM_Version::_s_vm_release")))
	name, _, _ := strings.Cut(info, " ("+release)
	jre, _, _ := strings.Cut(info, "), built")
	return Runtime{VMName: name, VMVersion: release, Version: jre[strings.LastIndex(jre, "(")+1:]}
}

// Symbol finds one of libjvm's symbols, at its address in the process.
func (vm *VM) Symbol(name string) (Address, bool) { return vm.symbols.Lookup(name) }

// static finds a static in vmStructs, or else by its symbol. It returns 0 if there is neither.
func (vm *VM) static(field, symbol string) Address {
	if address := vm.tables.optionalStatic(field); address != 0 {
		return address
	}
	address, _ := vm.symbols.Lookup(symbol)
	return address
}
