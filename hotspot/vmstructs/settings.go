package vmstructs

// Setting is a boolean -XX flag that affects how the JVM's memory must be read. A JVM may lack the flag because the
// feature does not exist yet, or because it can no longer be switched off. So a missing flag does not mean "off".
type Setting struct {
	Flag string
	// implied returns the value in a JVM without the flag. It is nil for a flag that every supported JVM has.
	implied func(*VM) bool
}

// The settings.
var (
	CompressedOops = Setting{Flag: "UseCompressedOops"}
	// JDK 8 already had this flag. JDK 27 removed it, and always compresses class pointers.
	CompressedKlasses = Setting{"UseCompressedClassPointers", func(*VM) bool { return true }}
	CompactHeaders    = Setting{"UseCompactObjectHeaders", func(vm *VM) bool {
		_, markHoldsKlass := vm.Tables.Constants["markWord::klass_shift"]
		return markHoldsKlass
	}}
	// Without the table, a monitor replaces its object's mark word, and so needs a field to save that word in.
	MonitorTable = Setting{"UseObjectMonitorTable", func(vm *VM) bool {
		return vm.Tables.Optional("ObjectMonitor::_header", "ObjectMonitor::_metadata") == Absent
	}}
	GenerationalZGC = Setting{"ZGenerational", func(vm *VM) bool {
		return vm.Tables.Optional("ZGlobalsForVMStructs::_ZPointerLoadShift") != Absent
	}}
	// The two flags were added together.
	ContainerSupport = Setting{"UseContainerSupport", func(vm *VM) bool { return vm.HasFlag("ActiveProcessorCount") }}
	// CPU shares always counted before this flag was added. It was removed together with the next, and they no longer count.
	cpuShares   = Setting{"UseContainerCpuShares", func(vm *VM) bool { return vm.HasFlag(preferQuota.Flag) }}
	preferQuota = Setting{"PreferContainerQuotaForCPUCount", func(*VM) bool { return true }}
	// When this flag was removed, ParNew became the only young collector of CMS.
	ParNew = Setting{"UseParNewGC", func(vm *VM) bool { return vm.Collector() == CMS }}
)

// HasFlag reports whether the JVM has a -XX flag, whatever its value.
func (vm *VM) HasFlag(name string) bool {
	_, ok := vm.Flags[name]
	return ok
}

// Uses reports whether a setting is on, even if the JVM no longer has its flag.
func (vm *VM) Uses(s Setting) bool {
	if !vm.HasFlag(s.Flag) && s.implied != nil {
		return s.implied(vm)
	}
	return vm.Enabled(s.Flag)
}
