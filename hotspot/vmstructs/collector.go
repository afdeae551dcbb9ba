package vmstructs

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
	if vm.Tables.OptionalStatic("GenCollectedHeap::_gch") != 0 {
		return Serial
	}
	return UnknownCollector
}
