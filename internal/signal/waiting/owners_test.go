package waiting

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

func (w *wait) wanting(lock unwinder.LockID) *wait {
	w.Lock = lock
	return w
}

func (w *wait) holding(lock unwinder.LockID) *wait {
	w.Held[0] = lock
	return w
}

// blamed returns the milliseconds of lock_owner, by innermost frame.
func blamed(waits ...*wait) map[string]int64 {
	byMethod := map[string]int64{}
	for _, sample := range (&source{waits: waits}).lockOwners(newHoldings(waits, true)) {
		byMethod[sample.Stack[0].Lines[0].Function.Name] += time.Duration(sample.Value).Round(time.Millisecond).Milliseconds()
	}
	return byMethod
}

func TestAnOwnerWeighsWhatOthersWaitedMeanwhile(t *testing.T) {
	assert.Equal(t, map[string]int64{"app.Cache.reload": 75 + 25, "app.Cache.compact": 25 + 25}, blamed(
		sleepIn("app.Cache.reload", unwinder.OnSocket, 0, 75).holding(1),
		sleepIn("app.Cache.compact", unwinder.OnFile, 75, 100).holding(1),
		sleepIn("app.Cache.get", unwinder.OnLock, 0, 100).wanting(1),
		sleepIn("app.Cache.get", unwinder.OnLock, 50, 100).wanting(1),
	))
}

func TestAChainOfLocksEndsAtItsLastOwner(t *testing.T) {
	assert.Equal(t, map[string]int64{"app.Log.flush": 200}, blamed(
		sleepIn("app.Log.flush", unwinder.OnFile, 0, 100).holding(2),
		sleepIn("app.Log.append", unwinder.OnLock, 0, 100).holding(1).wanting(2),
		sleepIn("app.Cache.get", unwinder.OnLock, 0, 100).wanting(1),
	))
}

func TestADeadlockKeepsItsTotal(t *testing.T) {
	assert.Equal(t, map[string]int64{"app.Bank.debit": 100, "app.Bank.credit": 100}, blamed(
		sleepIn("app.Bank.debit", unwinder.OnLock, 0, 100).holding(1).wanting(2),
		sleepIn("app.Bank.credit", unwinder.OnLock, 0, 100).holding(2).wanting(1),
	))
}

func TestALockWithoutAnOwnerSaysSo(t *testing.T) {
	assert.Equal(t, map[string]int64{"[unknown owner]": 100}, blamed(sleepIn("app.Routes.fillIn", unwinder.OnLock, 0, 100).wanting(1)))
}

func TestTheWaitForACPUAfterALockIsNotTheLocks(t *testing.T) {
	w := sleepIn("app.Cache.get", unwinder.OnLock, 0, 100)
	w.Queued, w.QueuedWeight, w.Throttled = 40*time.Millisecond, 80*time.Millisecond, 30*time.Millisecond
	byCause := map[model.WaitCause]int64{}
	for p := range w.parts {
		byCause[p.labels.Cause] = p.weight.Milliseconds()
	}
	assert.Equal(t, map[model.WaitCause]int64{model.CauseLock: 100, model.CauseThrottled: 60, model.CauseRunQueue: 20}, byCause)
}
