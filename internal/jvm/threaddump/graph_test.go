package threaddump

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/model"
)

// waitingFor makes thread i wait for a lock of thread owners[i], if there is such a thread.
func waitingFor(owners ...int) []*Thread {
	threads := make([]*Thread, len(owners))
	for i := range threads {
		threads[i] = &Thread{Thread: model.Thread{ID: model.ThreadID(i)}}
	}
	for i, owner := range owners {
		if owner < len(threads) {
			threads[i].Wait = &Wait{Kind: Entering, Lock: &Lock{Owner: threads[owner], Ownable: true}}
		}
	}
	return threads
}

func TestCyclesHoldExactlyTheThreadsThatWaitForThemselves(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		owners := make([]int, 8)
		for i := range owners {
			owners[i] = random.IntN(len(owners) + 2)
		}
		var want []model.ThreadID
		for start, at := range owners {
			for steps := 0; at < len(owners) && at != start && steps < len(owners); steps++ {
				at = owners[at]
			}
			if at == start && owners[start] != start {
				want = append(want, model.ThreadID(start))
			}
		}
		require.ElementsMatch(t, want, ids(slices.Concat(FindCycles(waitingFor(owners...))...)), "%v", owners)
	}
}

func TestObjectWaitIsNoDeadlockUntilItEnds(t *testing.T) {
	threads := waitingFor(1, 0)
	threads[0].Wait.Kind = Waiting
	assert.Empty(t, FindCycles(threads))
	threads[0].Wait.Kind = Reentering
	assert.Len(t, FindCycles(threads), 1)
}

func TestAWaitWithATimeoutIsNoDeadlock(t *testing.T) {
	for hopeful := range 3 {
		threads := waitingFor(1, 2, 0)
		threads[hopeful].Status = Parked | Timed
		assert.Empty(t, FindCycles(threads))
	}
}

func TestAHangIsItsThreadsInAnyOrder(t *testing.T) {
	a, b := &Thread{Address: 8}, &Thread{Address: 16}
	key := KeyOf([]*Thread{a, b})
	assert.Equal(t, key, KeyOf([]*Thread{b, a}))
	b.VirtualID = 1
	assert.NotEqual(t, key, KeyOf([]*Thread{a, b}))
}

func ids(threads []*Thread) []model.ThreadID {
	list := make([]model.ThreadID, len(threads))
	for i, t := range threads {
		list[i] = t.ID
	}
	return list
}

func TestContentionsPutTheMostWantedLockFirst(t *testing.T) {
	owner := &Thread{}
	rare, popular, latch := &Lock{Owner: owner, Ownable: true}, &Lock{Owner: owner, Ownable: true}, &Lock{}
	waiter := func(kind WaitKind, lock *Lock) *Thread { return &Thread{Wait: &Wait{Kind: kind, Lock: lock}} }
	owner.Wait = &Wait{Kind: Entering, Lock: rare}
	first, second, third := waiter(Entering, rare), waiter(Parking, popular), waiter(Reentering, popular)
	dump := Dump{Threads: []*Thread{owner, first, waiter(Waiting, rare), waiter(Parking, latch), second}, Involved: []*Thread{third}}
	assert.Equal(t, []*Contention{{popular, []*Thread{second, third}}, {rare, []*Thread{first}}}, dump.Contentions())
}
