// Package running has the checks of threads that run, or would: CPU use, the lack of a CPU, bursts, allocation and exceptions.
package running

import (
	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/internal/model"
)

// Checks are this package's rows of the table.
var Checks = []check.Check{
	{Name: check.Throttling, Harm: check.LosesTime, Scope: check.Stretches, Judge: check.Single(judgeThrottling)},
	{Name: check.Starvation, Harm: check.LosesTime, Scope: check.Stretches, Needs: check.Signal(model.OffCPU), Judge: check.Single(judgeStarvation)},
	{Name: check.Exceptions, Harm: check.Wastes, Scope: check.Stretches, Needs: check.Signal(model.Exceptions), Judge: check.Single(judgeExceptions)},
	{Name: check.Allocation, Harm: check.Wastes, Scope: check.Stretches, Needs: check.Signal(model.Alloc), Judge: check.Single(judgeAllocation)},
	{Name: check.Burst, Harm: check.Wastes, Needs: check.Signal(model.CPU), Judge: check.Single(judgeBurst)},
	{Name: check.CPU, Harm: check.Wastes, Scope: check.Stretches, Needs: check.Signal(model.CPU), Judge: check.Single(judgeCPU)},
}
