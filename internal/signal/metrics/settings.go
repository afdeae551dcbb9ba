package metrics

import (
	"path/filepath"
	"slices"

	"github.com/jvmtap/jvmtap/hotspot"
	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/model"
)

// The flags of jvm.info: those that a diagnosis needs. None of them holds text.
var (
	switchFlags = []string{
		"BytecodeVerificationRemote", "CheckJNICalls", "DisableExplicitGC", "ExitOnOutOfMemoryError", "ExplicitGCInvokesConcurrent",
		"TieredCompilation", "UseCompiler", "UseCompressedOops", "UseOnStackReplacement", "UseTLAB", "VerifyAfterGC", "VerifyBeforeGC",
	}
	// These have 4 bytes in some JDKs and 8 in others, and are small enough for the first 4.
	countFlags = []string{"ParallelGCThreads", "TieredStopAtLevel"}
	sizeFlags  = []string{"G1HeapRegionSize", "MaxDirectMemorySize", "MaxHeapSize", "MaxMetaspaceSize", "ReservedCodeCacheSize"}
)

// readSettings leaves out a flag that the JVM lacks, and a size that is unlimited.
func readSettings(vm *hotspot.VM, mappings []discovery.Mapping) *model.Settings {
	settings := &model.Settings{Collector: string(vm.Collector()), Flags: map[string]int64{}}
	settings.Debugger = slices.ContainsFunc(mappings, func(m discovery.Mapping) bool { return filepath.Base(m.Path) == "libjdwp.so" })
	for _, name := range slices.Concat(switchFlags, countFlags, sizeFlags) {
		if !vm.HasFlag(name) {
			continue
		}
		r, at := vm.NewReader(), vm.Flags[name]
		var value int64
		switch {
		case slices.Contains(switchFlags, name):
			value = int64(min(r.U8(at), 1))
		case slices.Contains(countFlags, name):
			value = int64(r.I32(at))
		default:
			value = r.I64(at)
		}
		if r.Err == nil && value >= 0 {
			settings.Flags[name] = value
		}
	}
	return settings
}
