// Package setup has the checks of how a JVM is set up, and of the ways in which that goes wrong: its flags, swapping,
// full GCs, the GC locker and finalizers. A flag alone is never an alarm.
package setup

import (
	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/internal/model"
)

// Checks lists this package's.
var Checks = []check.Check{
	{
		Name: "swap", Harm: check.LosesTime, Scope: check.Stretches, Judge: check.Single(judgeSwap),
		Explains: []check.Name{check.Pauses, check.Stall, check.Lock, "safepoint", "disk"},
	},
	{Name: "finalizers", Harm: check.NearsLimit, Scope: check.Stretches, Needs: check.Signal(model.OffCPU), Judge: check.Single(judgeFinalizers)},
	{Name: "full_gc", Harm: check.LosesTime, Scope: check.Stretches, Needs: check.Signal(model.GC), Judge: check.Single(judgeFullGC)},
	{Name: "gc_locker", Harm: check.LosesTime, Scope: check.Stretches, Needs: check.Signal(model.GC), Judge: check.Single(judgeGCLocker)},
	{Name: "flags", Harm: check.Wastes, Judge: judgeFlags},
}
