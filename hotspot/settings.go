package hotspot

// setting is a boolean -XX flag on which the meaning of the JVM's memory depends. A flag may be missing because its
// feature has yet to come, or because it has become the only way. So its absence alone never stands for "off".
type setting struct {
	flag string
	// implied gives the value in a JVM without the flag. It is nil for a flag that Open requires.
	implied func(*VM) bool
}

var (
	compressedOops = setting{flag: "UseCompressedOops"}
	// JDK 8 had the flag already, and JDK 27 made it the only way.
	compressedKlasses = setting{"UseCompressedClassPointers", func(*VM) bool { return true }}
	compactHeaders    = setting{"UseCompactObjectHeaders", func(vm *VM) bool {
		_, markHoldsKlass := vm.tables.constants["markWord::klass_shift"]
		return markHoldsKlass
	}}
	// A monitor that takes over its object's mark word must have a place for the old one.
	monitorTable = setting{"UseObjectMonitorTable", func(vm *VM) bool {
		return vm.tables.optional("ObjectMonitor::_header", "ObjectMonitor::_metadata") == absent
	}}
	generationalZGC = setting{"ZGenerational", func(vm *VM) bool {
		return vm.tables.optional("ZGlobalsForVMStructs::_ZPointerLoadShift") != absent
	}}
	// The two flags came together.
	containerSupport = setting{"UseContainerSupport", func(vm *VM) bool { return vm.hasFlag("ActiveProcessorCount") }}
	// CMS lost its other young collector when the flag went.
	parNew = setting{"UseParNewGC", func(vm *VM) bool { return vm.Collector() == CMS }}
)

func (vm *VM) hasFlag(name string) bool {
	_, ok := vm.flags[name]
	return ok
}

func (vm *VM) uses(s setting) bool {
	if !vm.hasFlag(s.flag) && s.implied != nil {
		return s.implied(vm)
	}
	return vm.Enabled(s.flag)
}
