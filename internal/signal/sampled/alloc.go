package sampled

import (
	"strings"

	"github.com/jvmtap/jvmtap/internal/elf/probesite"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/unwinder"
)

// Allocations samples the objects that do not fit their thread's TLAB, whether they get a new one or go outside.
func Allocations(jvm *observed.JVM, framesPerSecond int) error {
	layout, err := jvm.VM.AllocationLayout()
	if err != nil {
		return err
	}
	var sites []observed.Site
	for _, refill := range []bool{true, false} {
		hook, sizeIndex := outsideTLAB, 1
		if refill {
			hook, sizeIndex = tlabRefill, 2
		}
		function, err := hook.find(jvm)
		if err != nil {
			return err
		}
		at, err := probesite.Entry(jvm.LibJVM.ELF, function)
		if err != nil {
			return err
		}
		// Builds with JFR pass the object's address after its class.
		if strings.Contains(function.Name, "HeapWord") {
			sizeIndex++
		}
		thread, size := unwinder.CurrentThread(), unwinder.Parameter(sizeIndex)
		start, end, newTLAB := thread.Pointer(layout.TLABStart), thread.Pointer(layout.TLABEnd), unwinder.Constant(0)
		if refill {
			// The new TLAB holds this object alone.
			start, end, newTLAB = unwinder.Constant(0), size, unwinder.Parameter(sizeIndex-1)
		}
		sites = append(sites, observed.Site{At: at, Do: unwinder.Site{
			Profile: unwinder.Alloc, FramesPerSecond: framesPerSecond,
			Arguments: []unwinder.Path{unwinder.Parameter(0), size, thread.Load(layout.Retired, 8), start, end, newTLAB},
		}})
	}
	_, err = jvm.Attach("alloc", sites)
	return err
}
