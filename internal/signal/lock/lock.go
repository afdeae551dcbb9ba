// Package lock is the profile of the time that threads wait for monitors and for java.util.concurrent's locks.
// The kernel times the waits and counts the stacks. The waits of unmounted virtual threads are sampled.
package lock

import (
	"cmp"
	"errors"

	"github.com/jvmtap/jvmtap/hotspot"
	"github.com/jvmtap/jvmtap/internal/jvm/hooks"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/signal"
	"github.com/jvmtap/jvmtap/unwinder"
)

// Signal is the lock profile.
var Signal = signal.Signal{
	Name: string(model.Lock), Start: start,
	Load: func(options *signal.Options, kernel *unwinder.Options) {
		kernel.Probes, kernel.Unmounted = kernel.Probes || options.Lock, kernel.Unmounted || options.Lock
	},
	Check: func(jvm *observed.JVM) []signal.Finding {
		_, monitorsErr := monitors.plan(jvm, 0)
		_, parksErr := parks.plan(jvm, 0)
		return []signal.Finding{{Name: string(model.Lock), Missing: cmp.Or(monitorsErr, parksErr)}}
	},
}

// wait is a function that waits for a lock. Each has a probe of its own, because idle threads park too: when
// that is over the budget, monitors are still seen.
type wait struct {
	probe string
	hook  hooks.Hook
	// begin reads the lock's class at the function's entry.
	begin func(*observed.JVM, hotspot.LockLayout) unwinder.Site
}

var (
	monitors = wait{"lock.monitor", hooks.ContendedEnter, beginMonitor}
	parks    = wait{"lock.park", hooks.Park, beginPark}
)

func start(options *signal.Options, jvm *observed.JVM) signal.Source {
	if !options.Lock {
		return nil
	}
	err := monitors.attach(jvm, options.WalkLimit())
	if !errors.Is(err, hooks.ErrStripped) {
		err = errors.Join(err, Parks(jvm, options.WalkLimit()))
	}
	signal.Unavailable(jvm, model.Lock, err)
	return startUnmounted(jvm)
}

// Parks attaches the probe of java.util.concurrent's locks alone.
func Parks(jvm *observed.JVM, framesPerSecond int) error { return parks.attach(jvm, framesPerSecond) }

func beginMonitor(_ *observed.JVM, layout hotspot.LockLayout) unwinder.Site {
	monitor := unwinder.Parameter(0)
	object := observed.MonitorObject(layout, monitor)
	// A GC may be moving the object, or under ZGC have left the reference stale. Its mark word tells.
	arguments := []unwinder.Path{object.Klass(), object.Pointer(0)}
	if !layout.MonitorInTable {
		arguments = append(arguments, monitor)
	}
	return unwinder.Site{Role: unwinder.Begin, Arguments: arguments}
}

func beginPark(jvm *observed.JVM, layout hotspot.LockLayout) unwinder.Site {
	return unwinder.Site{Role: unwinder.Begin, Arguments: []unwinder.Path{jvm.ParkBlocker(layout)}, Blocker: &layout.Blocker}
}

func (w wait) attach(jvm *observed.JVM, framesPerSecond int) error {
	sites, err := w.plan(jvm, framesPerSecond)
	if err == nil {
		_, err = jvm.Attach(w.probe, sites)
	}
	return err
}

func (w wait) plan(jvm *observed.JVM, framesPerSecond int) ([]observed.Site, error) {
	finder := hooks.In(jvm.LibJVM.ELF)
	layout, layoutErr := jvm.VM.LockLayout()
	entry, entryErr := finder.Entry(w.hook)
	ends, endsErr := finder.Ends(w.hook)
	if err := cmp.Or(jvm.ReadLayout(), layoutErr, entryErr, endsErr); err != nil {
		return nil, err
	}
	sites := []observed.Site{{At: entry.Sites[0], Do: w.begin(jvm, layout)}}
	for _, end := range ends.Sites {
		sites = append(sites, observed.Site{At: end, Do: unwinder.Site{Role: unwinder.End, Profile: unwinder.Lock, FramesPerSecond: framesPerSecond}})
	}
	return sites, nil
}
