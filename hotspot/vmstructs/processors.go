package vmstructs

import "github.com/jvmtap/jvmtap/hotspot/remote"

// Processors holds the settings by which the JVM counts the processors that it may use.
type Processors struct {
	// Forced is -XX:ActiveProcessorCount, or 0.
	Forced int
	// HonorsQuota is set if a cgroup's CPU quota lowers the count.
	HonorsQuota bool
	// HonorsShares is set if its CPU shares do. With both, the quota alone counts if PrefersQuota is set.
	HonorsShares, PrefersQuota bool
	// Initial is the count when the JVM started, or 0.
	Initial int
}

// Processors reads the JVM's settings.
func (vm *VM) Processors() Processors {
	initial, _ := vm.Symbols.Lookup("_ZN2os31_initial_active_processor_countE")
	count := func(at remote.Address) int { return int(max(vm.NewReader().I32(at), 0)) }
	inContainer := vm.Uses(ContainerSupport)
	return Processors{
		Forced: count(vm.Flags["ActiveProcessorCount"]), Initial: count(initial), HonorsQuota: inContainer,
		HonorsShares: inContainer && vm.Uses(cpuShares), PrefersQuota: vm.Uses(preferQuota),
	}
}
