package sampled

import (
	"github.com/jvmtap/jvmtap/internal/elf/native"
	"github.com/jvmtap/jvmtap/internal/elf/probesite"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
	"github.com/jvmtap/jvmtap/unwinder"
)

// Monitors samples the time that threads wait to enter a monitor.
func Monitors(jvm *observed.JVM, framesPerSecond int) error {
	layout, err := jvm.VM.LockLayout()
	if err != nil {
		return err
	}
	monitor := unwinder.Parameter(0)
	object := observed.MonitorObject(layout, monitor)
	begin := unwinder.Site{Arguments: []unwinder.Path{object.Klass()}}
	// A GC may be moving the object, or under ZGC have left the reference stale. Its mark word tells.
	if !jvm.VM.Enabled("UseObjectMonitorTable") {
		begin.Arguments = append(begin.Arguments, object.Pointer(0), monitor)
	}
	return timeCalls(jvm, "lock.monitor", contendedEnter, nil, begin, framesPerSecond)
}

// Parks samples the time that threads are parked on a lock. Idle threads hit this probe too, so it is
// apart from that of Monitors, which stays when the budget sheds this one.
func Parks(jvm *observed.JVM, framesPerSecond int) error {
	layout, err := jvm.VM.LockLayout()
	if err != nil {
		return err
	}
	begin := unwinder.Site{Arguments: []unwinder.Path{jvm.ParkBlocker(layout)}, Blocker: &layout.Blocker}
	return timeCalls(jvm, "lock.park", park, parkerPark, begin, framesPerSecond)
}

// timeCalls times a function up to its exits, or up to the end of the call in it that waits, if it has one.
func timeCalls(jvm *observed.JVM, name string, outer, waiting hook, begin unwinder.Site, framesPerSecond int) error {
	function, err := outer.find(jvm)
	if err != nil {
		return err
	}
	entry, err := probesite.Entry(jvm.LibJVM.ELF, function)
	if err != nil {
		return err
	}
	exits, err := endSites(jvm, function, waiting)
	if err != nil {
		return err
	}
	begin.Role = unwinder.Begin
	sites := []observed.Site{{At: entry, Do: begin}}
	for _, exit := range exits {
		sites = append(sites, observed.Site{At: exit, Do: unwinder.Site{Role: unwinder.End, Profile: unwinder.Lock, FramesPerSecond: framesPerSecond}})
	}
	_, err = jvm.Attach(name, sites)
	return err
}

// endSites avoids the exits where it can, since the kernel may have to single-step them.
func endSites(jvm *observed.JVM, function native.Symbol, waiting hook) ([]probesite.Site, error) {
	if waiting != nil {
		if callee, err := waiting.find(jvm); err == nil {
			if sites := probesite.AfterCalls(jvm.LibJVM.ELF, function, callee); len(sites) > 0 {
				return sites, nil
			}
		}
	}
	return probesite.Exits(jvm.LibJVM.ELF, function)
}
