// Package waiting has the checks of threads that do not run: hangs, locks, pools, peers and other waits.
package waiting

import (
	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/internal/model"
)

const (
	lockOwner check.Name = "lock_owner"
	dryPool   check.Name = "dry_pool"
	peer      check.Name = "peer"
	disk      check.Name = "disk"
	wait      check.Name = "wait"

	offCPU = check.Signal(model.OffCPU)
)

// frozen lists what a JVM that stands still seems to suffer from.
var frozen = []check.Name{check.HeldLock, check.StuckPool, check.Queue, check.Lock, check.Pauses, "safepoint", dryPool, peer, disk, wait}

// Checks are this package's rows of the table.
var Checks = []check.Check{
	{Name: check.Stopped, Harm: check.StopsWork, Scope: check.Stretches, Needs: offCPU, Judge: check.Single(judgeStopped), Explains: append([]check.Name{check.Stall}, frozen...)},
	{Name: check.Deadlock, Harm: check.StopsWork, Needs: check.Signal(model.Deadlock), Judge: check.Single(judgeDeadlock), Explains: []check.Name{check.HeldLock}},
	{Name: check.Stall, Harm: check.StopsWork, Judge: check.Single(judgeStall), Explains: append([]check.Name{check.CPU}, frozen...)},
	{Name: check.HeldLock, Harm: check.StopsWork, Scope: check.Stretches, Needs: offCPU, Judge: ofAllThreads(judgeHeldLocks)},
	{Name: check.StuckPool, Harm: check.StopsWork, Scope: check.Stretches, Needs: offCPU, Cue: model.StuckPoolLog, Judge: judgeStuckPools},
	{Name: lockOwner, Harm: check.LosesTime, Scope: check.Stretches, Needs: offCPU, Judge: ofAllThreads(judgeOwners)},
	{Name: check.Lock, Harm: check.LosesTime, Scope: check.Stretches, Needs: offCPU, Judge: ofAllThreads(judgeLocks)},
	{Name: dryPool, Harm: check.LosesTime, Scope: check.Stretches, Needs: offCPU, Judge: ofAllThreads(judgeDryPools)},
	{Name: peer, Harm: check.LosesTime, Scope: check.Stretches, Needs: offCPU, Judge: ofAllThreads(peers.judge)},
	{Name: disk, Harm: check.LosesTime, Scope: check.Stretches, Needs: offCPU, Judge: ofAllThreads(disks.judge)},
	{Name: wait, Harm: check.LosesTime, Scope: check.Stretches, Needs: offCPU, Judge: ofAllThreads(judgeOtherWaits)},
	{Name: check.Queue, Harm: check.LosesTime, Scope: check.Stretches, Needs: offCPU, Judge: judgeQueues},
}
