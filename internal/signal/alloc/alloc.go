// Package alloc is the profile of allocations. It probes the objects that do not fit their thread's TLAB, whether
// they get a new one or go outside. The kernel weighs the hits and counts the stacks.
package alloc

import (
	"strings"

	"github.com/jvmtap/jvmtap/internal/jvm/hooks"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal"
	"github.com/jvmtap/jvmtap/unwinder"
)

// Signal is the alloc profile.
var Signal = signal.Signal{
	Name: string(model.Alloc), Start: start,
	Load: func(options *signal.Options, kernel *unwinder.Options) {
		kernel.Probes = kernel.Probes || options.Alloc
	},
	Check: func(jvm *observed.JVM) []signal.Finding {
		_, err := plan(jvm, 0)
		return []signal.Finding{{Name: string(model.Alloc), Missing: err}}
	},
}

func start(options *signal.Options, jvm *observed.JVM) signal.Source {
	if !options.Alloc {
		return nil
	}
	sites, err := plan(jvm, options.WalkLimit())
	if err == nil {
		_, err = jvm.Attach("alloc", sites)
	}
	signal.Unavailable(jvm, model.Alloc, err)
	return nil
}

func plan(jvm *observed.JVM, framesPerSecond int) ([]observed.Site, error) {
	layout, err := jvm.VM.JavaThreads.AllocationLayout()
	if err != nil {
		return nil, err
	}
	var sites []observed.Site
	for _, refill := range []bool{true, false} {
		hook, sizeIndex := hooks.OutsideTLAB, 1
		if refill {
			hook, sizeIndex = hooks.NewTLAB, 2
		}
		entry, err := hooks.In(jvm.LibJVM.ELF).Entry(hook)
		if err != nil {
			return nil, err
		}
		// Builds with JFR pass the object's address after its class.
		if strings.Contains(entry.Function.Name, "HeapWord") {
			sizeIndex++
		}
		thread, size := unwinder.CurrentThread(), unwinder.Parameter(sizeIndex)
		start, end, newTLAB := thread.Pointer(layout.TLABStart), thread.Pointer(layout.TLABEnd), unwinder.Constant(0)
		if refill {
			// The new TLAB holds this object alone.
			start, end, newTLAB = unwinder.Constant(0), size, unwinder.Parameter(sizeIndex-1)
		}
		sites = append(sites, observed.Site{At: entry.Sites[0], Do: unwinder.Site{
			Profile: unwinder.Alloc, FramesPerSecond: framesPerSecond,
			Arguments: []unwinder.Path{unwinder.Parameter(0), size, thread.Load(layout.Retired, 8), start, end, newTLAB},
		}})
	}
	return sites, nil
}
