// Package lock is the profile of the time that threads wait for monitors and for java.util.concurrent's locks.
// The kernel times the waits and counts the stacks. Waits that are too frequent to time are sampled, as are those
// of unmounted virtual threads.
package lock

import (
	"cmp"
	"errors"

	"github.com/jvmtap/jvmtap/hotspot/locking"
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
		kernel.LockSamples = options.Lock && options.ProbeBudget > 0
	},
	Check: func(jvm *observed.JVM) []signal.Finding {
		_, monitorsErr := monitors.plan(jvm, 0)
		_, parksErr := parks.plan(jvm, 0)
		return []signal.Finding{{Name: string(model.Lock), Missing: cmp.Or(monitorsErr, parksErr)}}
	},
}

// wait is a function that waits for a lock. Each has a probe of its own, because idle threads park too: when
// that is over the budget, monitors are still timed.
type wait struct {
	probe string
	hook  hooks.Hook
	// begin reads the lock's class at the function's entry.
	begin func(*observed.JVM, locking.LockLayout) unwinder.Site
}

var (
	monitors = wait{"lock.monitor", hooks.ContendedEnter, beginMonitor}
	parks    = wait{"lock.park", hooks.Park, beginPark}
)

func start(options *signal.Options, jvm *observed.JVM) signal.Source {
	if !options.Lock {
		return nil
	}
	looks := &blocked{jvm: jvm, framesPerSecond: options.WalkLimit()}
	err := monitors.attach(jvm, options.WalkLimit(), observed.ProbeOptions{NeedsEveryHit: true})
	if !errors.Is(err, hooks.ErrStripped) {
		err = errors.Join(err, parks.attach(jvm, options.WalkLimit(), observed.ProbeOptions{NeedsEveryHit: true}))
	}
	signal.Unavailable(jvm, model.Lock, err)
	return source{startUnmounted(jvm), looks}
}

// leftByParks leaves a tenth of the default budget to a probe whose hits are mostly idle workers. Past that, looks cost less.
const leftByParks = 0.009

// source adds the sampled waits to what the kernel has counted.
type source struct {
	*unmounted
	blocked *blocked
}

func (s source) Report(report *model.Report, _ bool) {
	sampled := s.addTo(report)
	if s.blocked.wasUsed() || sampled {
		for i := range report.Profiles {
			if profile := &report.Profiles[i]; profile.Type == model.Lock {
				profile.Attributes = append(profile.Attributes, model.Bool("jvm.lock.sampled", true))
			}
		}
	}
}

func (s source) Stop() {
	s.blocked.stop()
	s.unmounted.Stop()
}

// Parks attaches the probe of java.util.concurrent's locks alone.
func Parks(jvm *observed.JVM, framesPerSecond int) error {
	return parks.attach(jvm, framesPerSecond, observed.ProbeOptions{})
}

func beginMonitor(_ *observed.JVM, layout locking.LockLayout) unwinder.Site {
	return unwinder.Site{Role: unwinder.Begin, Arguments: monitorArguments(layout, unwinder.Parameter(0))}
}

func monitorArguments(layout locking.LockLayout, monitor unwinder.Path) []unwinder.Path {
	object := observed.MonitorObject(layout, monitor)
	// A GC may be moving the object, or under ZGC have left the reference stale. Its mark word tells.
	arguments := []unwinder.Path{object.Klass(), object.Pointer(0)}
	if !layout.MonitorInTable {
		arguments = append(arguments, monitor)
	}
	return arguments
}

func beginPark(jvm *observed.JVM, layout locking.LockLayout) unwinder.Site {
	return unwinder.Site{Role: unwinder.Begin, Arguments: []unwinder.Path{jvm.ParkBlocker(layout)}, Blocker: &layout.Blocker}
}

func (w wait) attach(jvm *observed.JVM, framesPerSecond int, options observed.ProbeOptions) error {
	sites, err := w.plan(jvm, framesPerSecond)
	if err == nil {
		_, err = jvm.AttachWith(w.probe, sites, options)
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
