package observed

import (
	"errors"
	"slices"

	"go.uber.org/zap"

	"github.com/jvmtap/jvmtap/hotspot/javathread"
	"github.com/jvmtap/jvmtap/hotspot/remote"
	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/jvm/libraries"
	"github.com/jvmtap/jvmtap/internal/jvm/naming"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

// module is one executable mapping.
type module struct {
	unwinder.Module
	mapping discovery.Mapping
	// library is nil for a file that could not be read. Its frames then have no names.
	library *libraries.Library
	// symbols is how many symbols this module counts towards maxSymbols.
	symbols int
}

// maxSymbols bounds the symbols of all of one JVM's libraries, at 24 MiB.
const maxSymbols = 1 << 21

// Refresh tells the kernel of the native libraries that the JVM maps now. Without withTables their frames
// cannot be unwound, which is enough for Java stacks from an anchor, and quicker.
func (j *JVM) Refresh(withTables bool) error {
	mappings, err := j.Process.Mappings()
	if err != nil {
		return j.Explain(err)
	}
	if len(mappings) > unwinder.MaxModules {
		if len(j.modules) < unwinder.MaxModules {
			j.Logger.Warn("The JVM maps too many libraries; the newest cannot be unwound", zap.Int("limit", unwinder.MaxModules))
		}
		// Linux places later mappings lower.
		mappings = mappings[len(mappings)-unwinder.MaxModules:]
	}
	var added []*module
	for _, mapping := range mappings {
		if j.modules[mapping] == nil {
			j.lastModule++
			m := &module{Module: unwinder.Module{ID: j.lastModule, Start: remote.Address(mapping.Start), End: remote.Address(mapping.End)}, mapping: mapping}
			j.modules[mapping], added = m, append(added, m)
		}
	}
	if err := inParallel(added, func(m *module) error { return j.load(m, withTables) }); errors.Is(err, ErrPanic) {
		j.Logger.Error("A native library could not be read", zap.Error(err))
		j.Drop("panic", 1)
	} else if err != nil {
		j.Logger.Debug("Some native frames will lack names or unwind rules", zap.Error(err))
	}
	for _, m := range added {
		j.Names.AddModule(m.ID, j.named(m))
	}
	modules := make([]unwinder.Module, len(mappings))
	for i, mapping := range mappings {
		modules[i] = j.modules[mapping].Module
	}
	j.Target.SetModules(modules)
	if err := j.Target.Update(); err != nil {
		return j.Explain(err)
	}
	return j.dropModules(func(mapping discovery.Mapping) bool { return !slices.Contains(mappings, mapping) })
}

func (j *JVM) load(m *module, withTable bool) error {
	library, err := j.libraries.Open(m.mapping)
	if err != nil {
		return err
	}
	if m.Bias, err = biasOf(library.ELF, m.mapping); err != nil {
		return errors.Join(err, library.Close())
	}
	m.library = library
	if withTable {
		m.Table, err = library.Table()
	}
	return err
}

func (j *JVM) named(m *module) naming.Module {
	named := naming.Module{
		Bias: m.Bias, Start: remote.Address(m.mapping.Start),
		Mapping: model.NewMapping(m.mapping.Path, m.mapping.Offset, int64(m.mapping.End-m.mapping.Start)),
	}
	if m.library == nil {
		return named
	}
	named.Mapping.BuildID = m.library.ELF.BuildID()
	if count := m.library.ELF.SymbolCount(); j.symbols+count <= maxSymbols {
		named.ELF, m.symbols, j.symbols = m.library.ELF, count, j.symbols+count
	} else {
		j.Drop("symbols_full", 1)
	}
	return named
}

func (j *JVM) dropModules(gone func(discovery.Mapping) bool) error {
	var unused []*libraries.Library
	for mapping, m := range j.modules {
		if !gone(mapping) {
			continue
		}
		delete(j.modules, mapping)
		j.Names.RemoveModule(m.ID)
		j.symbols -= m.symbols
		if m.library != nil {
			unused = append(unused, m.library)
		}
	}
	return inParallel(unused, (*libraries.Library).Close)
}

// LearnThread examines a thread that the BPF programs took for a VM-internal one. If it is a Java thread whose C++
// class had no instance when the layout was read, LearnThread registers that class with them.
func (j *JVM) LearnThread() error {
	vtables, err := j.VM.JavaThreads.VTables()
	known := &j.Layout.Thread.VTables
	before := len(*known)
	for _, vtable := range vtables {
		if !slices.Contains(*known, vtable) && len(*known) < javathread.MaxVTables {
			*known = append(*known, vtable)
		}
	}
	if err != nil || len(*known) == before {
		return err
	}
	j.Target.SetThreadVTables(*known)
	return j.Target.Update()
}
