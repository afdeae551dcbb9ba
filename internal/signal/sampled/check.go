package sampled

import (
	"cmp"

	"github.com/jvmtap/jvmtap/internal/elf/probesite"
	"github.com/jvmtap/jvmtap/internal/jvm/observed"
)

// CheckAllocations says why a JVM cannot give the alloc profile. It attaches nothing.
func CheckAllocations(jvm *observed.JVM) error {
	_, err := jvm.VM.AllocationLayout()
	return cmp.Or(err, tlabRefill.check(jvm, false), outsideTLAB.check(jvm, false))
}

// CheckLocks does the same for the lock profile.
func CheckLocks(jvm *observed.JVM) error {
	_, err := jvm.VM.LockLayout()
	return cmp.Or(err, contendedEnter.check(jvm, true), park.check(jvm, true))
}

func (h hook) check(jvm *observed.JVM, withExits bool) error {
	function, err := h.find(jvm)
	if err == nil {
		_, err = probesite.Entry(jvm.LibJVM.ELF, function)
	}
	if err == nil && withExits {
		_, err = probesite.Exits(jvm.LibJVM.ELF, function)
	}
	return err
}
