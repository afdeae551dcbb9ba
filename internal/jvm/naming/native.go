package naming

import (
	"math"
	"strings"
	"sync"

	"github.com/jvmtap/jvmtap/hotspot/codecache"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/internal/elf/native"
	"github.com/jvmtap/jvmtap/internal/marker"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

// Module is a native file in the JVM's address space.
type Module struct {
	Mapping *model.Mapping
	// ELF is nil for a file that could not be read.
	ELF *native.File
	// Bias is added to an address in the file to get the address in the process.
	Bias remote.Address
	// Start is where the process has the Mapping.
	Start remote.Address
}

// inFile converts an address in the process to an offset in the file.
func (m Module) inFile(address remote.Address) model.Address {
	return model.Address(address-m.Start) + m.Mapping.Start
}

// AddModule says which file the native frames with this cookie are in.
func (n *Namer) AddModule(id codecache.Cookie, module Module) { n.modules[id] = module }

// RemoveModule forgets a file that is no longer mapped.
func (n *Namer) RemoveModule(id codecache.Cookie) { delete(n.modules, id) }

// maxSymbolName is where a mangled name is cut.
const maxSymbolName = 1024

func (n *Namer) native(frame unwinder.Frame) *model.Location {
	module, ok := n.modules[frame.Cookie]
	if !ok {
		return model.Mark(marker.StaleLibrary)
	}
	location := &model.Location{Kind: model.Native, Mapping: module.Mapping, Address: module.inFile(frame.Address)}
	if module.ELF == nil {
		return location
	}
	if symbol, ok := module.ELF.SymbolAt(native.Address(frame.Address - module.Bias)); ok {
		// The instructions of a named function share a location: nothing here could tell their lines apart.
		frame.Address, frame.Interrupted = remote.Address(symbol.Address)+module.Bias, false
		if known, ok := n.locations.Get(frame); ok {
			return known
		}
		mangled := strings.ToValidUTF8(symbol.Name[:min(len(symbol.Name), maxSymbolName)], "\uFFFD")
		location.Address = module.inFile(frame.Address)
		location.Lines = []model.Line{{Function: &model.Function{Name: native.Demangle(symbol.Name), SystemName: mangled}}}
		n.limits.holdLocation(location)
		n.locations.Put(frame, location)
	}
	return location
}

var (
	kernelSymbols = sync.OnceValues(native.LoadKernelSymbols)
	kernelMapping = sync.OnceValue(func() *model.Mapping {
		return &model.Mapping{File: "[kernel.kallsyms]", BuildID: native.KernelBuildID(), Limit: math.MaxUint64}
	})
)

// ReadKernelSymbols reads /proc/kallsyms now, instead of for the first kernel frame. That takes about a tenth of a second, in which
// a JVM's other frames would wait for their names, and their classes could be unloaded.
func ReadKernelSymbols() { _, _ = kernelSymbols() }

// kernel names a kernel frame. It leaves the address out, which would reveal where the kernel is loaded.
func kernel(frame unwinder.Frame) *model.Location {
	name := "[kernel]"
	if symbols, err := kernelSymbols(); err == nil {
		if known, ok := symbols.Name(native.KernelAddress(frame.Address)); ok {
			name = known
		}
	}
	location := model.Synthetic(model.Kernel, name)
	location.Mapping = kernelMapping()
	return location
}
