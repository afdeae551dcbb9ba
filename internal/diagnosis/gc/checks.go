// Package gc has the checks of pauses, and of the other ways in which the garbage collector holds up a program.
package gc

import "github.com/jvmtap/jvmtap/internal/diagnosis/check"

const (
	safepoint check.Name = "safepoint"
	systemGC  check.Name = "system_gc"
	humongous check.Name = "humongous"
)

// Checks lists the package's checks.
var Checks = []check.Check{
	{
		Name: humongous, Harm: check.NearsLimit, Scope: check.WholeRange, Judge: check.Single(judgeHumongous),
		Explains: []check.Name{check.OutOfMemory, check.Pauses},
	},
	{
		Name: "allocation_stall", Harm: check.LosesTime, Scope: check.Stretches, Judge: check.Single(judgeStalls),
		Explains: []check.Name{check.Allocation, check.CPU, check.Burst, check.Queue},
	},
	{Name: safepoint, Harm: check.LosesTime, Scope: check.Stretches, Needs: pauseSignal, Judge: check.Single(judgeTimeToSafepoint)},
	{Name: systemGC, Harm: check.LosesTime, Scope: check.Stretches, Needs: pauseSignal, Judge: check.Single(judgeSystemGC)},
	{
		Name: check.Pauses, Harm: check.LosesTime, Scope: check.Stretches, Needs: pauseSignal, Worst: longestPause, Judge: check.Single(judgePauses),
		Explains: []check.Name{check.CPU, check.Burst, check.Queue},
	},
}
