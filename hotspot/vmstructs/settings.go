package vmstructs

// Setting is a boolean -XX flag on which the meaning of the JVM's memory depends. A flag may be missing because its
// feature has yet to come, or because it has become the only way. So its absence alone never stands for "off".
type Setting struct {
	Flag string
	// implied gives the value in a JVM without the flag. It is nil for a flag that Open requires.
	implied func(*VM) bool
}

var (
	CompressedOops = Setting{Flag: "UseCompressedOops"}
	// JDK 8 had the flag already, and JDK 27 made it the only way.
	CompressedKlasses = Setting{"UseCompressedClassPointers", func(*VM) bool { return true }}
	CompactHeaders    = Setting{"UseCompactObjectHeaders", func(vm *VM) bool {
		_, markHoldsKlass := vm.Tables.Constants["markWord::klass_shift"]
		return markHoldsKlass
	}}
	// A monitor that takes over its object's mark word must have a place for the old one.
	MonitorTable = Setting{"UseObjectMonitorTable", func(vm *VM) bool {
		return vm.Tables.Optional("ObjectMonitor::_header", "ObjectMonitor::_metadata") == Absent
	}}
	GenerationalZGC = Setting{"ZGenerational", func(vm *VM) bool {
		return vm.Tables.Optional("ZGlobalsForVMStructs::_ZPointerLoadShift") != Absent
	}}
	// The two flags came together.
	ContainerSupport = Setting{"UseContainerSupport", func(vm *VM) bool { return vm.HasFlag("ActiveProcessorCount") }}
	// CMS lost its other young collector when the flag went.
	ParNew = Setting{"UseParNewGC", func(vm *VM) bool { return vm.Collector() == CMS }}
)

func (vm *VM) HasFlag(name string) bool {
	_, ok := vm.Flags[name]
	return ok
}

func (vm *VM) Uses(s Setting) bool {
	if !vm.HasFlag(s.Flag) && s.implied != nil {
		return s.implied(vm)
	}
	return vm.Enabled(s.Flag)
}
