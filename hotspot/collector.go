package hotspot

// Collector is a garbage collector.
type Collector string

// The collectors.
const (
	UnknownCollector Collector = ""
	Serial           Collector = "Serial"
	Parallel         Collector = "Parallel"
	CMS              Collector = "CMS"
	G1               Collector = "G1"
	ZGC              Collector = "ZGC"
	Shenandoah       Collector = "Shenandoah"
	Epsilon          Collector = "Epsilon"
)

// Collector returns the collector that the JVM runs.
func (vm *VM) Collector() Collector {
	for _, known := range []struct {
		flag      string
		collector Collector
	}{
		{"UseG1GC", G1}, {"UseParallelGC", Parallel}, {"UseZGC", ZGC}, {"UseShenandoahGC", Shenandoah},
		{"UseConcMarkSweepGC", CMS}, {"UseEpsilonGC", Epsilon}, {"UseSerialGC", Serial},
	} {
		if vm.Enabled(known.flag) {
			return known.collector
		}
	}
	// On a small machine JDK 8 runs Serial without setting its flag.
	if vm.tables.optionalStatic("GenCollectedHeap::_gch") != 0 {
		return Serial
	}
	return UnknownCollector
}

// Processors says how the JVM counts the processors that it may use.
type Processors struct {
	// Forced is -XX:ActiveProcessorCount, or 0.
	Forced int
	// HonorsQuota is set if a cgroup's CPU quota lowers the count.
	HonorsQuota bool
	// Initial is the count when the JVM started, or 0.
	Initial int
}

// Processors reads the JVM's settings.
func (vm *VM) Processors() Processors {
	initial, _ := vm.symbols.Lookup("_ZN2os31_initial_active_processor_countE")
	count := func(at Address) int { return int(max(vm.reader().i32(at), 0)) }
	return Processors{Forced: count(vm.flags["ActiveProcessorCount"]), HonorsQuota: vm.uses(containerSupport), Initial: count(initial)}
}
